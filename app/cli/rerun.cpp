#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/system/identity.h"

namespace pitwall::cli {
namespace {

class RerunCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("ID", &m_request.ids, "Jobs or sweeps"),
                {"--failed", &m_request.failedOnly, "", "Only those that failed, were lost or were skipped"},
                {"--wait", &m_wait, "", "Return when the new jobs have finished"},
                jsonFlag(m_json)};
    }

    int run() override {
        m_request.token = randomToken();
        const Submitted submitted = client().call(m_request).orThrow();
        reportSubmission(submitted, m_json);
        if (submitted.jobs.empty())
            note("none of them failed, so nothing was queued");
        return m_wait ? awaitJobs(client(), selectionOf(submitted.jobs)) : exitSuccess;
    }

    RerunRequest m_request;
    bool m_wait = false;
    bool m_json = false;
};

} // namespace

CommandPointer rerunCommand() {
    return std::make_unique<RerunCommand>();
}

} // namespace pitwall::cli
