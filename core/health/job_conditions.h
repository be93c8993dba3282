#pragma once

// What a running job's cards say about it.

#include "core/health/alert_book.h"

namespace pitwall {

/// A suspected hang, and cards that are held but idle. `patience` is how long either must last.
std::vector<Condition> jobConditions(const std::vector<Device>& cards, Duration logSilence, Duration patience);

enum class CardUse { Unknown, Idle, Spinning, Working };

/// Of all of them together. It is `Idle` only if each is, and `Working` if any is.
CardUse useOf(const std::vector<Device>& cards);

/// Adds a sample that stands for `interval`.
void addToUsage(JobUsage& usage, JobId job, const std::vector<Device>& cards, std::optional<Bytes> residentBytes,
                Duration interval);

/// Call it after `addToUsage`, with the same interval.
void addCpusToUsage(JobUsage& usage, double cpus, Duration interval);
/// Notes whether the job has ever put load on a card.
void addLoadToUsage(JobUsage& usage, const std::string& card, double utilizationPercent);

/// The peak with some headroom, if a finished job's run shows that it could share a card.
std::optional<Bytes> suggestGpuMemory(const Job& job, std::optional<Bytes> cardMemory);

} // namespace pitwall
