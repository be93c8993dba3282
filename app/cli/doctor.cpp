#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/client/diagnosis.h"
#include "core/devices/hardware_report.h"

namespace pitwall::cli {
namespace {

class DoctorCommand : public Command {
    std::vector<Option> options() override {
        return {{"--report", &m_report, "FILE", "Also write what each driver said, with no secrets, for a bug report"},
                jsonFlag(m_json)};
    }

    int run() override {
        if (m_report) {
            writeHardwareReport(*m_report, paths()).orThrow();
            note("Wrote " + printable(*m_report));
        }
        const auto findings = diagnose(client());
        std::vector<Row> rows;
        rows.reserve(findings.size());
        for (const Finding& finding : findings)
            rows.push_back({fmt::format("{:7}  {}", nameOf(finding.verdict), finding.subject), finding.text});
        if (m_json)
            print(displayJson(findings));
        else
            printTable(rows);
        return std::ranges::count(findings, Verdict::Problem, &Finding::verdict) > 0 ? exitFailure : exitSuccess;
    }

    Status onSilence(const std::optional<std::string>& problem) override {
        return problem ? failure(*problem) : Status(Done{});
    }

    FieldText m_report;
    bool m_json = false;
};

const Listed<DoctorCommand> doctorCommand{490, "doctor", "Say what was found, what is missing and what to do"};

} // namespace
} // namespace pitwall::cli
