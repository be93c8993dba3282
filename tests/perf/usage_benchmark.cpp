// The ledger at a million attempts, the clusters' history at ten thousand GPUs, and the sampler.

#include "core/store/reading_store.h"
#include "core/store/usage_store.h"
#include "core/system/identity.h"
#include "core/system/spawn.h"
#include "core/targets/cluster/sampler.h"
#include "tests/perf/measure.h"

#include <sys/resource.h>

#include <filesystem>

using namespace pitwall;
using namespace pitwall::test;
using namespace std::chrono_literals;

namespace {

/// Over a year, by 200 users under 5,000 names, each with an hour of readings.
void fillLedger(const std::string& path, std::int64_t attempts, TimePoint now) {
    UsageStore store(path);
    std::vector<UsageEntry> entries;
    UsageReadings readings;
    for (std::int64_t job = 1; job <= attempts; ++job) {
        const TimePoint from = now - Duration(std::chrono::days(365)) * job / attempts - 1h;
        entries.push_back({job, from, from + 50min, 4, "uni", fmt::format("user{}", job % 200),
                           fmt::format("lab{}", job % 20), fmt::format("train{}", job % 5000)});
        readings[{job, 0}] = {from, from + 50min, 12'000, 900, 3e6};
        if (job % 50'000 == 0)
            store.add(std::exchange(entries, {}), std::exchange(readings, {}));
    }
}

void measureLedger(const std::string& folder) {
    const TimePoint now = wallClock();
    fillLedger(folder + "/large.db", 1'000'000, now);
    fillLedger(folder + "/small.db", 100'000, now);
    UsageStore large(folder + "/large.db");
    UsageStore small(folder + "/small.db");
    for (const UsageBy grouping : {UsageBy::User, UsageBy::Name}) {
        const auto timeOf = [&](UsageStore& store) {
            return [&store, query = UsageQuery{now - std::chrono::days(400), now, grouping}] {
                return millisecondsOf([&] { store.report(query); });
            };
        };
        compare(fmt::format("Usage by {} of 1,000,000 attempts, beside 100,000", nameOf(grouping)), "ms", timeOf(large),
                timeOf(small), "under 1,000 ms");
    }
    report("The ledger on disk", static_cast<double>(std::filesystem::file_size(folder + "/large.db")) / 1e6, "MB",
           "none");
}

/// A hundredth of the cards under a hundredth of the limit, for longer than anything is kept.
void measureHistory(const std::string& folder) {
    const std::string path = folder + "/readings.db";
    ReadingStore store(path, ReadingStore::usualSizeLimit / 100);
    const TimePoint now = wallClock();
    std::vector<CardSample> samples;
    for (int card = 0; card < 100; ++card)
        samples.push_back({fmt::format("uni/n/gpu{}", card), {}, 15s, 80, 4e10, 8e10, 60, 400});
    for (TimePoint time = now - std::chrono::days(32); time < now; time += 15s) {
        for (CardSample& sample : samples)
            sample.time = time;
        store.add(samples);
        if ((now - time) % 15min == 0s)
            store.save("uni", "{}", time);
    }
    const Series series = store.readSeries({{samples.front().device}}, now - std::chrono::days(32), now, 1h).front();
    report("The history of 10,000 GPUs on disk, from that of 100",
           static_cast<double>(std::filesystem::file_size(path)) / 1e4, "MB", "1,000 MB");
    report("How far back it reaches", static_cast<double>(std::ranges::count(series.mean, 80)) / 24, "days", "30 days");
}

double childMilliseconds() {
    rusage used{};
    getrusage(RUSAGE_CHILDREN, &used);
    return static_cast<double>(used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000 +
           static_cast<double>(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1000;
}

/// With no pause between rounds, and a program that does nothing in place of nvidia-smi.
void measureSampler(const std::string& folder) {
    constexpr int rounds = 500;
    std::filesystem::create_symlink("/bin/true", folder + "/nvidia-smi");
    const double before = childMilliseconds();
    const ProgramOutput said = runToEnd({"/bin/sh",
                                         {"sh", "-c", fmt::format("set -- 0 $$ {}\n{}", rounds, samplerScript())},
                                         {"PATH=" + folder + ":/usr/bin:/bin"}},
                                        5min)
                                   .orThrow();
    if (std::ranges::count(said.text, '\n') != rounds)
        throw ErrorException(failure("the sampler did not run: " + said.text));
    report("The sampler, at a round every 15 s", (childMilliseconds() - before) / rounds / 150, "% of a core", "0.1 %");
}

} // namespace

int main() {
    const std::string folder = std::filesystem::temp_directory_path() / ("pitwall-" + randomToken());
    std::filesystem::create_directory(folder);
    const Status done =
        tryCall([&] { return measureSampler(folder), measureLedger(folder), measureHistory(folder), Done{}; });
    std::filesystem::remove_all(folder);
    if (!done)
        fmt::print(stderr, "{}\n", done.error().message);
    return done ? 0 : 1;
}
