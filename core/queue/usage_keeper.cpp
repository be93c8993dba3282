#include "core/queue/usage_keeper.h"

namespace pitwall {
namespace {

constexpr Duration usageSaveInterval = std::chrono::minutes(1);
constexpr Duration longestTick = std::chrono::seconds(5);
constexpr int attemptsBookedAtOnce = 500;

} // namespace

void UsageKeeper::tick(const std::vector<Device>& devices) {
    const TimePoint now = wallClock();
    const Duration gap = steadyClock() - m_lastTick;
    m_lastTick += gap;
    const Duration covers = gap <= longestTick ? gap : Duration();
    for (const Device& card : devices) {
        if (!card.isGpu())
            continue;
        m_ledger.meterProcesses(card, now, covers);
        for (const JobId job : card.jobs) {
            const JobRecord* record = m_journal.live(job);
            if (const auto start = record ? record->detail().progress.startedAt : std::nullopt)
                m_ledger.meter(numberOf(job), CardSample::of(card, now, std::min(covers, now - *start)), &card);
        }
    }
    if (steadyClock() >= m_nextSave) {
        m_nextSave = steadyClock() + usageSaveInterval;
        m_ledger.save();
        bookAttempts([](const Status&) {});
    }
}

std::optional<UsageEntry> UsageKeeper::entryFromRecords(JobId job, int attempt) const {
    const auto record = m_store.job(job);
    for (const JobAttempt& each : record ? m_store.attemptsOf(job) : std::vector<JobAttempt>()) {
        if (each.number == attempt)
            return usageEntryOf(
                *record,
                {.startedAt = each.startedAt, .finishedAt = each.finishedAt, .usage = record->detail().progress.usage},
                each.state);
    }
    return std::nullopt;
}

void UsageKeeper::bookAttempts(Receiver<Done> done) {
    std::vector<UsageEntry> entries;
    const auto unbooked = tryCall([&] {
        auto all = m_store.unbooked(attemptsBookedAtOnce);
        for (const Store::Unbooked& each : all) {
            if (auto entry = each.entry ? each.entry : entryFromRecords(each.job, each.attempt)) {
                entry->user = entry->user.empty() ? m_ledger.user() : entry->user;
                entries.push_back(std::move(*entry));
            }
        }
        return all;
    });
    if (!unbooked || unbooked->empty())
        return done(unbooked ? Status(Done{}) : unbooked.error());
    // Booking one twice changes nothing.
    m_ledger.ask([entries = std::move(entries)](UsageStore& store) { store.add(entries); },
                 [this, last = unbooked->back().row, done = std::move(done)](const Status& booked) {
                     const Status removed = !booked ? booked : guarded("booking attempts", [&] {
                         m_store.unsyncedTransaction([&] { m_store.removeUnbooked(last); });
                     });
                     removed ? bookAttempts(done) : done(removed);
                 });
}

std::vector<UsageEntry> UsageKeeper::runningAttempts() const {
    std::vector<UsageEntry> running;
    for (const auto& [id, job] : m_journal.liveJobs()) {
        auto entry = isActive(job.state) ? usageEntryOf(job, job.detail().progress, job.state) : std::nullopt;
        if (!entry)
            continue;
        entry->user = entry->user.empty() ? m_ledger.user() : entry->user;
        // Nothing says that a job is still running on a target that does not answer.
        if (const TargetSnapshot& there = m_backends.of(*job.batch).snapshot();
            job.batch->ownQueue && !there.isLive()) {
            entry->to = there.status.polledAt.value_or(entry->from);
            entry->isOpenEnded = true;
        }
        running.push_back(std::move(*entry));
    }
    return running;
}

void UsageKeeper::report(const UsageRequest& request, Receiver<UsageReport> done) {
    const UsageQuery& query = request.query;
    if (query.from >= query.to)
        return done(badInput("the range must begin before it ends", "since"));
    const auto tally = [this, query, done](const std::vector<std::string>& notes) {
        m_ledger.ask([query, running = runningAttempts()](UsageStore& store) { return store.report(query, running); },
                     [this, notes, done](Result<std::vector<UsageRow>> rows) {
                         if (!rows)
                             return done(rows.error());
                         for (UsageRow& row : *rows)
                             row.simulated = m_isSimulated;
                         done(UsageReport{std::move(*rows), notes, m_ledger.user()});
                     });
    };
    m_backends.importAccounting(query, wallClock() - request.maxAge,
                                [this, tally, done](const Result<std::vector<std::string>>& notes) {
                                    m_journal.flush();
                                    bookAttempts([tally, notes, done](const Status& booked) {
                                        booked ? tally(notes.valueOr({})) : done(booked.error());
                                    });
                                });
}

} // namespace pitwall
