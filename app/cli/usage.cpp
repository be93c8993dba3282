#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/base/field_reader.h"
#include "core/display/usage_text.h"
#include "core/protocol/cluster_messages.h"

namespace pitwall::cli {
namespace {

class UsageCommand : public Command {
    std::vector<Option> options() override {
        return {{"--since", &m_since, "WHEN", "Where the range begins: a time ago, or a date (default: 7d)"},
                {"--until", &m_until, "WHEN", "Where it ends (default: now)"},
                {"--by", &m_by, "WHAT", "A row for each user (the default), account, target or name"},
                {"--on", &m_target, "TARGET", "Only this target, or local"},
                jsonFlag(m_json),
                csvFlag(m_csv)};
    }

    int run() override {
        refuseBothFormats(m_json, m_csv);
        const auto grouping = enumNamed<UsageBy>(lowercased(trimmed(m_by.value_or("user"))));
        if (!grouping)
            refuseField("by",
                        fmt::format("'{}' is not user, account, target or name", abbreviated(m_by.value_or(""), 40)));
        const TimePoint now = wallClock();
        const auto timeOf = [now](const std::string& text, const char* field) {
            const auto time = parsePastTime(text, now);
            return time ? *time : throw ErrorException(badInput(time.error().message, field));
        };
        const UsageQuery query{timeOf(m_since.value_or("7d"), "since"), timeOf(m_until.value_or("0s"), "until"),
                               grouping.value_or(UsageBy::User), m_target};
        const UsageReport report = client().call(UsageRequest{query}).orThrow();
        std::ranges::for_each(report.notes, note);

        if (m_json || m_csv) {
            print(trimmed(m_json ? displayJson(report.rows) : usageCsv(report.rows)));
        } else if (report.rows.empty()) {
            note("no GPU was held in that time" + (m_target ? " on " + printable(*m_target) : ""));
        } else {
            printRows(report.rows, query);
        }
        return exitSuccess;
    }

    static void printRows(const std::vector<UsageRow>& rows, const UsageQuery& query) {
        constexpr std::array headings{"USER", "ACCOUNT", "TARGET", "NAME"};
        std::vector<Row> table{
            {headings.at(static_cast<std::size_t>(query.by)), "JOBS", "GPU-HOURS", "IDLE", "KWH", "OBSERVED"}};
        std::ranges::transform(rows, std::back_inserter(table), usageCells);
        UsageRow total = totalOf(rows);
        total.key = "in all";
        if (rows.size() > 1)
            table.push_back(usageCells(total));
        printTable(table);
        print(fmt::format("\n{} to {} · idle time and energy are of the observed part{}", formatLocalTime(query.from),
                          formatLocalTime(query.to), total.simulated ? " · simulated devices" : ""));
    }

    FieldText m_since;
    FieldText m_until;
    FieldText m_by;
    FieldText m_target;
    bool m_json = false;
    bool m_csv = false;
};

const Listed<UsageCommand> usageCommand{195, "usage",
                                        "Add up GPU-hours, idle time and energy by user, account, target or name"};

} // namespace
} // namespace pitwall::cli
