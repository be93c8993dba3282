#pragma once

#include "core/bench/bench_report.h"

namespace pitwall::cli {

void printReport(const BenchReport& report, bool json);

} // namespace pitwall::cli
