#pragma once

#include "core/bench/bench_report.h"
#include "core/system/state_paths.h"

namespace pitwall {

struct StoredReport {
    /// The file's name, less ".json".
    std::string id;
    BenchReport report;
};

/// Every report that was made or imported, as a folder of files in the format of an export.
class ReportHistory {
public:
    explicit ReportHistory(const StatePaths& paths) : m_folder(paths.directory + "/benchmarks") {}

    struct Listing {
        /// Newest first.
        std::vector<StoredReport> reports;
        /// One for each file that cannot be read. It is left where it is.
        std::vector<std::string> problems;
    };
    Listing list() const;

    /// Returns its id. The same report added twice is kept once.
    Result<std::string> add(const BenchReport& report) const;
    Status remove(const std::string& id) const;
    /// Takes the path of a file, or else an id.
    Result<BenchReport> find(const std::string& pathOrId) const;

private:
    std::string pathOf(const std::string& id) const { return m_folder + '/' + id + ".json"; }

    std::string m_folder;
};

} // namespace pitwall
