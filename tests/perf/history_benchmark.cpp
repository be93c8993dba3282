// Measures what watching costs: the CPU time of sampling, the memory and disk of a long recording, and drawing it.

#include "core/process/process_table.h"
#include "core/protocol/submission_messages.h"
#include "core/store/history_store.h"
#include "tests/perf/measure.h"
#include "tests/support/scratch_engine.h"
#include "ui/charts/time_chart.h"
#include "ui/kit/theme.h"

#include <QApplication>
#include <QChartView>
#include <QDir>
#include <QFileInfo>
#include <QLineSeries>
#include <QPen>
#include <QTemporaryDir>
#include <thread>

using namespace pitwall;
using namespace pitwall::test;
using namespace std::chrono_literals;

namespace {

constexpr int gpuCount = 8;
constexpr TimePoint start{std::chrono::days(20'000)};
constexpr QSize chartSize(1200, 400);

double cpuSecondsOf(int pid) {
    return std::stod(readFile(fmt::format("/proc/{}/schedstat", pid)).orThrow()) / 1e9;
}

void measureSampling() {
    setenv("LD_LIBRARY_PATH", siblingProgram("../tests/driver-instant").c_str(), 1);
    ScratchEngine engine;
    const JobSpec job{.command = {"sleep", "600"}, .directory = "/", .resources = {.gpus = 1}};
    engine.client.call(SubmitRequest{randomToken(), std::vector(gpuCount, job), ownSubmitter()}).orThrow();
    std::this_thread::sleep_for(2s);
    if (engine.client.call(MachineRequest{}).orThrow().queue.active != gpuCount)
        throw ErrorException(failure("the jobs did not start"));

    const int pid = engine.client.call(StatusRequest{}).orThrow().pid.value();
    const int helper = descendantsOf(pid, readAllProcesses()).at(0).pid;
    const double before = cpuSecondsOf(pid) + cpuSecondsOf(helper);
    const double elapsed = millisecondsOf([] { std::this_thread::sleep_for(1min); }) / 1000;
    fmt::print("{:56} {:8.3f} % of a core  (target: 0.5 %)\n", "Sampling and storing 8 GPUs and 8 jobs, for a minute",
               100 * (cpuSecondsOf(pid) + cpuSecondsOf(helper) - before) / elapsed);
}

/// A training run's wavering load, with a dip of one second each hour.
double loadAt(int gpu, std::int64_t second) {
    const auto noise = static_cast<double>((second * 2654435761 + gpu * 40503) >> 7 & 7);
    return (second + gpu * 400) % 3600 == 0 ? 0 : 50 + 5 * gpu + noise;
}

void record(HistoryStore& store, Duration from, Duration to) {
    for (Duration time = from; time < to; time += 1s) {
        Measurements measurements;
        std::vector<Span> spans;
        for (const Metric metric : processMetrics)
            measurements.push_back({{std::string(hostSubject), metric}, 50});
        for (int gpu = 0; gpu < gpuCount; ++gpu) {
            const JobId job{time / 1h * gpuCount + gpu + 1};
            for (const Metric metric : deviceMetrics)
                measurements.push_back({{std::to_string(gpu), metric}, loadAt(gpu, time / 1s)});
            for (const Metric metric : processMetrics)
                measurements.push_back({{subjectOf(job), metric}, 50});
            spans.push_back({.subject = std::to_string(gpu), .health = Health::Healthy});
            if (time % 1h == 0h)
                store.addSpan({std::to_string(gpu), SpanKind::Job, start + time, start + time + 1h, "run", {}, job});
        }
        store.record(start + time, measurements, std::move(spans));
    }
    if (store.problem())
        throw ErrorException(failure(*store.problem()));
}

double megabytesResident() {
    return static_cast<double>(kibibyteField(readFile("/proc/self/status").orThrow(), "RssAnon").value()) / 1e6;
}

double megabytesIn(const QTemporaryDir& folder) {
    double total = 0;
    for (const QFileInfo& file : QDir(folder.path()).entryInfoList(QDir::Files))
        total += static_cast<double>(file.size()) / 1e6;
    return total;
}

void measureDrawing(HistoryStore& store, Duration end) {
    std::vector<SeriesKey> keys;
    std::vector<TimeChart::Line> lines;
    std::vector<std::pair<QLineSeries*, QList<QPointF>>> raw;
    QChartView plain;
    for (int gpu = 0; gpu < gpuCount; ++gpu) {
        keys.push_back({std::to_string(gpu), Metric::Utilization});
        lines.push_back({std::to_string(gpu), colors().jobs[gpu]});
        auto& [series, points] = raw.emplace_back(new QLineSeries, QList<QPointF>());
        for (std::int64_t second = (end - 24h) / 1s; second < end / 1s; ++second)
            points.append({static_cast<double>(second), loadAt(gpu, second)});
        series->replace(points);
        plain.chart()->addSeries(series);
        // The fastest pen, as our own chart has.
        series->setPen(QPen(lines.back().color, 0));
    }
    plain.chart()->createDefaultAxes();
    TimeChart chart;
    for (QWidget* widget : std::initializer_list<QWidget*>{&plain, &chart}) {
        widget->resize(chartSize);
        widget->show();
    }
    QApplication::processEvents();

    const auto ours = [&] {
        const Timeline timeline = store.readSeries(keys, start + end - 24h, start + end, chartSize.width());
        chart.setRange(timeline.from, timeline.to);
        chart.plot(timeline, Metric::Utilization, lines);
        chart.grab();
    };
    const auto theirs = [&] {
        for (const auto& [series, points] : raw)
            series->replace(points);
        plain.grab();
    };
    compare(
        "Reading and drawing 8 series of 24 h, beside all points", "ms", [&] { return millisecondsOf(ours); },
        [&] { return millisecondsOf(theirs); }, "0.04×");
}

} // namespace

int main(int argc, char** argv) {
    qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    const Theme theme(ThemeChoice::Dark);
    const Status ran = tryCall([] {
        using std::chrono::days;
        measureSampling();
        const QTemporaryDir folder;
        HistoryStore store(folder.filePath("history.db").toStdString());
        record(store, {}, days(1));
        const double afterADay = megabytesResident();
        record(store, days(1), days(7));
        fmt::print("{:56} {:8.2f} against {:7.2f} MB  (target: flat)\n",
                   "Memory after a simulated week, beside after a day", megabytesResident(), afterADay);
        record(store, days(7), days(32));
        fmt::print("{:56} {:8.0f} MB  (target: 300 MB)\n", "On disk after 32 simulated days", megabytesIn(folder));
        measureDrawing(store, days(32));
        return Done{};
    });
    if (!ran)
        fmt::print(stderr, "benchmark: {}\n", ran.error().message);
    return ran ? 0 : 1;
}
