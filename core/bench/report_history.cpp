#include "core/bench/report_history.h"

#include "core/base/json.h"
#include "core/bench/report_file.h"
#include "core/system/file.h"

#include <fmt/format.h>
#include <unistd.h>

namespace pitwall {

ReportHistory::Listing ReportHistory::list() const {
    Listing listing;
    for (const std::string& name : listDirectory(m_folder)) {
        if (!name.ends_with(".json"))
            continue;
        if (auto report = readReport(m_folder + '/' + name))
            listing.reports.push_back({name.substr(0, name.rfind('.')), std::move(*report)});
        else
            listing.problems.push_back(report.error().message);
    }
    std::ranges::stable_sort(listing.reports, std::greater(),
                             [](const StoredReport& stored) { return stored.report.startedAt; });
    return listing;
}

Result<std::string> ReportHistory::add(const BenchReport& report) const {
    return tryCall([&] {
        BenchReport identity = report;
        // Ray's results have no time of their own.
        identity.startedAt = report.wallTime ? report.startedAt : TimePoint();
        const std::string id = fmt::format("{}-{:08x}", nameOf(report.kind), stableHash(encode(identity)) >> 32);
        makePrivateDirectory(m_folder).orThrow();
        writeReport(pathOf(id), report).orThrow();
        return id;
    });
}

Status ReportHistory::remove(const std::string& id) const {
    if (id.find('/') != std::string::npos || !exists(pathOf(id)))
        return badInput(fmt::format("there is no report '{}'; 'pitwall bench list' names them", abbreviated(id, 60)));
    return unlink(pathOf(id).c_str()) == 0 ? Status(Done{}) : systemFailure("Cannot delete " + pathOf(id));
}

Result<BenchReport> ReportHistory::find(const std::string& pathOrId) const {
    return readReport(!exists(pathOrId) && exists(pathOf(pathOrId)) ? pathOf(pathOrId) : pathOrId);
}

} // namespace pitwall
