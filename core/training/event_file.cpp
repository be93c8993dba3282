#include "core/training/event_file.h"

#include "core/base/protobuf.h"
#include "core/system/file.h"

#include <array>
#include <bit>
#include <cmath>

namespace pitwall {
namespace {

constexpr Bytes headerBytes = 12;
constexpr Bytes checksumBytes = 4;
/// A larger record is an image or a graph, and is passed over unread.
constexpr Bytes blockBytes = mebibyte;
constexpr std::size_t mostOtherTags = 10'000;

/// Table N gives a byte's effect N bytes later, so that eight bytes go in one step.
constexpr auto crcTables = [] {
    std::array<std::array<std::uint32_t, 256>, 8> tables{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
        std::uint32_t crc = byte;
        for (auto& table : tables) {
            for (int bit = 0; bit < 8; ++bit)
                crc = crc >> 1 ^ ((crc & 1) != 0 ? 0x82F63B78 : 0);
            table[byte] = crc;
        }
    }
    return tables;
}();

double fromHalf(std::uint32_t bits) {
    const int exponent = static_cast<int>(bits >> 10 & 31);
    const double fraction = bits & 1023;
    const double size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                        : exponent == 0 ? std::ldexp(fraction, -24)
                                        : std::ldexp(1024 + fraction, exponent - 25);
    return (bits & 0x8000) != 0 ? -size : size;
}

bool hasOneElement(std::string_view shape) {
    for (ProtobufReader dimensions(shape); dimensions.next(2, Wire::Sized);) {
        if (ProtobufReader size(dimensions.bytes()); !size.next(1, Wire::Varint) || size.integer() != 1)
            return false;
    }
    return true;
}

std::optional<double> scalarIn(std::string_view message) {
    enum Type { Float = 1, Double = 2, Int32 = 3, Int64 = 9, Bfloat16 = 14, Half = 19 };
    std::int64_t type = 0;
    std::string_view bytes;
    std::optional<std::int64_t> whole;
    for (ProtobufReader tensor(message); tensor.next();) {
        const auto holds = [&](auto... fields) { return (tensor.is(fields, Wire::Sized) || ...); };
        if (tensor.is(1, Wire::Varint))
            type = tensor.integer();
        else if (holds(2U) && !hasOneElement(tensor.bytes()))
            return std::nullopt;
        else if (holds(4U, 5U, 6U))
            bytes = tensor.bytes();
        else if (std::string_view packed = tensor.bytes(); holds(7U, 10U, 13U) && !packed.empty())
            whole = static_cast<std::int64_t>(takeVarint(packed));
    }
    if (bytes.empty() && !whole)
        return std::nullopt;
    const std::uint32_t shortBits = static_cast<std::uint16_t>(whole.value_or(numberAt<std::uint16_t>(bytes)));
    switch (type) {
    case Float:
        return numberAt<float>(bytes);
    case Double:
        return numberAt<double>(bytes);
    case Int32:
        return static_cast<double>(whole.value_or(numberAt<std::int32_t>(bytes)));
    case Int64:
        return static_cast<double>(whole.value_or(numberAt<std::int64_t>(bytes)));
    case Bfloat16:
        return std::bit_cast<float>(shortBits << 16);
    case Half:
        return fromHalf(shortBits);
    default:
        return std::nullopt;
    }
}

bool isOfAnotherPlugin(std::string_view metadata) {
    const std::string_view plugin = protobufAt(protobufAt(metadata, 1), 1);
    return !plugin.empty() && plugin != "scalars";
}

} // namespace

std::uint32_t maskedCrc32c(std::string_view bytes) {
    std::uint32_t crc = 0xFFFFFFFF;
    for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
        const std::uint64_t word = numberAt<std::uint64_t>(bytes.substr(0, 8)) ^ std::exchange(crc, 0);
        for (std::size_t byte = 0; byte < 8; ++byte)
            crc ^= crcTables[7 - byte][word >> (8 * byte) & 255];
    }
    for (const char byte : bytes)
        crc = crc >> 8 ^ crcTables[0][(crc ^ static_cast<unsigned char>(byte)) & 255];
    return std::rotr(~crc, 15) + 0xA282EAD8;
}

