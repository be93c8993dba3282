#pragma once

#include "core/system/work_pool.h"

#include <mutex>

namespace pitwall {

/// Keeps a database off the event loop. It is opened when it is first needed, and steps happen in the order of the
/// calls.
template <class Kept>
class StoreLane {
public:
    using Step = std::function<void(Kept&)>;

    StoreLane(EventLoop& loop, std::string path) : m_shared(std::make_shared<Shared>(std::move(path))), m_lane(loop) {}

    /// It waits for the next `ask`. If it throws, that is the error which the `ask` gets.
    void push(Step step) { m_shared->push(std::move(step)); }

    /// `done` gets a Result.
    template <class Work, class Then>
    void ask(Work work, Then done) {
        m_lane.run(
            [shared = m_shared, work = std::move(work)](const std::stop_token&) { return shared->catchUp(work); },
            std::move(done));
    }

    /// It blocks, and is for when the event loop has stopped.
    void finish() {
        if (m_shared->hasSteps())
            (void)guarded("saving " + m_shared->path, [this] { m_shared->catchUp([](Kept&) {}); });
    }

    std::size_t backlog() const { return m_lane.backlog(); }

private:
    /// The steps wait here and not in the lane, so that `finish` can still take them.
    struct Shared {
        explicit Shared(std::string file) : path(std::move(file)) {}

        void push(Step step) {
            const std::lock_guard lock(stepsMutex);
            steps.push_back(std::move(step));
        }

        bool hasSteps() {
            const std::scoped_lock lock(storeMutex, stepsMutex);
            return !steps.empty();
        }

        template <class Last>
        auto catchUp(const Last& last) {
            const std::lock_guard lock(storeMutex);
            const auto due = [this] {
                const std::lock_guard inner(stepsMutex);
                return std::exchange(steps, {});
            }();
            Kept& open = store ? *store : store.emplace(path);
            for (const Step& step : due)
                step(open);
            return last(open);
        }

        const std::string path;
        std::mutex storeMutex;
        std::optional<Kept> store;
        std::mutex stepsMutex;
        std::vector<Step> steps;
    };

    std::shared_ptr<Shared> m_shared;
    WorkLane m_lane;
};

} // namespace pitwall
