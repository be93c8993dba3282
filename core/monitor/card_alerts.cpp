#include "core/monitor/card_alerts.h"

#include "core/health/device_conditions.h"
#include "core/health/xids.h"

#include <fmt/format.h>

namespace pitwall {
namespace {

constexpr std::string_view pathPrefix = "path ";

const Device& scopeOf(const Xid& xid, const DeviceSample& sample, const Device& card) {
    const auto slice =
        std::ranges::find_if(sample.cards, [&](const SampledDevice& each) { return each.device.id == xid.slice; });
    return slice == sample.cards.end() ? card : slice->device;
}

} // namespace

void takeXids(AlertBook& book, const DeviceSample& sample, const Device& card, const Settings& settings,
              const std::function<Subject(const Device&)>& subjectFor, Moment now) {
    for (const Xid& xid : sample.xids) {
        if (xid.device != card.id)
            continue;
        const Condition meaning = meaningOfXid(xid.code, card, settings.applicationXids);
        if (meaning.severity == Severity::Fault) {
            book.latch(subjectFor(card), meaning, xid.count, now);
            continue;
        }
        // A program's own fault shows in its job, and asks nothing of whoever looks after the card.
        const Subject subject = subjectFor(scopeOf(xid, sample, card));
        book.record({.time = now.wall,
                     .severity = meaning.severity,
                     .device = subject.device,
                     .job = subject.job,
                     .kind = meaning.kind,
                     .message = fmt::format("{} {}.", subject.label, meaning.phrase),
                     .nextStep = meaning.nextStep,
                     .count = xid.count,
                     .endedAt = meaning.kind == applicationXidKind ? std::optional(now.wall) : std::nullopt});
    }
}

std::vector<Condition> conditionsOf(const SampledDevice& card, const DeviceSample& sample, const AlertBook& book) {
    const Device& device = card.device;
    if (card.fault)
        return {conditionOf(device, *card.fault, card.faultDetail)};
    // The counter takes in contained errors too, which only their Xid tells from the others.
    const bool justContained =
        !book.extentOf(device.id, "ecc_uncorrected") && std::ranges::any_of(sample.xids, [&](const Xid& xid) {
            return xid.device == device.id && xid.code == containedMemoryErrorXid;
        });
    return conditionsOf(
        device, (justContained ? device.readings.errors.uncorrected : book.extentOf(device.id, containedCountKind))
                    .value_or(0));
}

std::string subjectOfPath(const std::string& first, const std::string& second) {
    return fmt::format("{}{} {}", pathPrefix, std::min(first, second), std::max(first, second));
}

std::optional<std::pair<std::string, std::string>> cardsOfPath(std::string_view subject) {
    const auto words = subject.starts_with(pathPrefix) ? split(subject, ' ') : std::vector<std::string>();
    return words.size() == 3 ? std::optional(std::pair(words[1], words[2])) : std::nullopt;
}

void latchBrokenPath(AlertBook& book, const Device& from, const Device& to, const std::string& evidence, Moment now) {
    book.latch(
        {subjectOfPath(from.id, to.id),
         fmt::format("The path between GPUs {} and {}", std::min(from.index, to.index), std::max(from.index, to.index)),
         from.id},
        {"peer_path_broken", Severity::Warning, "corrupts copies: " + abbreviated(evidence, 200),
         fmt::format("Both cards are sound, but no job gets the two unless it sets NCCL_P2P_DISABLE=1. Turn off the "
                     "IOMMU or PCIe ACS and reboot, or overrule this with 'pitwall return {}'.",
                     from.number())},
        1, now);
}

std::vector<std::string> brokenPeersOf(const std::string& card, const std::set<std::string>& troubledSubjects) {
    std::vector<std::string> peers;
    for (const std::string& subject : troubledSubjects) {
        if (const auto pair = cardsOfPath(subject); pair && (pair->first == card || pair->second == card))
            peers.push_back(pair->first == card ? pair->second : pair->first);
    }
    return peers;
}

} // namespace pitwall
