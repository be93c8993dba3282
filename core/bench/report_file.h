#pragma once

#include "core/bench/bench_report.h"

namespace pitwall {

/// One of our reports, or a result of Ray's scheduling benchmark.
Result<BenchReport> parseReport(std::string_view bytes);
/// The same from a file, which an error names.
Result<BenchReport> readReport(const std::string& path);
/// Whole or not at all.
Status writeReport(const std::string& path, const BenchReport& report);

} // namespace pitwall
