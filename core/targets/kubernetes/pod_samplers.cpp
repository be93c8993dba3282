#include "core/targets/kubernetes/pod_samplers.h"

#include "core/system/log.h"
#include "core/targets/cluster/sampler.h"

namespace pitwall {
namespace {

using namespace std::chrono_literals;

// Nothing in a pod notices that kubectl has gone, so its sampler ends by itself.
constexpr Duration streamLifetime = 10min;
constexpr Duration pauseAfterRefusal = 5min;
constexpr Duration firstLinePatience = 2500ms;
constexpr std::size_t mostUnreadBytes = 1 << 20;
constexpr std::size_t mostPodsOfRun = 8;

} // namespace

std::unique_ptr<PodSamplers::Stream> PodSamplers::open(const Json& pod) const {
    const Duration interval = m_context.target.readingInterval();
    const Kubectl::Words words{"exec", textAt(pod, {"metadata", "name"}), "--namespace",
                               textAt(pod, {"metadata", "namespace"}), "--container=base"};
    const Kubectl::Words command{
        "sh", "-c",
        fmt::format("set -- {} $$ {}\n{}", samplerSeconds(interval), streamLifetime / interval, samplerScript())};
    auto opened = std::make_unique<Stream>();
    opened->thread =
        std::jthread([&stream = *opened, context = m_context, words, command](const std::stop_token& stop) mutable {
            context.stop = stop;
            const Status ran = guarded("reading a pod's GPUs", [&] {
                Kubectl::expectSuccess(
                    Kubectl(context).stream(words, command, 2 * streamLifetime, [&](std::string_view piece) {
                        const std::lock_guard lock(stream.mutex);
                        stream.changed.notify_all();
                        return stream.unread.append(piece).size() < mostUnreadBytes;
                    }));
            });
            const std::lock_guard lock(stream.mutex);
            stream.ending = ran ? "" : ran.error().message;
            stream.changed.notify_all();
        });
    return opened;
}

std::vector<PodSamplers::Stream*> PodSamplers::follow(Run& run, const KubernetesRun& listed) const {
    std::vector<Stream*> opened;
    auto known = std::exchange(run.pods, {});
    bool awaitsPod = std::ssize(listed.pods) < listed.nodeCount();
    run.nextListing = Duration::max();
    for (const Json& object : listed.pods) {
        const bool runs = textAt(object, {"status", "phase"}) == "Running";
        const std::string name = textAt(object, {"metadata", "name"});
        const std::string node = textAt(object, {"spec", "nodeName"});
        awaitsPod |= !runs && !hasEnded(object);
        if (node.empty() || hasEnded(object))
            continue;
        const auto before = std::ranges::find(known, name, &Pod::name);
        Pod& pod = run.pods.emplace_back(before == known.end() ? Pod{.name = name, .node = node} : std::move(*before));
        if (pod.stream || !runs || run.pods.size() > mostPodsOfRun)
            continue;
        if (steadyClock() < pod.nextStart) {
            run.nextListing = std::min(run.nextListing, pod.nextStart);
        } else {
            pod.stream = open(object);
            opened.push_back(pod.stream.get());
        }
    }
    if (awaitsPod || run.pods.empty())
        run.nextListing = {};
    return opened;
}

/// The job's pods on one node have equal shares of its cards there.
std::vector<std::string> PodSamplers::cardsOf(const Pod& pod, const Run& run, const SampledJob& job) const {
    const std::string prefix = fmt::format("{}/{}/", m_context.target.name, pod.node);
    std::vector<std::string> cards;
    std::ranges::copy_if(job.devices, std::back_inserter(cards),
                         [&](const std::string& id) { return id.starts_with(prefix); });
    const auto share = std::ssize(cards) / std::ranges::count(run.pods, pod.node, &Pod::node);
    const auto first = cards.begin() + share * std::ranges::count(run.pods.data(), &pod, pod.node, &Pod::node);
    return {first, first + share};
}

bool PodSamplers::drain(Pod& pod, const std::vector<std::string>& cards, JobSamples& news) {
    std::unique_lock lock(pod.stream->mutex);
    auto lines = split(pod.stream->unread, '\n');
    pod.stream->unread = lines.back();
    lines.pop_back();
    const auto ending = pod.stream->ending;
    lock.unlock();

    for (const std::string& text : lines) {
        auto line = cards.empty() ? std::nullopt : parseSamplerLine(text, cards.size());
        if (!line)
            continue;
        pod.complaint = line->complaint;
        for (std::size_t place = 0; place < cards.size(); ++place) {
            if (const auto& card = line->cards[place])
                news.samples.emplace_back(*card).device = cards[place];
        }
    }
    if (ending > "") {
        pod.complaint = ending;
        pod.nextStart = steadyClock() + pauseAfterRefusal;
    }
    if (ending)
        pod.stream.reset();
    return ending.has_value();
}

std::vector<JobSamples> PodSamplers::read(const std::vector<SampledJob>& jobs, const RunFinder& findRun) {
    std::erase_if(m_runs, [&](const auto& entry) {
        return std::ranges::none_of(jobs, [&](const SampledJob& job) { return job.ticket.id == entry.first; });
    });
    std::vector<Stream*> opened;
    for (const SampledJob& job : jobs) {
        Run& run = m_runs[job.ticket.id];
        if (steadyClock() >= run.nextListing)
            std::ranges::copy(follow(run, findRun(job.ticket)), std::back_inserter(opened));
    }
    const auto deadline = std::chrono::steady_clock::now() + firstLinePatience;
    for (Stream* stream : opened) {
        std::unique_lock lock(stream->mutex);
        stream->changed.wait_until(lock, deadline, [&] { return stream->ending || mentions(stream->unread, "\n"); });
    }

    std::vector<JobSamples> all;
    for (const SampledJob& job : jobs) {
        Run& run = m_runs[job.ticket.id];
        JobSamples& news = all.emplace_back();
        news.isHeard = true;
        for (Pod& pod : run.pods) {
            if (pod.stream && drain(pod, cardsOf(pod, run, job), news))
                run.nextListing = {};
            if (pod.complaint)
                news.complaint = pod.complaint;
        }
    }
    return all;
}

} // namespace pitwall
