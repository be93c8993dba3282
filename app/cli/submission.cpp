#include "app/cli/submission.h"

#include "app/cli/output.h"

namespace pitwall::cli {

void printDryRun(Client& client, SubmitRequest request) {
    const auto previews = client.call(PreviewRequest{std::move(request)}).orThrow();
    for (const Preview& preview : previews)
        reportWarnings(preview.warnings);
    if (previews.size() != 1)
        print(displayJson(previews));
    else
        print(previews.front().native ? std::string(trimmed(*previews.front().native)) : displayJson(previews.front()));
}

std::function<void(const Job&)> waitingReporter() {
    return [last = std::make_shared<std::string>()](const Job& job) {
        if (job.waitingReason && std::exchange(*last, *job.waitingReason) != *job.waitingReason)
            note(fmt::format("job {} waits. {}", toString(job.id), printable(*job.waitingReason)));
    };
}

void reportSubmission(const Submitted& submitted, bool json) {
    reportWarnings(submitted.warnings);
    if (json)
        print(displayJson(selectionOf(submitted.jobs)));
    else if (!submitted.jobs.empty())
        print(join(selectionOf(submitted.jobs), "\n"));
    for (const BatchId sweep : submitted.sweeps)
        note(fmt::format("queued the sweep {0}; its id works wherever a job's does, as in 'pitwall wait {0}'",
                         toString(sweep)));
    for (const BatchId sweep : submitted.joinedSweeps)
        note(fmt::format("in the sweep {}, the reruns take the place of the runs that they repeat", toString(sweep)));
}

} // namespace pitwall::cli
