#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace pitwall {

/// One frame of a progress bar. Its texts point into the line.
struct ProgressBar {
    enum class Style { Tqdm, Keras, Rich };

    Style style = Style::Tqdm;
    std::string_view label;
    std::int64_t count = 0;
    std::optional<std::int64_t> total;
    std::optional<double> perSecond;
    /// "it", "batch", "B".
    std::string_view unit;
    /// Where its metrics are.
    std::string_view postfix;
    /// What was printed straight after it, on its line.
    std::string_view rest;
};

/// tqdm's, Keras', rich's and Ultralytics'. The line has no escapes.
std::optional<ProgressBar> parseProgressBar(std::string_view line);

} // namespace pitwall