bool EventFile::read(int descriptor, Bytes budget, const Sink& sink) {
    const Bytes size = fileSize(descriptor);
    std::string block;
    std::string_view rest;
    const auto has = [&](Bytes wanted) {
        if (std::ssize(rest) < wanted) {
            budget -= blockBytes;
            rest = block = readAt(descriptor, m_offset, std::min(blockBytes, size - m_offset));
        }
        return std::ssize(rest) >= wanted;
    };
    while (!m_isDamaged && size - m_offset >= headerBytes && has(headerBytes)) {
        m_isDamaged = maskedCrc32c(rest.substr(0, 8)) != numberAt<std::uint32_t>(rest.substr(8));
        const auto length = numberAt<std::uint64_t>(rest);
        // A short tail is a write in progress.
        if (m_isDamaged || length > static_cast<std::uint64_t>(size) ||
            static_cast<Bytes>(length) + headerBytes + checksumBytes > size - m_offset)
            return false;
        const Bytes whole = static_cast<Bytes>(length) + headerBytes + checksumBytes;
        if (whole <= blockBytes) {
            if (!has(whole))
                return false;
            const std::string_view event = rest.substr(headerBytes, length);
            m_isDamaged = maskedCrc32c(event) != numberAt<std::uint32_t>(rest.substr(headerBytes + length));
            if (!m_isDamaged)
                takeEvent(event, sink);
        }
        if (m_isDamaged)
            return false;
        m_offset += whole;
        rest.remove_prefix(std::min(static_cast<std::size_t>(whole), rest.size()));
        if (budget < 0)
            return m_offset < size;
    }
    return false;
}

void EventFile::takeEvent(std::string_view event, const Sink& sink) try {
    constexpr double latestTime = 1e11;
    MetricPoint point;
    std::string_view summary;
    for (ProtobufReader message(event); message.next();) {
        if (message.is(1, Wire::Fixed64)) {
            const auto seconds = numberAt<double>(message.bytes());
            point.time = seconds > 0 && seconds < latestTime ? std::llround(seconds * 1000) : 0;
        } else if (message.is(2, Wire::Varint)) {
            point.step = std::clamp<std::int64_t>(message.integer(), INT64_MIN / 4, INT64_MAX / 4);
        } else if (message.is(5, Wire::Sized)) {
            summary = message.bytes();
        }
    }
    for (ProtobufReader values(summary); values.next(1, Wire::Sized);)
        takeValue(values.bytes(), point, sink);
} catch (const MalformedProtobuf&) {
    m_isDamaged = true;
}

void EventFile::takeValue(std::string_view value, MetricPoint point, const Sink& sink) {
    std::string_view tag;
    std::optional<double> scalar;
    bool isForeignTag = false;
    for (ProtobufReader message(value); message.next();) {
        if (message.is(1, Wire::Sized))
            tag = message.bytes();
        else if (message.is(2, Wire::Fixed32))
            scalar = numberAt<float>(message.bytes());
        else if (message.is(8, Wire::Sized))
            scalar = scalarIn(message.bytes());
        else if (message.is(9, Wire::Sized))
            isForeignTag = isOfAnotherPlugin(message.bytes());
    }
    if (!scalar || tag.empty() || tag.size() > maxMetricNameBytes)
        return;
    if (isForeignTag && m_otherPluginsTags.size() < mostOtherTags)
        m_otherPluginsTags.emplace(tag);
    point.value = *scalar;
    if (!isForeignTag && !m_otherPluginsTags.contains(tag))
        sink(tag, point);
}

} // namespace pitwall
