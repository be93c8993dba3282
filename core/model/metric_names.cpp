#include "core/model/metric_names.h"

#include <algorithm>
#include <cmath>

namespace pitwall {
namespace {

bool isLetter(char c) {
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

/// Takes the next run of letters, which also ends where "trainLoss" turns to a capital. Empty at the end.
std::string_view takeNameWord(std::string_view& name) {
    std::size_t start = 0;
    while (start < name.size() && !isLetter(name[start]))
        ++start;
    std::size_t end = start;
    while (end < name.size() && isLetter(name[end]) && (end < start + 3 || name[end] >= 'a' || name[end - 1] < 'a'))
        ++end;
    const std::string_view word = name.substr(start, end - start);
    name.remove_prefix(end);
    return word;
}

int rankOf(const std::string& name) {
    const MetricKind kind = kindOfMetric(name);
    if (kind == MetricKind::Other)
        return 4;
    return (kind == MetricKind::Loss ? 0 : 2) + (isOfValidation(name) ? 0 : 1);
}

} // namespace

MetricKind kindOfMetric(std::string_view name) {
    MetricKind kind = isWord(name, "f1") || name.ends_with("_f1") ? MetricKind::Score : MetricKind::Other;
    for (std::string_view word = takeNameWord(name); !word.empty(); word = takeNameWord(name)) {
        if (word.size() < 3)
            continue;
        if (isAnyWord(word, {"loss", "ppl", "perplexity", "nll", "mse", "rmse", "mae", "wer", "bpb", "elbo", "logloss",
                             "mlogloss"}))
            kind = MetricKind::Loss;
        else if (word == "mAP" || isAnyWord(word, {"acc", "accuracy", "reward", "rew", "auc", "auroc", "bleu", "rouge",
                                                   "iou", "miou", "dice", "psnr", "recall"}))
            kind = kind == MetricKind::Other ? MetricKind::Score : kind;
        else if (isAnyWord(word, {"scale", "scaler", "weight", "coef", "coeff", "type", "factor", "threshold", "steps",
                                  "packet", "packets", "lambda", "target"}))
            return MetricKind::Other;
    }
    return kind;
}

bool isOfValidation(std::string_view name) {
    for (std::string_view word = takeNameWord(name); !word.empty(); word = takeNameWord(name)) {
        if (isAnyWord(word, {"val", "valid", "validation", "validating", "validate", "eval", "evaluation", "evaluating",
                             "evaluate", "test", "testing", "dev", "sanity", "predict", "predicting"}))
            return true;
    }
    return false;
}

bool showsBefore(const std::string& first, const std::string& second) {
    const auto order = [](const std::string& name) {
        const int rank = rankOf(name);
        return std::tuple(rank, rank < 4 ? name.size() : 0, std::string_view(name));
    };
    return order(first) < order(second);
}

bool isMoreBetter(const std::string& name, const Objective& objective) {
    return objective.metric() == name ? objective.maximized.has_value() : kindOfMetric(name) == MetricKind::Score;
}

bool hasFiniteTrainingLoss(const Metrics& metrics) {
    bool isKnown = false;
    for (const auto& [name, value] : metrics) {
        if (!isAnyWord(name, {"loss", "train_loss", "train/loss", "train loss", "loss/train", "lm loss"}))
            continue;
        if (!std::isfinite(value.number))
            return false;
        isKnown = true;
    }
    return isKnown;
}

std::optional<std::string> mainMetric(const Metrics& metrics, const Objective& objective) {
    if (const auto& named = objective.metric(); named && metrics.contains(*named))
        return named;
    const auto first = std::ranges::min_element(metrics, showsBefore, &Metrics::value_type::first);
    return first != metrics.end() && rankOf(first->first) < 4 ? std::optional(first->first) : std::nullopt;
}

} // namespace pitwall
