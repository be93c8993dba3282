// Measures what lists and long queues cost the engine. Usage: pitwall-query-benchmark [PART [DIVISOR]]
//
// PART is history, documents, search, turns, submit or all. DIVISOR makes every size smaller, to check that it runs.

#include "core/protocol/submission_messages.h"
#include "core/system/spawn.h"
#include "tests/perf/filled_store.h"
#include "tests/perf/measure.h"

#include <sys/resource.h>
#include <sys/wait.h>

#include <thread>
#include <unistd.h>

using namespace pitwall;
using namespace pitwall::test;

namespace {

StatePaths pathsOf(const ScratchEngine& engine) {
    return StatePaths::from(engine.environment).orThrow();
}

double millisecondsFor(const ScratchEngine& engine, std::vector<std::string> arguments) {
    const std::string program = siblingProgram("pitwall");
    arguments.insert(arguments.begin(), program);
    int status = 0;
    const SpawnOptions request{program, arguments, engine.environment};
    const double total = millisecondsOf([&] { waitpid(spawn(request).orThrow(), &status, 0); });
    if (status != 0)
        throw ErrorException(failure(join(arguments, " ") + " failed"));
    return total;
}

/// Asks for the status over and over while `work` runs. An answer waits for the turn of the loop that is under way,
/// so the slowest is an upper bound of the longest turn.
void reportLongestTurn(std::string_view during, const ScratchEngine& engine, const std::function<void()>& work) {
    Client client(pathsOf(engine));
    client.call(StatusRequest{}).orThrow();
    double longest = 0;
    {
        const std::jthread asking([&](const std::stop_token& stop) {
            while (!stop.stop_requested()) {
                longest = std::max(longest, millisecondsOf([&] { client.call(StatusRequest{}).orThrow(); }));
                std::this_thread::sleep_for(std::chrono::microseconds(500));
            }
        });
        work();
    }
    report(fmt::format("Longest turn: {}", during), longest, "ms", "20 ms");
}

/// One GPU each, of a template whose speed the engine can learn.
SubmitRequest sweepsOfTen(int sweeps, const std::string& seconds) {
    SubmitRequest request{.token = randomToken(), .submitter = ownSubmitter()};
    for (int sweep = 0; sweep < sweeps; ++sweep) {
        request.specs.push_back({.command = {"sleep", seconds},
                                 .directory = "/",
                                 .resources = {.requests = {.memoryBytes = mebibyte + sweep}, .gpus = 1},
                                 .parameters = {{"n", split("0,1,2,3,4,5,6,7,8,9", ',')}},
                                 .templateName = "nap"});
    }
    return request;
}

void measureHistory(int divisor) {
    const int jobs = 100'000 / divisor;
    ScratchEngine engine("gpu:8");
    fillStore(engine, jobs, 1);
    engine.client.call(StatusRequest{}).orThrow();
    const auto show = [&] { return millisecondsFor(engine, {"show", "1"}); };
    for (const std::string flags : {"--unfinished", "--limit 20", "--state lost", "--since 1m"}) {
        compare(
            fmt::format("jobs {} with {} finished, beside show", flags, jobs), "ms",
            [&] { return millisecondsFor(engine, split("jobs " + flags, ' ')); }, show, "3×");
    }
}

void measureDocuments(int divisor) {
    for (const int jobs : {100'000 / divisor, 1'000'000 / divisor}) {
        ScratchEngine engine("gpu:8");
        // A child's peak starts from its parent's, so the store is filled by a process of its own.
        if (const pid_t filler = fork(); filler == 0)
            _exit(tryCall([&] { return fillStore(engine, jobs, 1), Done{}; }) ? 0 : 1);
        else
            waitpid(filler, nullptr, 0);
        for (const std::string command : {"jobs --json", "export -"}) {
            const std::string program = siblingProgram("pitwall");
            rusage usage{};
            const double time = millisecondsOf([&] {
                wait4(spawn({program, split("pitwall " + command, ' '), engine.environment}).orThrow(), nullptr, 0,
                      &usage);
            });
            report(fmt::format("Peak memory of {} with {} jobs, in {:.1f} s", command, jobs, time / 1000),
                   static_cast<double>(usage.ru_maxrss) / 1000, "MB", "30 MB");
        }
    }
}

void measureSearch(int divisor) {
    const int jobs = 1'000'000 / divisor;
    ScratchEngine engine("gpu:8");
    fillStore(engine, jobs, 1000);
    reportLongestTurn(fmt::format("finding nothing in {} jobs", jobs), engine, [&] {
        millisecondsFor(engine, {"jobs", "--match", "nothing"});
    });
    reportLongestTurn("folding them", engine, [&] { millisecondsFor(engine, {"jobs"}); });
    reportLongestTurn("a page of 2,000", engine, [&] { engine.client.call(ListRequest{}).orThrow(); });
}

void measureTurns(int divisor) {
    const int sweeps = 2000 / divisor;
    ScratchEngine engine("gpu:8");
    const auto first = engine.client.call(sweepsOfTen(1, "1")).orThrow().jobs;
    engine.client.call(WaitRequest{selectionOf(first)}).orThrow();
    const auto jobs = engine.client.call(sweepsOfTen(sweeps, "1")).orThrow().jobs;
    const auto fiveTimes = [&](const std::vector<std::string>& arguments) {
        return [&, arguments] {
            for (int round = 0; round < 5; ++round)
                millisecondsFor(engine, arguments);
        };
    };
    const auto threeSeconds = [] { std::this_thread::sleep_for(std::chrono::seconds(3)); };

    fmt::print("With {} sweeps of 10 queued, and 8 jobs ending each second:\n", sweeps);
    reportLongestTurn("nothing else", engine, threeSeconds);
    reportLongestTurn("show", engine, fiveTimes({"show", toString(jobs.back())}));
    reportLongestTurn("jobs", engine, fiveTimes({"jobs"}));
    reportLongestTurn("a window that opens and watches", engine, [&] {
        Client window(pathsOf(engine));
        window.call(WatchRequest{}).orThrow();
        for (ListRequest page;;) {
            const JobList list = window.callConnected(page).value();
            if (list.jobs.empty())
                break;
            page.before = list.jobs.back().id;
        }
        for (const Duration end = steadyClock() + std::chrono::seconds(3); steadyClock() < end;)
            window.nextNotice().value();
    });
}

double submissionBehindAWideJob(int sweeps) {
    ScratchEngine engine("gpu:8");
    for (const int gpus : {1, 8}) {
        const JobSpec spec{.command = {"sleep", "1000"}, .directory = "/", .resources = {.gpus = gpus}};
        engine.client.call(SubmitRequest{randomToken(), {spec}, ownSubmitter()}).orThrow();
    }
    const SubmitRequest request = sweepsOfTen(sweeps, "1000");
    return millisecondsOf([&] { engine.client.call(request).orThrow(); });
}

void measureSubmission(int divisor) {
    const int sweeps = std::max(2000 / divisor, 10);
    compare(
        fmt::format("Submitting {} sweeps of 10, beside {}", sweeps, sweeps / 10), "ms",
        [=] { return submissionBehindAWideJob(sweeps); }, [=] { return submissionBehindAWideJob(sweeps / 10); }, "15×");
}

} // namespace

int main(int argc, char** argv) {
    const std::string_view chosen = argc > 1 ? argv[1] : "all";
    const std::int64_t divisor = argc > 2 ? parseInteger(argv[2]).value_or(0) : 1;
    const Status ran = tryCall([&] {
        bool found = false;
        for (const auto& [name, measure] : {std::pair("history", &measureHistory),
                                            {"documents", measureDocuments},
                                            {"search", measureSearch},
                                            {"turns", measureTurns},
                                            {"submit", measureSubmission}}) {
            if ((chosen == name || chosen == "all") && divisor >= 1 && divisor <= 100) {
                measure(static_cast<int>(divisor));
                found = true;
            }
        }
        if (!found)
            throw ErrorException(
                badInput("name history, documents, search, turns, submit or all, and a divisor from 1 to 100"));
        return Done{};
    });
    if (!ran)
        fmt::print(stderr, "benchmark: {}\n", ran.error().message);
    return ran ? 0 : 1;
}
