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
    opened->node = textAt(pod, {"spec", "nodeName"});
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

bool PodSamplers::drain(Stream& stream, const SampledJob& job, Run& run, JobSamples& news) const {
    const std::string prefix = fmt::format("{}/{}/", m_context.target.name, stream.node);
    std::vector<std::string> devices;
    std::ranges::copy_if(job.devices, std::back_inserter(devices),
                         [&](const std::string& id) { return id.starts_with(prefix); });
    // The job's pods on one node have equal shares of its cards there.
    const auto isBeside = [&](const auto& other) { return other->node == stream.node; };
    const auto self = std::ranges::find(run.streams, &stream, &std::unique_ptr<Stream>::get);
    const auto share = std::ssize(devices) / std::ranges::count_if(run.streams, isBeside);
    devices.erase(devices.begin(), devices.begin() + share * std::count_if(run.streams.begin(), self, isBeside));
    devices.resize(static_cast<std::size_t>(share));

    const std::lock_guard lock(stream.mutex);
    auto lines = split(stream.unread, '\n');
    stream.unread = lines.back();
    lines.pop_back();
    for (const std::string& text : lines) {
        auto line = devices.empty() ? std::nullopt : parseSamplerLine(text, devices.size());
        if (!line)
            continue;
        run.complaint = line->complaint;
        for (std::size_t place = 0; place < devices.size(); ++place) {
            if (const auto& card = line->cards[place])
                news.samples.emplace_back(*card).device = devices[place];
        }
    }
    if (stream.ending > "") {
        run.complaint = stream.ending;
        run.nextStart = steadyClock() + pauseAfterRefusal;
    }
    return stream.ending.has_value();
}

std::vector<JobSamples> PodSamplers::read(const std::vector<SampledJob>& jobs, const RunFinder& findRun) {
    std::erase_if(m_runs, [&](const auto& entry) {
        return std::ranges::none_of(jobs, [&](const SampledJob& job) { return job.ticket.id == entry.first; });
    });
    std::vector<Stream*> opened;
    for (const SampledJob& job : jobs) {
        Run& run = m_runs[job.ticket.id];
        if (!run.streams.empty() || steadyClock() < run.nextStart)
            continue;
        for (const Json& pod : findRun(job.ticket).pods) {
            if (textAt(pod, {"status", "phase"}) == "Running" && run.streams.size() < mostPodsOfRun)
                opened.push_back(run.streams.emplace_back(open(pod)).get());
        }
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
        bool hasEnded = false;
        for (const auto& stream : run.streams)
            hasEnded |= drain(*stream, job, run, news);
        if (hasEnded)
            run.streams.clear();
        news.isHeard = true;
        news.complaint = run.complaint;
    }
    return all;
}

} // namespace pitwall
