#pragma once

#include "core/health/alert_book.h"
#include "core/model/card_sample.h"
#include "core/targets/cluster/reading_bookmark.h"

#include <unordered_map>

namespace pitwall {

/// The latest that is known of each of a cluster's cards, from whichever source.
class CardBook {
public:
    struct Origin {
        ReadingSource source = ReadingSource::Prometheus;
        /// Set if it was read from inside that job.
        std::optional<JobId> job;
    };

    /// Makes it the card's present reading until `expires`, unless one from inside a job still stands.
    void show(const CardSample& sample, Origin origin, TimePoint expires);
    /// Whether a reading from inside a job stands.
    bool isReadFromInside(const std::string& device, TimePoint now) const;
    /// Whether any does.
    bool stands(const std::string& device, TimePoint now) const;
    void drop(ReadingSource source);
    /// Forgets the cards that were last read before then. Nodes of a cloud come and go.
    void forgetBefore(TimePoint time);
    /// Whether the sample has an Xid that the card's last one did not. One that is there at the first look may be old.
    bool hasNewXid(const CardSample& sample);

    /// Gives the device its present readings or none, and returns what they show to be wrong.
    std::vector<Condition> describe(Device& device, TimePoint now, const std::vector<int>& applicationXids) const;
    /// When the next reading runs out.
    std::optional<TimePoint> nextExpiry(TimePoint now) const;

private:
    struct Card {
        CardSample latest;
        Origin origin;
        TimePoint expires;
        std::optional<int> xid;
        bool xidIsNew = false;
    };

    std::unordered_map<std::string, Card> m_cards;
};

/// Lengthens, begins or ends the card's stretch of no load. Samples must come in the order of time.
void followIdleness(std::map<std::string, IdleStretch>& stretches, const CardSample& sample);

/// Adds a sample of one of the job's cards.
void addToTally(JobTally& tally, const CardSample& sample, bool isShared);

} // namespace pitwall
