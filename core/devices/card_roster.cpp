#include "core/devices/card_roster.h"

#include "core/base/json.h"
#include "core/system/file.h"
#include "core/system/identity.h"
#include <algorithm>
#include <fmt/format.h>

namespace pitwall {

namespace {

constexpr std::string_view unidentified = "unidentified-";

} // namespace

CardRoster::CardRoster(std::string path) : m_path(std::move(path)) {
    // Cards may be numbered differently after a reboot.
    const auto text = readFile(m_path);
    if (auto saved = text ? decode<Saved>(*text) : text.error(); saved && saved->bootId == bootId())
        m_cards = std::move(saved->cards);
}

void CardRoster::complete(DeviceSample& sample) {
    // Where cards are found by their files, the last one's going takes no driver with it.
    if (m_driverWasReady && sample.driver.state == DriverState::Absent && sample.driver.vendor != Vendor::Nvidia)
        sample.driver = {.state = DriverState::Ready, .vendor = sample.driver.vendor};
    if (sample.driver.state != DriverState::Ready) {
        if (m_driverWasReady)
            sample.driver.state = DriverState::Unreadable;
        if (sample.driver.state == DriverState::Unreadable)
            sample.cards = m_cards;
        return;
    }
    m_driverWasReady = true;
    for (SampledDevice& card : sample.cards) {
        Device& device = card.device;
        const auto known = std::ranges::find_if(
            m_cards, [&](const SampledDevice& old) { return old.device.number() == device.number(); });
        if ((card.fault || card.outOfReach) && known != m_cards.end() &&
            (device.id.empty() || device.id == known->device.id)) {
            device = known->device;
        } else if (device.id.empty()) {
            device.id = fmt::format("{}{}", unidentified, device.index);
            device.name = "Unknown GPU";
        }
    }
    addMissing(sample.cards);
    remember(sample.cards);
}

void CardRoster::addMissing(std::vector<SampledDevice>& cards) const {
    for (const SampledDevice& old : m_cards) {
        // An AMD card that is divided anew has other ids at the same address.
        const auto isSame = [&](const SampledDevice& card) {
            return card.device.id == old.device.id ||
                   (old.device.vendor == Vendor::Amd && card.device.pciBusId == old.device.pciBusId);
        };
        if (old.device.slice || old.device.id.starts_with(unidentified) || std::ranges::any_of(cards, isSame))
            continue;
        SampledDevice missing{
            .device = old.device, .fault = CardFault::CannotOpen, .faultDetail = "the driver no longer lists it"};
        // The cards after it have moved up, and one of them may have its number.
        while (std::ranges::any_of(
            cards, [&](const SampledDevice& card) { return card.device.index == missing.device.index; }))
            ++missing.device.index;
        cards.push_back(std::move(missing));
    }
}

void CardRoster::remember(const std::vector<SampledDevice>& cards) {
    const bool same = std::ranges::equal(
        cards, m_cards, [](const SampledDevice& a, const SampledDevice& b) { return a.device.id == b.device.id; });
    m_cards = cards;
    for (SampledDevice& card : m_cards)
        card.device.readings = {};
    if (same)
        return;
    // The file is not rewritten at each sample, so a time in it would soon be wrong.
    Saved saved{bootId(), m_cards};
    for (SampledDevice& card : saved.cards)
        card.device.sampledAt.reset();
    // Without the file a lost card is still shown, only not by name.
    (void)writeAtomically(m_path, encode(saved));
}

} // namespace pitwall
