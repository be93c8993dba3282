#pragma once

// Protobuf's wire format. Its own library is far larger than the engine, and conda-forge has none of the small ones.

#include <bit>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace pitwall {

struct MalformedProtobuf : std::runtime_error {
    MalformedProtobuf() : std::runtime_error("malformed protobuf") {}
};

inline void appendVarint(std::string& bytes, std::uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        bytes += static_cast<char>(number | 0x80);
    bytes += static_cast<char>(number);
}

/// Throws MalformedProtobuf.
inline std::uint64_t takeVarint(std::string_view& bytes) {
    std::uint64_t number = 0;
    for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
        const auto byte = static_cast<std::uint8_t>(bytes.front());
        bytes.remove_prefix(1);
        number |= std::uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80)
            return number;
    }
    throw MalformedProtobuf();
}

/// Keeps a number that is near zero short as a varint, on either side.
constexpr std::uint64_t zigzag(std::int64_t number) {
    return static_cast<std::uint64_t>(number) << 1 ^ static_cast<std::uint64_t>(number >> 63);
}

constexpr std::int64_t unzigzag(std::uint64_t code) {
    return static_cast<std::int64_t>(code >> 1 ^ (0 - (code & 1)));
}

enum class Wire { Varint = 0, Fixed64 = 1, Sized = 2, Fixed32 = 5 };

constexpr std::uint64_t protobufKey(std::uint64_t field, Wire wire) {
    return field << 3 | static_cast<std::uint64_t>(wire);
}

/// A field that holds text or another message.
inline std::string protobufField(std::uint64_t field, std::string_view content) {
    std::string bytes;
    appendVarint(bytes, protobufKey(field, Wire::Sized));
    appendVarint(bytes, content.size());
    return bytes.append(content);
}

/// Steps through a message's fields. Throws MalformedProtobuf.
class ProtobufReader {
public:
    explicit ProtobufReader(std::string_view message) : m_rest(message) {}

    bool next() {
        if (m_rest.empty())
            return false;
        m_key = takeVarint(m_rest);
        if (const std::uint64_t wire = m_key & 7; wire == protobufKey(0, Wire::Varint))
            m_number = takeVarint(m_rest);
        else if (wire == protobufKey(0, Wire::Sized))
            take(takeVarint(m_rest));
        else if (wire == protobufKey(0, Wire::Fixed64) || wire == protobufKey(0, Wire::Fixed32))
            take(wire == protobufKey(0, Wire::Fixed64) ? 8 : 4);
        else
            throw MalformedProtobuf();
        return true;
    }

    /// Passes over all other fields.
    bool next(std::uint64_t field, Wire wire) {
        while (next()) {
            if (is(field, wire))
                return true;
        }
        return false;
    }

    bool is(std::uint64_t field, Wire wire) const { return m_key == protobufKey(field, wire); }
    std::int64_t integer() const { return static_cast<std::int64_t>(m_number); }
    /// Of a field that is no varint.
    std::string_view bytes() const { return m_bytes; }

private:
    void take(std::uint64_t size) {
        if (size > m_rest.size())
            throw MalformedProtobuf();
        m_bytes = m_rest.substr(0, size);
        m_rest.remove_prefix(size);
    }

    std::string_view m_rest;
    std::uint64_t m_key = 0;
    std::uint64_t m_number = 0;
    std::string_view m_bytes;
};

/// The first such field's text or message. An absent one is empty, as in protobuf.
inline std::string_view protobufAt(std::string_view message, std::uint64_t field) {
    ProtobufReader reader(message);
    return reader.next(field, Wire::Sized) ? reader.bytes() : std::string_view();
}

/// A number of fixed width, in little-endian order.
template <class Number>
Number numberAt(std::string_view bytes) {
    static_assert(std::endian::native == std::endian::little);
    Number number{};
    bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
}

} // namespace pitwall
