#pragma once

#include "core/protocol/job_messages.h"

#include <functional>
#include <memory>

namespace pitwall {

/// The jobs and sweeps that the window has lately looked at or been told of. Looking for one that is not here, or may
/// be out of date, puts it on the list to fetch. A pointer is valid until the next call that is not const.
class JobCache {
public:
    /// `onWant` is called when that list stops being empty.
    explicit JobCache(std::function<void()> onWant) : m_onWant(std::move(onWant)) {}

    const Job* find(JobId id) const { return find(m_jobs, id); }
    const FoldedSweep* find(BatchId id) const { return find(m_sweeps, id); }
    /// Those of them that have to be fetched, also if they have been asked for already.
    PeekRequest lacking(const PeekRequest& wanted) const;
    /// Counts as a use of them.
    void keep(const PeekRequest& wanted);
    /// At most a page of each.
    PeekRequest takeWanted();

    /// From a notice. Returns whether it may have changed the rows of a table.
    bool update(JobList news);
    /// An answer comes by another connection and may be older than a notice, so it only fills in what is lacking.
    /// `expiries` is as it was when they were asked for.
    void fill(const PeekRequest& asked, int expiries, JobList answer);
    /// The same goes for this, which takes fresh estimates and notes but changes no state.
    void refresh(Job job);

    int expiries() const { return m_expiries; }
    void expireSweeps();
    void expireAll();

private:
    template <class Value>
    struct Entry {
        /// Null if it is gone, or has yet to come.
        std::unique_ptr<Value> value;
        bool isFresh = false;
        bool isAsked = false;
        /// A fetch may bring a change before its notice does, and then no table has heard of it.
        bool isFromNotice = false;
        std::optional<Duration> usedAt;
    };
    template <class Id, class Value>
    struct Shelf {
        std::map<Id, Entry<Value>> entries;
        std::vector<Id> wanted;
    };

    template <class Id, class Value>
    const Value* find(Shelf<Id, Value>& shelf, Id id) const {
        Entry<Value>& entry = shelf.entries[id];
        entry.usedAt = steadyClock();
        if (!entry.isFresh && !std::exchange(entry.isAsked, true)) {
            if (m_jobs.wanted.empty() && m_sweeps.wanted.empty())
                m_onWant();
            shelf.wanted.push_back(id);
        }
        return entry.value.get();
    }

    void trim();

    std::function<void()> m_onWant;
    mutable Shelf<JobId, Job> m_jobs;
    mutable Shelf<BatchId, FoldedSweep> m_sweeps;
    std::size_t m_keptByTrim = 0;
    int m_expiries = 0;
};

} // namespace pitwall
