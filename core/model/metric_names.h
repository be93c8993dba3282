#pragma once

// What can be told of a metric from its name.

#include "core/model/training.h"

namespace pitwall {

/// `lower` is in lower case.
[[gnu::always_inline]] inline bool isWord(std::string_view text, std::string_view lower) {
    if (text.size() != lower.size())
        return false;
    for (std::size_t index = 0; index < text.size(); ++index) {
        if ((text[index] >= 'A' && text[index] <= 'Z' ? text[index] + ('a' - 'A') : text[index]) != lower[index])
            return false;
    }
    return true;
}

[[gnu::always_inline]] inline bool isAnyWord(std::string_view text, std::initializer_list<std::string_view> lower) {
    // Unrolled, the lengths and letters are constants. A log's every field comes through here.
#pragma GCC unroll 32
    for (const std::string_view word : lower) {
        if (isWord(text, word))
            return true;
    }
    return false;
}

/// `Score` is one of which more is better.
enum class MetricKind { Other, Loss, Score };

/// "val/loss" and "lm loss" are losses, while "loss scale" is not.
MetricKind kindOfMetric(std::string_view name);
/// "val_loss", "Test Acc@1", "Evaluating".
bool isOfValidation(std::string_view name);

/// The one to show when there is room for no more: the objective, or else a loss.
std::optional<std::string> mainMetric(const Metrics& metrics, const Objective& objective);
/// Whether the loss that is minimised is sound, whatever has become of its parts and of validation.
bool hasFiniteTrainingLoss(const Metrics& metrics);
/// By the objective if it is that, and otherwise by the name.
bool isMoreBetter(const std::string& name, const Objective& objective);
/// Losses and scores first.
bool showsBefore(const std::string& first, const std::string& second);

} // namespace pitwall
