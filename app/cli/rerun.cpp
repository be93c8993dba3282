#include "app/cli/command.h"
#include "app/cli/output.h"
#include "app/cli/submission.h"
#include "core/base/field_reader.h"
#include "core/system/identity.h"

namespace pitwall::cli {
namespace {

void suggestSharing(const Job& job) {
    if (job.suggestedGpuMemoryBytes)
        note(fmt::format("job {} peaked at {} of GPU memory, so with --gpu-mem {} it could share a card",
                         toString(job.id), formatBytes(job.progress.usage.value().peakGpuMemoryBytes.value()),
                         bytesText(*job.suggestedGpuMemoryBytes)));
}

class RerunCommand : public Command {
    std::vector<Option> options() override {
        return {
            requiredArgument("ID", &m_request.ids, "Jobs or sweeps"),
            {"--failed", &m_request.failedOnly, "", "Only those that failed, were lost or were skipped"},
            {"--gpu-mem", &m_gpuMemory, "SIZE", "Share a card, with this much of its memory"},
            {"--current-code", &m_request.currentCode, "", "Freeze the code anew, in place of what a frozen job had"},
            {"--wait", &m_wait, "", "Return when the new jobs have finished"},
            jsonFlag(m_json)};
    }

    int run() override {
        m_request.token = randomToken();
        readOptional(m_request.gpuMemoryBytes, m_gpuMemory, "gpu_memory", parseBytes);
        const Submitted submitted = client().call(m_request).orThrow();
        reportSubmission(submitted, m_json);
        if (submitted.jobs.size() == 1 && m_request.ids.size() == 1 && parseJobId(m_request.ids.front()) &&
            !m_gpuMemory)
            suggestSharing(fetchJob(client(), m_request.ids.front()));
        if (submitted.jobs.empty())
            note("none of them failed, so nothing was queued");
        return m_wait ? awaitJobs(client(), selectionOf(submitted.jobs)) : exitSuccess;
    }

    RerunRequest m_request;
    FieldText m_gpuMemory;
    bool m_wait = false;
    bool m_json = false;
};

const Listed<RerunCommand> rerunCommand{70, "rerun", "Queue jobs again"};

} // namespace
} // namespace pitwall::cli
