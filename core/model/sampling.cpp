#include "core/model/sampling.h"

#include "core/base/field_reader.h"

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>

namespace pitwall {
namespace {

constexpr std::uint64_t largestGrid = std::uint64_t{1} << 60;

struct ValueRange {
    std::optional<double> low;
    std::optional<double> high;
    bool isLogarithmic = false;
};

std::optional<ValueRange> rangeIn(std::string_view text) {
    const std::size_t mark = text.find_first_of(":(");
    const std::string_view kind = mark == std::string_view::npos ? "" : text.substr(0, mark);
    if (!isAmong(kind, {"", "lin", "linear", "uniform", "log", "loguniform"}) || mark == 0)
        return std::nullopt;
    const bool isCall = !kind.empty() && text[mark] == '(' && text.ends_with(')');
    const std::string_view ends = isCall ? text.substr(mark + 1, text.size() - mark - 2) : text.substr(mark + 1);
    const std::string_view between = isCall ? "," : "..";
    const std::size_t middle = ends.find(between);
    if (middle == std::string_view::npos)
        return std::nullopt;
    const ValueRange range{parseFinite(trimmed(ends.substr(0, middle))),
                           parseFinite(trimmed(ends.substr(middle + between.size()))), kind.starts_with("log")};
    return kind.empty() && !(range.low && range.high) ? std::nullopt : std::optional(range);
}

/// SplitMix64's step.
std::uint64_t mixed(std::uint64_t bits) {
    bits += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

/// No more than just past `largestGrid`.
std::uint64_t gridSize(const JobSpec& spec) {
    __uint128_t size = std::max<std::size_t>(1, spec.lines.size());
    for (const Parameter& parameter : spec.parameters)
        size = std::min<__uint128_t>(size * parameter.values.size(), largestGrid + 1);
    return static_cast<std::uint64_t>(size);
}

} // namespace

bool isValueRange(std::string_view value) {
    return rangeIn(value).has_value();
}

void validateSampling(const JobSpec& spec) {
    requireRange(spec.sample, "sample", 0, maxJobsPerSweep);
    requireRange(spec.seed, "seed", 0, INT_MAX);
    if (spec.sample == 0)
        return;
    if (spec.parameters.empty() && spec.lines.empty())
        refuseField("sample", "there is nothing to draw from; add a sweep, such as lr=log:1e-5..1e-2");
    if (gridSize(spec) > largestGrid)
        refuseField("sweep", "the grid has more than 2^60 points to draw from");
    for (const auto& [name, values] : spec.parameters) {
        for (const std::string& value : values) {
            const auto range = rangeIn(value);
            const char* problem = !range                        ? nullptr
                                  : !range->low || !range->high ? "needs a number at each end"
                                  : range->low > range->high    ? "runs backwards"
                                  : range->isLogarithmic && range->low <= 0
                                      ? "is logarithmic, so it must begin above zero"
                                      : nullptr;
            if (problem)
                refuseField("sweep",
                            fmt::format("{}: '{}' {}", abbreviated(name, 40), abbreviated(value, 60), problem));
        }
    }
}

std::int64_t sampleSize(const JobSpec& spec) {
    const std::uint64_t grid = gridSize(spec);
    const bool hasEnough = grid >= static_cast<std::uint64_t>(spec.sample) ||
                           (grid > 0 && std::ranges::any_of(spec.parameters, [](const Parameter& parameter) {
                                return isValueRange(parameter.values.front()) || isValueRange(parameter.values.back());
                            }));
    return hasEnough ? spec.sample : static_cast<std::int64_t>(grid);
}

std::uint64_t sampledPlace(const JobSpec& spec, std::int64_t position) {
    // A Feistel network shuffles a power of four, and is applied again until the result is within the grid.
    const std::uint64_t size = std::max<std::uint64_t>(gridSize(spec), 1);
    const auto half = std::max<std::uint64_t>(2, (static_cast<std::uint64_t>(std::bit_width(size - 1)) + 1) / 2);
    const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
    const std::uint64_t key =
        mixed(mixed(static_cast<std::uint64_t>(spec.seed)) + static_cast<std::uint64_t>(position) / size);
    std::uint64_t place = static_cast<std::uint64_t>(position) % size;
    do {
        for (std::uint64_t round = 0; round < 8; ++round)
            place = (place & mask) << half | ((place >> half ^ mixed(mixed(key + round) ^ (place & mask))) & mask);
    } while (place >= size);
    return place;
}

std::string drawnValue(const JobSpec& spec, std::int64_t position, const std::string& name, const std::string& value) {
    const auto range = rangeIn(value);
    if (!range || !range->low || !range->high)
        return value;
    const std::uint64_t bits = mixed(mixed(stableHash(name) ^ mixed(static_cast<std::uint64_t>(spec.seed))) +
                                     static_cast<std::uint64_t>(position));
    const double share = std::ldexp(static_cast<double>(bits >> 11), -53);
    const double low = *range->low;
    const double high = *range->high;
    const double drawn =
        range->isLogarithmic ? std::exp(std::lerp(std::log(low), std::log(high), share)) : std::lerp(low, high, share);
    // Four digits, and more for a range as narrow as 0.999..0.9999.
    const double narrowness = high > low ? std::max(std::abs(low), std::abs(high)) / (high - low) : 1;
    const int digits = std::clamp(4 + static_cast<int>(std::log10(std::max(narrowness, 1.0))), 4, 17);
    return fmt::format("{}", std::clamp(parseFinite(fmt::format("{:.{}g}", drawn, digits)).value_or(drawn), low, high));
}

} // namespace pitwall
