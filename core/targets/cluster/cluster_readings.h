#pragma once

#include "core/targets/cluster/card_book.h"
#include "core/targets/cluster/cluster_timeline.h"
#include "core/targets/cluster/remote_jobs.h"

namespace pitwall {

/// Where all of a cluster's readings meet. It puts them on the snapshot's devices, and hands them on to the history,
/// the ledger, health and each job's usage.
class ClusterReadings {
public:
    /// `onReady` runs once it knows how far an earlier engine had read. Nothing but polls may be taken before that.
    ClusterReadings(const BackendContext& context, TargetSnapshot& snapshot, RemoteJobs& jobs, Task onReady);

    bool isReady() const { return m_isReady; }
    ReadingBookmark& bookmark() { return m_bookmark; }
    CardBook& cards() { return m_cards; }
    ClusterTimeline& timeline() { return m_timeline; }

    /// Call it when the snapshot has a new poll, whose devices have the health that their scheduler gives them.
    void takePoll(std::set<std::string> unplaced);
    /// Whether the number under which a job reads that card is a guess, while Prometheus reads the card that has it.
    bool isMisplaced(const std::string& device) const;
    /// Records samples, as of `job` or else of whichever job holds each card.
    void record(std::vector<CardSample> samples, std::optional<JobId> job = {});
    void noteXid(const CardSample& sample);
    /// Nothing withdraws that source's.
    void setProblem(ReadingSource source, std::optional<std::string> problem);
    /// Brings the snapshot up to date with `cards`.
    void publish();

    /// Gives a job that has ended its usage, and returns what happened to its cards.
    std::vector<Event> conclude(JobId job, Job& outcome);
    /// Has all that was recorded so far written to disk.
    void save();

private:
    struct Holder {
        JobId job{};
        JobTally* tally = nullptr;
        std::int64_t key = 0;
    };

    const Target& target() const { return m_snapshot.status.target; }
    const Device* find(const std::string& device) const;
    Holder holderOf(JobId job);
    void credit(const Holder& holder, const CardSample& sample, const Device* card);
    void noteIncident(JobTally& tally, const CardSample& sample, const Condition& condition) const;
    void takePolledReadings();
    void bookOwnJobs();
    void bookForeignJobs();
    void judge(Device& device, bool isVouchedFor, const std::vector<Condition>& conditions) const;
    void shareUsage();
    void assessOwnJobs();

    BackendContext m_context;
    TargetSnapshot& m_snapshot;
    RemoteJobs& m_jobs;
    ClusterTimeline m_timeline{m_context, m_snapshot};
    CardBook m_cards;
    ReadingBookmark m_bookmark;
    bool m_isReady = false;
    /// Of the snapshot's devices: their places by id, and whether their scheduler calls them healthy.
    std::unordered_map<std::string_view, std::size_t> m_places;
    std::vector<bool> m_vouchedFor;
    std::set<std::string> m_unplaced;
    std::map<ReadingSource, std::string> m_problems;
    std::optional<std::string> m_storeProblem;
    TimePoint m_polledAt;
    Duration m_nextRecord{};
    Duration m_nextSave;
    Timer m_expiry;
    /// Tells a late answer from the store that this is gone.
    std::shared_ptr<ClusterReadings*> m_self = std::make_shared<ClusterReadings*>(this);
};

} // namespace pitwall
