#pragma once

#include "core/training/event_file.h"

#include <protozero/pbf_writer.hpp>

namespace pitwall::test {

/// With its length and checksums.
inline std::string eventRecord(const std::string& event) {
    const auto bytesOf = [](auto number) { return std::string(reinterpret_cast<const char*>(&number), sizeof number); };
    const std::string length = bytesOf(std::uint64_t{event.size()});
    return length + bytesOf(maskedCrc32c(length)) + event + bytesOf(maskedCrc32c(event));
}

/// As PyTorch writes one.
inline std::string scalarRecord(const std::string& tag, std::int64_t step, float value, double time = 1.8e9) {
    std::string bytes;
    {
        protozero::pbf_writer event(bytes);
        event.add_double(1, time);
        event.add_int64(2, step);
        protozero::pbf_writer summary(event, 5);
        protozero::pbf_writer scalar(summary, 1);
        scalar.add_string(1, tag);
        scalar.add_float(2, value);
    }
    return eventRecord(bytes);
}

} // namespace pitwall::test
