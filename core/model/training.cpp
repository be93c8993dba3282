#include "core/model/training.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pitwall {

std::string MetricValue::text() const {
    if (std::isnan(number))
        return "nan";
    const double size = std::abs(number);
    return size >= 1000 && size < 1e9 ? fmt::format("{:.0f}", number) : fmt::format("{:.4g}", number);
}

std::string MetricValue::exactText() const {
    return std::isnan(number) ? "nan" : fmt::to_string(number);
}

std::optional<double> TrainingProgress::fraction() const {
    return total > 0 ? std::optional(std::clamp(static_cast<double>(step) / static_cast<double>(*total), 0.0, 1.0))
                     : std::nullopt;
}

std::optional<Duration> TrainingProgress::timeLeft() const {
    return total >= step && stepsPerSecond > 0
               ? std::optional(fromSeconds(static_cast<double>(*total - step) / *stepsPerSecond))
               : std::nullopt;
}

std::string TrainingProgress::text() const {
    return total ? withThousands(step) + " of " + withThousands(*total) : "step " + withThousands(step);
}

std::string Divergence::text() const {
    return fmt::format("{} became {} at step {}", printable(metric), value.text(), withThousands(step));
}

std::string Divergence::asCause() const {
    return "Stopped early: " + text() + '.';
}

std::string withThousands(std::int64_t number) {
    std::string digits = std::to_string(number);
    for (auto place = std::ssize(digits) - 3; place > (number < 0 ? 1 : 0); place -= 3)
        digits.insert(static_cast<std::size_t>(place), ",");
    return digits;
}

} // namespace pitwall
