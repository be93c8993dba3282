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
        std::mutex mutex;
        std::condition_variable changed;
        std::string unread;
        /// Set once it has ended: why, or empty if it only ran out.
        std::optional<std::string> ending;
        std::jthread thread;
    };

    /// One that holds cards on a node, though it may not run yet.
    struct Pod {
        std::string name;
        std::string node;
        std::unique_ptr<Stream> stream;
        Duration nextStart{};
        std::optional<std::string> complaint;
    };
    struct Run {
        /// By rank.
        std::vector<Pod> pods;
        /// Pods start one by one, so they are listed again until none is still to come.
        Duration nextListing{};
    };

    std::unique_ptr<Stream> open(const Json& pod) const;
    /// Returns the streams that it has opened.
    std::vector<Stream*> follow(Run& run, const KubernetesRun& listed) const;
    std::vector<std::string> cardsOf(const Pod& pod, const Run& run, const SampledJob& job) const;
    /// Returns whether the stream has ended, and is closed.
    static bool drain(Pod& pod, const std::vector<std::string>& cards, JobSamples& news);

    const ClusterDriver::Context& m_context;
    std::map<std::string, Run> m_runs;
};

} // namespace pitwall
