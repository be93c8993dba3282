#pragma once

#include "core/targets/cluster/driver.h"

#include <condition_variable>
#include <mutex>
#include <set>

namespace pitwall::test {

/// A cluster in memory, whose calls can be made to hang. Its drivers may be on any thread. There is one at a time.
class FakeCluster {
public:
    enum class Step { Poll, Stage, Submit, Answer, ReadLog, Check, History, Page };

    struct Run {
        JobId job{};
        std::string token;
        JobState state = JobState::Queued;
        bool hasStarted = false;
        std::optional<int> exitCode;
        std::string log;
        bool isReleased = false;
    };

    struct State {
        /// By the cluster's id, which is the job's own here, with a suffix if it was queued before.
        std::map<std::string, Run> runs;
        std::set<Step> hanging;
        /// What a step throws, for as long as it is here.
        std::map<Step, Error> failing;
        std::map<Step, int> calls;
        std::set<std::string> tokensHeard;
        std::optional<JobId> refusedRun;
        Bytes logBytesServed = 0;
    };

    TargetType type{.open = [](const ClusterDriver::Context& context) -> std::unique_ptr<ClusterDriver> {
        return std::make_unique<Driver>(context, current().lock());
    }};

    FakeCluster() { current() = m_shared; }

    void change(const std::function<void(State&)>& steps) {
        const std::lock_guard lock(m_shared->mutex);
        steps(m_shared->state);
        m_shared->changed.notify_all();
    }

    State state() const {
        const std::lock_guard lock(m_shared->mutex);
        return m_shared->state;
    }

    int calls(Step step) const {
        const std::lock_guard lock(m_shared->mutex);
        return m_shared->state.calls[step];
    }

    bool has(JobId job) const { return state().runs.contains(toString(job)); }
    Run run(JobId job) const { return state().runs[toString(job)]; }

    void hang(Step step) {
        change([&](State& state) { state.hanging.insert(step); });
    }

    void resume(Step step) {
        change([&](State& state) { state.hanging.erase(step); });
    }

    /// Starts the job if it waits.
    void print(JobId job, const std::string& text) {
        change([&](State& state) {
            Run& run = state.runs.at(toString(job));
            run.state = JobState::Running;
            run.hasStarted = true;
            run.log += text;
        });
    }

    void exit(JobId job, int code) {
        change([&](State& state) {
            Run& run = state.runs.at(toString(job));
            run.state = code == 0 ? JobState::Succeeded : JobState::Failed;
            run.exitCode = code;
        });
    }

private:
    struct Shared {
        std::mutex mutex;
        std::condition_variable_any changed;
        State state;
    };

    static std::weak_ptr<Shared>& current() {
        static std::weak_ptr<Shared> shared;
        return shared;
    }

    /// Like Kubernetes, it takes a run's log away when that is cancelled or released.
    class Driver : public ClusterDriver {
    public:
        Driver(Context context, std::shared_ptr<Shared> shared)
            : m_context(std::move(context)), m_shared(std::move(shared)) {}

        ClusterState poll(const std::vector<Ticket>& tickets, bool) override {
            const auto lock = enter(Step::Poll);
            ClusterState seen;
            for (const Ticket& ticket : tickets)
                seen.ours.push_back(jobOf(ticket.id));
            for (const auto& [id, run] : m_state.runs) {
                if (std::ranges::count(tickets, id, &Ticket::id) == 0)
                    seen.tokens[seen.others.emplace_back(jobOf(id)).id] = run.token;
            }
            return seen;
        }

        void cancel(const std::vector<Ticket>& tickets, Duration) override {
            const std::lock_guard lock(m_shared->mutex);
            for (const Ticket& ticket : tickets) {
                m_state.runs.at(ticket.id).state = JobState::Killed;
                m_state.runs.at(ticket.id).log.clear();
            }
        }

        void withdraw(const std::vector<Ticket>& tickets) override {
            const std::lock_guard lock(m_shared->mutex);
            for (const Ticket& ticket : tickets) {
                if (Run& run = m_state.runs.at(ticket.id); !run.hasStarted)
                    run.state = JobState::Killed;
            }
        }

        void release(const std::vector<Ticket>& tickets) override {
            const std::lock_guard lock(m_shared->mutex);
            for (const Ticket& ticket : tickets) {
                m_state.runs.at(ticket.id).isReleased = true;
                m_state.runs.at(ticket.id).log.clear();
            }
        }

        std::vector<std::string> check(const RemoteBatch&) override {
            return enter(Step::Check), std::vector<std::string>();
        }
        std::string stage(const JobSpec&) override { return enter(Step::Stage), "package"; }

        Receipt submit(const RemoteBatch& batch, const std::string& staged) override {
            if (staged != "package")
                throw ErrorException(badInput("its code is not here"));
            {
                const std::lock_guard lock(m_shared->mutex);
                m_state.tokensHeard.insert(batch.token);
            }
            Receipt receipt = queue(batch);
            enter(Step::Answer);
            return receipt;
        }

        std::optional<std::vector<std::string>> find(const RemoteBatch& batch) override {
            const std::lock_guard lock(m_shared->mutex);
            std::vector<std::string> ids;
            for (const auto& [id, run] : m_state.runs) {
                if (run.token == batch.token)
                    ids.push_back(id);
            }
            return ids.empty() ? std::nullopt : std::optional(ids);
        }

        LogChunk readLog(const Ticket& ticket, const LogCursor& cursor) override {
            const auto lock = enter(Step::ReadLog);
            const std::string& log = m_state.runs.at(ticket.id).log;
            return chunkOfFile(cursor, [&](Bytes offset) {
                std::string bytes =
                    log.substr(std::min(static_cast<std::size_t>(offset), log.size()), LogChunk::mostBytes);
                m_state.logBytesServed += std::ssize(bytes);
                return bytes;
            });
        }

        std::optional<Timeline> history(const HistoryRequest&) override { return enter(Step::History), Timeline(); }
        std::string daskPage(const Ticket&, const DaskRole&, const std::string& path) override {
            return enter(Step::Page), path;
        }

    private:
        std::unique_lock<std::mutex> enter(Step step) {
            std::unique_lock lock(m_shared->mutex);
            ++m_state.calls[step];
            if (!m_shared->changed.wait(lock, m_context.stop, [&] { return !m_state.hanging.contains(step); }) ||
                m_context.stop.stop_requested())
                throw ErrorException(failure("It was cancelled"));
            if (m_state.failing.contains(step))
                throw ErrorException(m_state.failing.at(step));
            return lock;
        }

        Receipt queue(const RemoteBatch& batch) {
            const auto lock = enter(Step::Submit);
            Receipt receipt{{}, "over the quota"};
            for (const ClusterRun& run : batch.runs) {
                std::string& id = receipt.ids.emplace_back();
                if (run.id == m_state.refusedRun)
                    continue;
                id = toString(run.id);
                while (m_state.runs.try_emplace(id, Run{run.id, batch.token}).first->second.token != batch.token)
                    id += '+';
            }
            return receipt;
        }

        Job jobOf(const std::string& id) const {
            const Run& run = m_state.runs.at(id);
            Job job = remoteJob(m_context.target, id, run.state);
            job.progress.startedAt = run.hasStarted ? std::optional(TimePoint(std::chrono::hours(1))) : std::nullopt;
            job.progress.exitCode = run.exitCode;
            return job;
        }

        Context m_context;
        std::shared_ptr<Shared> m_shared;
        State& m_state = m_shared->state;
    };

    std::shared_ptr<Shared> m_shared = std::make_shared<Shared>();
};

} // namespace pitwall::test
