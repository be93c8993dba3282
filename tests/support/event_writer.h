#pragma once

#include "core/base/protobuf.h"
#include "core/training/event_file.h"

namespace pitwall::test {

std::string bytesOf(auto number) {
    return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// With its length and checksums.
inline std::string eventRecord(const std::string& event) {
    const std::string length = bytesOf(std::uint64_t{event.size()});
    return length + bytesOf(maskedCrc32c(length)) + event + bytesOf(maskedCrc32c(event));
}

/// As PyTorch writes one.
inline std::string scalarRecord(const std::string& tag, std::int64_t step, float value, double time = 1.8e9) {
    const auto key = [](std::uint64_t field, Wire wire) { return static_cast<char>(protobufKey(field, wire)); };
    std::string event = key(1, Wire::Fixed64) + bytesOf(time) + key(2, Wire::Varint);
    appendVarint(event, static_cast<std::uint64_t>(step));
    const std::string scalar = protobufField(1, tag) + key(2, Wire::Fixed32) + bytesOf(value);
    return eventRecord(event + protobufField(5, protobufField(1, scalar)));
}

} // namespace pitwall::test
