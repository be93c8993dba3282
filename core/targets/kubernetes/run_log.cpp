#include "core/targets/kubernetes/run_log.h"

#include "core/logs/log_notes.h"
#include "core/targets/kubernetes/manifest.h"
#include "core/targets/kubernetes/pod_log.h"

namespace pitwall {
namespace {

/// A first line that is this late, and was not seen for as long, may not be the first.
constexpr Duration longestUnwatched = std::chrono::minutes(1);

struct PodPlace {
    LogCursor cursor;
    bool isDone = false;
};

/// By the pod's name. The anchor is "NAME/OFFSET/STAMP" or "NAME/done" for each, with commas between.
using PodPlaces = std::map<std::string, PodPlace>;

std::string nameOfPod(const Json& pod) {
    return textAt(pod, {"metadata", "name"});
}

PodPlaces placesIn(const LogCursor& cursor, const KubernetesRun& run) {
    PodPlaces places;
    // A copy that knew of only one pod.
    if (!mentions(cursor.anchor, "/") && cursor.offset > 0 && !run.pods.empty())
        places[nameOfPod(run.pods.front())] = {{cursor.offset, cursor.anchor}};
    for (const std::string& entry : split(cursor.anchor, ',')) {
        if (const auto parts = split(entry, '/'); parts.size() > 1)
            places[parts[0]] = {{parseInteger(parts[1]).value_or(0), parts.size() > 2 ? parts[2] : ""},
                                parts[1] == "done"};
    }
    return places;
}

std::string anchorFor(const PodPlaces& places) {
    std::vector<std::string> entries;
    for (const auto& [name, place] : places)
        entries.push_back(place.isDone ? name + "/done"
                                       : fmt::format("{}/{}/{}", name, place.cursor.offset, place.cursor.anchor));
    return join(entries, ",");
}

/// As `srun --label` does, it ends a line that is not whole, so that the next rank's begins one of its own.
std::string labelled(std::string_view bytes, int rank) {
    std::string text;
    for (const std::string& line : split(bytes.substr(0, bytes.size() - (bytes.ends_with('\n') ? 1 : 0)), '\n'))
        text += fmt::format("{}: {}\n", rank, line);
    return text;
}

/// Nothing if the pod is gone.
std::optional<LogChunk> readPodLog(const Kubectl& kubectl, const Json& pod, const PodPlace& place,
                                   TimePoint startedAt) {
    Kubectl::Words words{"logs", nameOfPod(pod), "--namespace", textAt(pod, {"metadata", "namespace"}), "--timestamps"};
    if (!textAt(pod, {"metadata", "labels", runLabel}).empty())
        words.emplace_back("--container=base");
    if (!place.cursor.anchor.empty())
        words.push_back("--since-time=" + place.cursor.anchor);
    StampedLog log(place.cursor);
    std::optional<TimePoint> firstLineAt;
    const ToolOutput said = kubectl.run(words, {}, [&](std::string_view output) {
        firstLineAt = firstLineAt.value_or(parseRfc3339(output.substr(0, output.find(' '))).value_or(startedAt));
        return log.take(output);
    });
    if (hasReason(said.errors, "NotFound"))
        return std::nullopt;
    Kubectl::expectSuccess(said);
    LogChunk chunk = log.finish();
    chunk.wasRotated |= place.cursor.anchor.empty() && firstLineAt > startedAt + longestUnwatched &&
                        firstLineAt < wallClock() - longestUnwatched;
    return chunk;
}

/// The numbers of a run's attempts go on from that of the hand-over.
int firstAttemptOf(const Json& pod) {
    return static_cast<int>(parseInteger(textAt(pod, {"metadata", "annotations", firstAttemptKey})).value_or(1));
}

} // namespace

LogChunk readRunLog(const Kubectl& kubectl, const KubernetesRun& run, const LogCursor& cursor) {
    PodPlaces places = placesIn(cursor, run);
    LogChunk all;
    for (auto& [name, place] : places) {
        if (std::ranges::count(run.pods, name, nameOfPod) == 0 && !std::exchange(place.isDone, true))
            all.bytes +=
                logNote(fmt::format("Pitwall: the pod {} is gone, so the end of its log may be missing.", name));
    }
    const auto ended =
        countAt(run.job, {"status", "failed"}).value_or(0) + countAt(run.job, {"status", "succeeded"}).value_or(0);
    const auto unread =
        std::ranges::count_if(run.pods, [&](const Json& pod) { return !places.contains(nameOfPod(pod)); });
    if (const auto missed = ended - std::ssize(places) - unread; missed > 0) {
        all.bytes += logNote(
            fmt::format("Pitwall: the log of {} is missing, as Kubernetes no longer has it.", counted(missed, "pod")));
        for (std::int64_t count = 0; count < missed; ++count)
            places[fmt::format("_{}", places.size())].isDone = true;
    }

    for (const Json& pod : run.pods) {
        const Job job = readPod({}, pod, {});
        const bool isNew = !places.contains(nameOfPod(pod));
        if (!job.progress.startedAt || all.hasMore || (!isNew && places.at(nameOfPod(pod)).isDone))
            continue;
        PodPlace& place = places[nameOfPod(pod)];
        if (isNew && run.attemptOf(pod) > 1)
            all.bytes += attemptHeading(firstAttemptOf(pod) + run.attemptOf(pod) - 1);
        const auto chunk = readPodLog(kubectl, pod, place, *job.progress.startedAt);
        if (!chunk)
            continue;
        if (chunk->wasRotated)
            all.bytes += logNote(rotationNote);
        if (!chunk->bytes.empty()) {
            all.bytes += run.nodeCount() > 1 ? labelled(chunk->bytes, rankOf(pod)) : chunk->bytes;
            place.cursor = chunk->next;
        }
        place.isDone = isFinished(job.state) && !chunk->hasMore;
        all.hasMore = chunk->hasMore || std::ssize(all.bytes) >= LogChunk::mostBytes;
    }
    all.next.anchor = anchorFor(places);
    return all;
}

} // namespace pitwall
