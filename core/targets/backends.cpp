#include "core/targets/backends.h"

#include "core/targets/removed_backend.h"

#include <atomic>

namespace pitwall {
namespace {

/// Calls `done` when each backend that was given a `part` has answered, and `close` has been called.
template <class Value>
class Gathering : public std::enable_shared_from_this<Gathering<Value>> {
public:
    Gathering(Value start, Receiver<Value> done) : m_result(std::move(start)), m_done(std::move(done)) {}

    template <class Take>
    auto part(Take take) {
        ++m_awaited;
        return [self = this->shared_from_this(), take](auto&&... answer) {
            take(self->m_result, std::forward<decltype(answer)>(answer)...);
            self->close();
        };
    }

    void close() {
        if (--m_awaited == 0)
            m_done(std::move(m_result));
    }

private:
    Result<Value> m_result;
    Receiver<Value> m_done;
    int m_awaited = 1;
};

void overlay(Timeline& timeline, Timeline other) {
    for (Series& series : timeline.series) {
        const Series* source = other.step > Duration() ? other.find(series.key) : nullptr;
        for (std::size_t index = 0; source && index < series.mean.size(); ++index) {
            const auto step = static_cast<std::size_t>((timeline.timeOf(index) - other.from) / other.step);
            for (const auto values : {&Series::minimum, &Series::mean, &Series::maximum}) {
                if (step < (source->*values).size() && (source->*values)[step])
                    (series.*values)[index] = (source->*values)[step];
            }
        }
    }
    std::ranges::move(other.spans, std::back_inserter(timeline.spans));
    std::ranges::stable_sort(timeline.spans, {}, &Span::from);
}

} // namespace

void TargetSnapshot::touch() {
    static std::atomic<std::uint64_t> last;
    revision = ++last;
}

void Backends::Closer::operator()(Backends* backends) const {
    backends->m_targets.clear();
    backends->m_removed.reset();
    backends->m_local.reset();
}

Backends::Opening Backends::open(const BackendContext& context, std::unique_ptr<Backend> local, Factory factory) {
    m_journal = &context.journal;
    m_local = std::move(local);
    m_removed = std::make_unique<RemovedBackend>(context);
    m_factory = std::move(factory);
    return Opening(this);
}

void Backends::setTargets(const std::vector<Target>& targets) {
    std::vector<JobId> orphans;
    std::erase_if(m_targets, [&](const auto& entry) {
        const bool stays = std::ranges::count(targets, entry.second->snapshot().status.target) > 0;
        if (!stays) {
            std::ranges::copy(entry.second->handedOver(), std::back_inserter(orphans));
            entry.second->saveHistory();
        }
        return !stays;
    });
    for (const Target& target : targets) {
        if (m_targets.contains(target.name))
            continue;
        if (auto backend = m_factory(target))
            m_targets.emplace(target.name, std::move(backend));
    }
    for (const JobId job : orphans)
        of(job)->start(job, {});
}

Backend* Backends::find(const std::string& target) {
    if (target == localTarget)
        return m_local.get();
    const auto found = m_targets.find(target);
    return found == m_targets.end() ? nullptr : found->second.get();
}

Backend& Backends::of(const Batch& batch) {
    Backend* named = find(batch.spec.targetName());
    // The name may since have gone to a target of another sort.
    if (named && named->capabilities().ownQueue == batch.ownQueue)
        return *named;
    return batch.ownQueue ? *m_removed : *m_local;
}

Backend* Backends::of(JobId job) {
    if (const JobRecord* record = m_journal->live(job))
        return &of(*record->batch);
    const Job* foreign = foreignJob(job);
    return foreign ? find(foreign->target) : nullptr;
}

void Backends::afterFirstAnswers(Task task) {
    afterEach(&Backend::afterFirstAnswer, false, std::move(task));
}

void Backends::afterFirstAnswersOfQueues(Task task) {
    afterEach(&Backend::afterFirstAnswer, true, std::move(task));
}

void Backends::look(Task task) {
    afterEach(&Backend::look, false, std::move(task));
}

void Backends::lookAtQueues(Task task) {
    afterEach(&Backend::look, true, std::move(task));
}

void Backends::lookAtReadings(Task task) {
    look([this, task = std::move(task)] {
        for (const auto& [name, backend] : m_targets)
            backend->show({});
        afterEach(&Backend::afterReadings, true, task);
    });
}

void Backends::saveHistories() {
    for (const auto& [name, backend] : m_targets)
        backend->saveHistory();
}

void Backends::afterEach(void (Backend::*step)(Task), bool queuesOnly, Task task) {
    const auto all = std::make_shared<Gathering<Done>>(Done{}, [task = std::move(task)](const Status&) { task(); });
    for (const auto& [name, backend] : m_targets) {
        if (!queuesOnly || backend->capabilities().ownQueue)
            (*backend.*step)(all->part([](Status&) {}));
    }
    all->close();
}

void Backends::refresh(const NodeChangeRequest& change) {
    for (const auto& [name, backend] : m_targets)
        backend->refresh(change);
}

std::vector<const TargetSnapshot*> Backends::snapshots() const {
    std::vector<const TargetSnapshot*> all;
    for (const bool ownQueue : {true, false}) {
        for (const auto& [name, backend] : m_targets) {
            if (backend->capabilities().ownQueue == ownQueue)
                all.push_back(&backend->snapshot());
        }
    }
    return all;
}

std::vector<TargetStatus> Backends::statuses() const {
    std::vector<TargetStatus> all;
    for (const TargetSnapshot* snapshot : snapshots())
        all.push_back(snapshot->status);
    return all;
}

void Backends::addDevicesTo(Machine& machine) const {
    for (const TargetSnapshot* snapshot : snapshots())
        machine.devices.insert(machine.devices.end(), snapshot->devices.begin(), snapshot->devices.end());
}

const Job* Backends::foreignJob(JobId job) const {
    for (const auto& [name, backend] : m_targets) {
        const auto& jobs = backend->snapshot().jobs;
        if (const auto found = jobs.find(job); found != jobs.end())
            return &found->second;
    }
    return nullptr;
}

std::vector<Job> Backends::foreignJobs() const {
    std::vector<Job> all;
    for (const TargetSnapshot* snapshot : snapshots()) {
        for (const auto& [id, job] : snapshot->jobs)
            all.push_back(job);
    }
    std::ranges::stable_sort(all, {}, &Job::submittedAt);
    return all;
}

std::vector<const Job*> Backends::foreignJobsCalled(const std::string& idOnTarget,
                                                    const std::optional<std::string>& target) const {
    std::vector<const Job*> found;
    for (const TargetSnapshot* snapshot : snapshots()) {
        for (const auto& [id, job] : snapshot->jobs) {
            const std::string_view name = job.idOnTarget.value();
            if (target.value_or(job.target) == job.target &&
                (name == idOnTarget || (parseInteger(idOnTarget) && name.substr(0, name.find('_')) == idOnTarget)))
                found.push_back(&job);
        }
    }
    return found;
}

bool Backends::hasHandedOver() const {
    return std::ranges::any_of(m_targets, [](const auto& entry) { return !entry.second->handedOver().empty(); });
}

std::vector<JobId> Backends::handedOver() const {
    std::vector<JobId> all;
    for (const auto& [name, backend] : m_targets)
        std::ranges::copy(backend->handedOver(), std::back_inserter(all));
    return all;
}

std::int64_t Backends::countWaiting() const {
    std::int64_t count = 0;
    for (const auto& [name, backend] : m_targets)
        count += backend->countWaiting();
    return count;
}

void Backends::cancelForeign(const std::vector<JobId>& jobs, Duration grace, Receiver<Done> done) {
    std::map<std::string, std::vector<JobId>> byTarget;
    for (const JobId job : jobs)
        byTarget[foreignJob(job)->target].push_back(job);

    const auto all = std::make_shared<Gathering<Done>>(Done{}, std::move(done));
    for (const auto& [target, its] : byTarget)
        find(target)->cancelForeign(its, grace, all->part([](Status& outcome, const Status& cancelled) {
            outcome = outcome ? cancelled : outcome;
        }));
    all->close();
}

void Backends::importAccounting(const UsageQuery& query, TimePoint fresh, Receiver<std::vector<std::string>> done) {
    using Notes = std::vector<std::string>;
    const auto all = std::make_shared<Gathering<Notes>>(Notes(), std::move(done));
    for (const auto& [name, backend] : m_targets) {
        if (query.target.value_or(name) == name)
            backend->importAccounting(query.from, fresh,
                                      all->part([name = name](Result<Notes>& notes, const Status& imported) {
                                          if (!imported)
                                              notes->push_back(fmt::format("{} may have more than is shown: {}", name,
                                                                           imported.error().message));
                                      }));
    }
    all->close();
}

void Backends::completeHistory(HistoryRequest request, Timeline timeline, Receiver<Timeline> done) {
    request.from = timeline.from;
    request.to = timeline.to;
    request.steps = (timeline.to - timeline.from) / timeline.step;
    const auto all = std::make_shared<Gathering<Timeline>>(std::move(timeline), std::move(done));
    for (const auto& [name, backend] : m_targets) {
        const auto isIts = [prefix = name + '/'](const SeriesKey& key) { return key.subject.starts_with(prefix); };
        if (!request.withSpans && std::ranges::none_of(request.series, isIts))
            continue;
        backend->readHistory(request, all->part([](Result<Timeline>& ours, Result<std::optional<Timeline>> theirs) {
            if (theirs && *theirs)
                overlay(*ours, std::move(**theirs));
        }));
    }
    all->close();
}

} // namespace pitwall
