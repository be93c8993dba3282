#pragma once

#include "core/bench/bench_context.h"

class QWidget;

namespace pitwall {

// Each asks for a benchmark's options, checks them, and hands over the work.

class LaunchDialog;
class Session;

using Benchmark = std::function<BenchReport(const BenchContext&)>;
using BenchmarkReceiver = std::function<void(Benchmark)>;

LaunchDialog* askForJobBenchmark(Session& session, QWidget* parent, const BenchmarkReceiver& receiver);
void askForSchedulerBenchmark(Session& session, QWidget* parent, const BenchmarkReceiver& receiver);
void askForDeviceBenchmark(Session& session, QWidget* parent, const BenchmarkReceiver& receiver);

} // namespace pitwall
