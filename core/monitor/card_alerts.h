#pragma once

#include "core/devices/provider.h"
#include "core/health/alert_book.h"

// What a sample of a GPU, or a benchmark of two, puts into the alert book.

namespace pitwall {

/// Those of the sample's Xids that are the card's.
void takeXids(AlertBook& book, const DeviceSample& sample, const Device& card, const Settings& settings,
              const std::function<Subject(const Device&)>& subjectFor, Moment now);
std::vector<Condition> conditionsOf(const SampledDevice& card, const DeviceSample& sample, const AlertBook& book);

// The path between two cards is a subject of its own, so that both stay healthy.

std::string subjectOfPath(const std::string& first, const std::string& second);
std::optional<std::pair<std::string, std::string>> cardsOfPath(std::string_view subject);
void latchBrokenPath(AlertBook& book, const Device& from, const Device& to, const std::string& evidence, Moment now);
std::vector<std::string> brokenPeersOf(const std::string& card, const std::set<std::string>& troubledSubjects);

} // namespace pitwall
