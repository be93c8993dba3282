#pragma once

#include "core/targets/kubernetes/kubectl.h"
#include "core/targets/kubernetes/run_state.h"

#include <condition_variable>
#include <thread>

namespace pitwall {

/// Runs the sampler inside the user's pods. An API server audits each `exec`, so one stays open for as long as it is
/// read.
class PodSamplers {
public:
    using RunFinder = std::function<KubernetesRun(const Ticket&)>;

    explicit PodSamplers(const ClusterDriver::Context& context) : m_context(context) {}

    /// See `ClusterDriver::readSamples`.
    std::vector<JobSamples> read(const std::vector<SampledJob>& jobs, const RunFinder& findRun);

private:
    struct Stream {
        std::string node;
        std::mutex mutex;
        std::condition_variable changed;
        std::string unread;
        /// Set once it has ended: why, or empty if it only ran out.
        std::optional<std::string> ending;
        std::jthread thread;
    };

    struct Run {
        std::vector<std::unique_ptr<Stream>> streams;
        Duration nextStart{};
        std::optional<std::string> complaint;
    };

    std::unique_ptr<Stream> open(const Json& pod) const;
    /// Returns whether the stream has ended.
    bool drain(Stream& stream, const SampledJob& job, Run& run, JobSamples& news) const;

    const ClusterDriver::Context& m_context;
    std::map<std::string, Run> m_runs;
};

} // namespace pitwall
