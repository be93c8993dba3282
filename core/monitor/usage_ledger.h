#pragma once

#include "core/model/card_sample.h"
#include "core/monitor/store_lane.h"
#include "core/store/usage_store.h"

namespace pitwall {

struct JobRecord;

/// Nothing for an attempt that held no GPU. `progress` is that attempt's, and its user is left empty where no cluster
/// gave one.
std::optional<UsageEntry> usageEntryOf(const JobRecord& job, const JobProgress& progress, JobState state);

/// Gathers what is seen of the use of GPUs, and takes it to usage.db when asked to.
class UsageLedger {
public:
    UsageLedger(EventLoop& loop, std::string path);

    /// The name under which the user's own jobs go, where no cluster gives one.
    const std::string& user() const { return m_user; }

    /// For a stretch that is seen again and again as it grows.
    void see(UsageEntry entry);
    /// `card` says among how many its power is to be divided. It may be null.
    void meter(std::int64_t key, const CardSample& sample, const Device* card);
    /// Counts a card once for each user who has processes on it outside any job.
    void meterProcesses(const Device& card, TimePoint time, Duration covers);

    /// Saves what has been gathered. With nothing, and no `done`, the file is left alone.
    void save();
    /// The same before `work`, which gets the store.
    template <class Work, class Then>
    void ask(Work work, Then done) {
        pushGathered();
        m_lane.ask(std::move(work), std::move(done));
    }
    /// It blocks, and is for when the event loop has stopped.
    void finish();

private:
    bool pushGathered();

    std::string m_user;
    std::map<std::tuple<std::int64_t, TimePoint, std::int64_t>, UsageEntry> m_entries;
    UsageReadings m_readings;
    /// By card and owner.
    std::map<std::pair<std::string, std::string>, UsageEntry> m_processes;
    StoreLane<UsageStore> m_lane;
};

} // namespace pitwall
