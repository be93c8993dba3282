#include "core/targets/cluster/card_book.h"

#include "core/health/device_conditions.h"
#include "core/health/job_conditions.h"
#include "core/health/xids.h"

namespace pitwall {

void CardBook::show(const CardSample& sample, Origin origin, TimePoint expires) {
    Card& card = m_cards[sample.device];
    if (origin.job ? card.origin.job && sample.time < card.latest.time : card.origin.job && card.expires > wallClock())
        return;
    card.latest = sample;
    card.origin = origin;
    card.expires = expires;
}

bool CardBook::isReadFromInside(const std::string& device, TimePoint now) const {
    const auto found = m_cards.find(device);
    return found != m_cards.end() && found->second.origin.job && found->second.expires > now;
}

bool CardBook::stands(const std::string& device, TimePoint now) const {
    const auto found = m_cards.find(device);
    return found != m_cards.end() && found->second.expires > now;
}

void CardBook::drop(ReadingSource source) {
    for (auto& [device, card] : m_cards) {
        if (card.origin.source == source)
            card.expires = {};
    }
}

void CardBook::forgetBefore(TimePoint time) {
    std::erase_if(m_cards, [time](const auto& entry) { return entry.second.latest.time < time; });
}

bool CardBook::hasNewXid(const CardSample& sample) {
    Card& card = m_cards[sample.device];
    const auto before = std::exchange(card.xid, sample.xid.value_or(0));
    if (before == card.xid)
        return false;
    return card.xidIsNew = before && card.xid > 0;
}

std::vector<Condition> CardBook::describe(Device& device, TimePoint now,
                                          const std::vector<int>& applicationXids) const {
    const auto found = m_cards.find(device.id);
    const Card* card = found == m_cards.end() ? nullptr : &found->second;
    const bool stands =
        card && card->expires > now && (!card->origin.job || std::ranges::count(device.jobs, *card->origin.job) > 0);
    if (!stands) {
        CardSample().copyTo(device.readings);
        device.source.reset();
        device.sampledAt.reset();
        return {};
    }
    card->latest.copyTo(device.readings);
    device.source = card->origin.source;
    device.sampledAt = card->latest.time;

    auto conditions =
        card->latest.fault ? std::vector{conditionOf(device, *card->latest.fault, {})} : conditionsOf(device);
    if (card->xidIsNew) {
        if (Condition meaning = meaningOfXid(card->xid.value_or(0), device, applicationXids);
            meaning.severity == Severity::Fault)
            conditions.push_back(std::move(meaning));
    }
    for (Condition& condition : conditions) {
        if (device.host != device.target)
            condition.nextStep = "Tell the cluster's administrators, and keep your jobs off that node meanwhile.";
    }
    return conditions;
}

std::optional<TimePoint> CardBook::nextExpiry(TimePoint now) const {
    std::optional<TimePoint> next;
    for (const auto& [device, card] : m_cards) {
        if (card.expires > now)
            next = std::min(next.value_or(card.expires), card.expires);
    }
    return next;
}

void followIdleness(std::map<std::string, IdleStretch>& stretches, const CardSample& sample) {
    // Nothing is known of a longer gap, in which the card may have worked.
    constexpr Duration longestGap = std::chrono::minutes(2);
    const auto found = stretches.find(sample.device);
    if (!sample.utilizationPercent || (found != stretches.end() && sample.time <= found->second.to))
        return;
    if (sample.utilizationPercent > 0 && found != stretches.end())
        stretches.erase(found);
    else if (sample.utilizationPercent > 0)
        return;
    else if (found != stretches.end() && sample.time - sample.covers - found->second.to <= longestGap)
        found->second.to = sample.time;
    else
        stretches[sample.device] = {sample.time, sample.time};
}

void addToTally(JobTally& tally, const CardSample& sample, bool isShared) {
    JobUsage& usage = tally.usage;
    double& ofCard = tally.seconds[sample.device];
    if ((usage.sharedCard |= isShared)) {
        usage.meanUtilizationPercent = usage.energyJoules = std::nullopt;
        return;
    }
    if (sample.memoryUsedBytes)
        usage.peakGpuMemoryBytes =
            std::max(usage.peakGpuMemoryBytes.value_or(0), static_cast<Bytes>(*sample.memoryUsedBytes));
    if (!sample.utilizationPercent)
        return;
    addLoadToUsage(usage, sample.device, *sample.utilizationPercent);
    const double seconds = toSeconds(sample.covers);
    if (seconds <= 0)
        return;
    ofCard += seconds;
    double ofAll = 0;
    for (const auto& [device, covered] : tally.seconds)
        ofAll += covered;
    const double mean = usage.meanUtilizationPercent.value_or(0);
    usage.meanUtilizationPercent = mean + (*sample.utilizationPercent - mean) * seconds / ofAll;
    usage.observed = fromSeconds(ofAll / static_cast<double>(tally.seconds.size()));
    if (sample.powerWatts)
        usage.energyJoules = usage.energyJoules.value_or(0) + *sample.powerWatts * seconds;
}

} // namespace pitwall
