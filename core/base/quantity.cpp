#include "core/base/quantity.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace pitwall {
namespace {

// Integers keep the rounding exact: in floating point, 0.07 CPUs would round up to 71 thousandths.
using Wide = __int128_t;
constexpr Wide largest = std::numeric_limits<std::int64_t>::max();
constexpr std::size_t maxDigits = 19;
constexpr std::string_view prefixes = "kmgtpe";

struct Scale {
    std::int64_t powerOfTen = 0;
    int powerOfTwo = 0;
};

struct Quantity {
    Wide digits = 0;
    Scale scale;
    std::string number;
    std::string suffix;

    /// The value times ten to the `extraPower`, rounded up and capped at 2^63 - 1.
    std::int64_t roundedUp(int extraPower) const {
        Wide value = digits << scale.powerOfTwo;
        for (auto power = scale.powerOfTen + extraPower; power > 0 && value <= largest; --power)
            value *= 10;
        for (auto power = scale.powerOfTen + extraPower; power < 0; ++power)
            value = (value + 9) / 10;
        return static_cast<std::int64_t>(std::min(value, largest));
    }
};

std::optional<Scale> scaleOf(std::string_view suffix) {
    if (const auto fraction = std::string_view("mun").find(suffix); suffix.size() == 1 && fraction != std::string::npos)
        return Scale{.powerOfTen = -3 * static_cast<std::int64_t>(fraction + 1)};

    const std::string lower = lowercased(suffix);
    if (lower.empty() || lower == "b")
        return Scale{};
    if (lower.front() == 'e') {
        const auto exponent = parseInteger(lower.substr(lower.starts_with("e+") ? 2 : 1));
        if (exponent)
            return Scale{.powerOfTen = std::clamp<std::int64_t>(*exponent, -100, 100)};
    }
    const auto prefix = prefixes.find(lower.front());
    const std::string rest = lower.substr(1);
    if (prefix == std::string::npos || suffix == "e")
        return std::nullopt;
    const int step = static_cast<int>(prefix) + 1;
    if (rest.empty() || rest == "b")
        return Scale{.powerOfTen = std::int64_t{3} * step};
    if (rest == "i" || rest == "ib")
        return Scale{.powerOfTwo = 10 * step};
    return std::nullopt;
}

Result<Quantity> parseQuantity(std::string_view text, std::string_view expected) {
    const std::string shown = abbreviated(text, 40);
    text = trimmed(text);
    if (text.starts_with('-'))
        return badInput(fmt::format("'{}' is negative", shown));
    if (const auto comma = text.find(','); comma != std::string::npos && text.size() < 40) {
        return badInput(fmt::format("'{0}' could be {1}.{2} or {1}{2}; write one of those", shown,
                                    printable(text.substr(0, comma)), printable(text.substr(comma + 1))));
    }
    if (text.starts_with('+'))
        text.remove_prefix(1);

    Quantity quantity;
    quantity.number = text.substr(0, text.find_first_not_of("0123456789."));
    quantity.suffix = trimmed(text.substr(quantity.number.size()));
    const auto parts = split(quantity.number, '.');
    const std::string digits = join(parts, "");
    const auto scale = scaleOf(quantity.suffix);
    if (!scale || digits.empty() || parts.size() > 2)
        return badInput(fmt::format("'{}' is not {}", shown, expected));
    if (digits.size() > maxDigits)
        return badInput(fmt::format("'{}' has more than {} digits", shown, maxDigits));

    for (const char digit : digits)
        quantity.digits = quantity.digits * 10 + (digit - '0');
    quantity.scale = *scale;
    quantity.scale.powerOfTen -= static_cast<std::int64_t>(digits.size() - parts.front().size());
    return quantity;
}

struct DisplayUnit {
    Bytes size;
    std::string_view name;
};

DisplayUnit unitFor(Bytes bytes) {
    DisplayUnit unit{1, "B"};
    for (const std::string_view name : {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}) {
        if (bytes / unit.size < 1024)
            break;
        unit = {unit.size * 1024, name};
    }
    return unit;
}

std::string amountIn(Bytes bytes, const DisplayUnit& unit) {
    const double amount = static_cast<double>(bytes) / static_cast<double>(unit.size);
    return fmt::format("{:g}", amount < 10 ? std::round(amount * 10) / 10 : std::round(amount));
}

} // namespace

Result<Bytes> parseBytes(std::string_view text) {
    const auto quantity = parseQuantity(text, "a size; write it like 512Mi, 16G or 1.5 GiB");
    if (!quantity)
        return quantity.error();
    if (quantity->suffix == "m" || quantity->suffix == "u" || quantity->suffix == "n") {
        return badInput(fmt::format("'{0}{1}' would be a fraction of {0} bytes; did you mean {0}M or {0}Mi?",
                                    quantity->number, quantity->suffix));
    }
    return quantity->roundedUp(0);
}

Result<double> parseCpus(std::string_view text) {
    const auto quantity = parseQuantity(text, "a number of CPUs; write it like 4, 0.5 or 500m");
    if (!quantity)
        return quantity.error();
    return static_cast<double>(quantity->roundedUp(3)) / 1000;
}

std::string formatBytes(Bytes bytes) {
    const DisplayUnit unit = unitFor(bytes);
    return fmt::format("{} {}", amountIn(bytes, unit), unit.name);
}

std::string formatShare(Bytes part, Bytes whole) {
    return fmt::format("{} of {}", amountIn(part, unitFor(whole)), formatBytes(whole));
}

std::string bytesText(Bytes bytes) {
    std::string shortest = std::to_string(bytes);
    for (const Bytes base : {1024, 1000}) {
        Bytes amount = bytes;
        for (const char prefix : std::string_view("KMGTP")) {
            if (amount == 0 || amount % base != 0)
                break;
            amount /= base;
            const std::string text = fmt::format("{}{}{}", amount, prefix, base == 1024 ? "i" : "");
            if (text.size() < shortest.size())
                shortest = text;
        }
    }
    return shortest;
}

std::string formatCpus(double cpus) {
    return fmt::format("{:g} CPU{}", cpus, cpus == 1 ? "" : "s");
}

} // namespace pitwall
