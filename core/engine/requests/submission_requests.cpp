#include "core/base/field_reader.h"
#include "core/engine/requests/requests.h"
#include "core/input/job_edit.h"
#include "core/model/sweep.h"
#include "core/targets/local/job_runner.h"

namespace pitwall {
namespace {

SavedSpecs viewSavedSpecs(Store& store) {
    constexpr int batchesExamined = 200;
    constexpr std::size_t launchesKept = 30;
    constexpr std::int64_t largestKept = 10'000;
    SavedSpecs library{.templates = store.templates()};
    for (const BatchId id : store.latestBatches(batchesExamined)) {
        const auto batch = store.batch(id);
        if (!batch || batch->damaged)
            continue;
        const auto isSame = [&](const JobSpec& other) {
            return other.command == batch->spec.command && other.directory == batch->spec.directory;
        };
        if (library.recent.size() < launchesKept && !batch->spec.dask && !batch->spec.terminal &&
            !batch->spec.notebook && runCount(batch->spec) <= largestKept &&
            std::ranges::none_of(library.recent, isSame))
            library.recent.push_back(batch->spec);
    }
    return library;
}

void changeTemplate(Store& store, const TemplateRequest& request) {
    const std::string& name = request.name;
    if (name.empty() || name.size() > maxNameBytes || trimmed(printable(name)) != name)
        refuseField("template", fmt::format("a template's name is one line of text, of up to {} bytes", maxNameBytes));
    if (!request.spec) {
        store.removeTemplate(name);
        return;
    }
    JobSpec spec = *request.spec;
    validate(spec).orThrow();
    spec.templateName = name;
    store.saveTemplate(name, forAnotherSubmission(std::move(spec)));
}

} // namespace

void serveSubmissions(Router& router, Admission& admission, Store& store, const JobQueue& queue, JobRunner& runner,
                      std::function<std::optional<std::string>()> caveat) {
    // Adds what the client should know of this machine.
    const auto advising = [&queue, caveat](const Reply<Submitted>& reply) {
        return [&queue, caveat, reply](Result<Submitted> submitted) {
            if (!submitted)
                return reply(submitted.error());
            const Inventory& inventory = queue.scheduler().pool().inventory();
            if (inventory.drained)
                submitted->warnings.emplace_back(
                    "This machine is drained, so its jobs wait until it is resumed. 'pitwall events' may say why.");
            if (auto warning = caveat())
                submitted->warnings.push_back(std::move(*warning));
            submitted->gpuCount = static_cast<int>(std::ranges::count_if(
                inventory.devices, [](const PoolDevice& entry) { return entry.inPool && entry.device.isGpu(); }));
            reply(std::move(submitted));
        };
    };

    router.on<SubmitRequest>([advising, &admission, &runner](SubmitRequest request, const Reply<Submitted>& reply) {
        runner.removePlacement(request.submitter);
        admission.submit(std::move(request), advising(reply));
    });

    router.on<RerunRequest>([advising, &admission](const RerunRequest& request, const Reply<Submitted>& reply) {
        admission.rerun(request, advising(reply));
    });

    router.on<PreviewRequest>(
        [&](PreviewRequest request, const Reply<std::vector<Preview>>& reply) {
            runner.removePlacement(request.submission.submitter);
            admission.preview(std::move(request), reply);
        },
        Router::Pace::Bulky);

    router.on<LibraryRequest>(
        [&](const LibraryRequest&, const Reply<SavedSpecs>& reply) { reply(viewSavedSpecs(store)); });

    router.on<TemplateRequest>([&](const TemplateRequest& request, const Reply<Done>& reply) {
        changeTemplate(store, request);
        reply(Done{});
    });
}

} // namespace pitwall
