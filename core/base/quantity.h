#pragma once

#include "core/base/result.h"

#include <cstdint>

namespace pitwall {

using Bytes = std::int64_t;

inline constexpr Bytes kibibyte = 1024;
inline constexpr Bytes mebibyte = 1024 * kibibyte;
inline constexpr Bytes gibibyte = 1024 * mebibyte;

/// Kubernetes' quantity grammar, plus "2GB", "2 GiB" and "16g". Rounds up to whole bytes.
Result<Bytes> parseBytes(std::string_view text);
/// A number of CPUs in the same grammar: "2", "0.5", "500m". Rounds up to thousandths.
Result<double> parseCpus(std::string_view text);

/// Rounded for people: "642 MiB", "7.5 GiB".
std::string formatBytes(Bytes bytes);
/// "71 of 80 GiB".
std::string formatShare(Bytes part, Bytes whole);
/// Exact, in a form that `parseBytes` reads: "16Gi", "2G".
std::string bytesText(Bytes bytes);
/// "1 CPU", "0.5 CPUs".
std::string formatCpus(double cpus);

} // namespace pitwall
