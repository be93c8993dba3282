#include "core/health/run_watch.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <cmath>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr double busyHostPercent = 90;
constexpr double stalledHostPercent = 10;
/// A hindrance that is away for less is the same one.
constexpr Duration flickerTime = 10s;
/// How far apart a hindrance and a drop in speed may begin, for the one to be named with the other.
constexpr Duration coincidence = 10s;
constexpr int outputsOfATalkativeJob = 5;
constexpr int timesItsLongestSilence = 3;

std::vector<std::string> hindrancesOf(JobId job, const std::vector<const Device*>& cards, const HostReadings& host) {
    std::vector<std::string> found;
    for (const Device* card : cards) {
        for (const Slowdown reason : card->readings.slowdowns.value_or(std::vector<Slowdown>())) {
            found.push_back(card->label() + (reason == Slowdown::PowerCap ? " reached its power cap"
                                             : reason == Slowdown::Heat   ? " began to throttle for heat"
                                                                          : " began to throttle"));
        }
        for (const JobId other : card->jobs) {
            if (other != job)
                found.push_back(fmt::format("job {} joined it on {}", toString(other), card->label()));
        }
        for (const DeviceProcess& process : card->readings.knownProcesses()) {
            // Inside a container a process with no name may be the job's own.
            if (process.isForeign() && process.name && process.job != job)
                found.push_back(
                    fmt::format("{} (pid {}) joined it on {}", printable(*process.name), process.pid, card->label()));
        }
    }
    if (host.cpuPercent >= busyHostPercent)
        found.emplace_back("this machine's CPUs became busy");
    if (host.memoryStallPercent >= stalledHostPercent)
        found.emplace_back("this machine ran short of memory");
    return found;
}

} // namespace

void RunWatch::takeOutput(TimePoint time, const std::optional<TrainingProgress>& progress) {
    if (m_lastOutputAt >= time)
        return;
    m_longestSilence = std::max(m_longestSilence, time - m_lastOutputAt.value_or(time));
    m_lastOutputAt = time;
    ++m_outputs;
    if (progress && !progress->isOfEarlierAttempt && std::exchange(m_step, progress->step) != progress->step)
        m_pace.take(m_stepAt = time, progress->step);
}

void RunWatch::takeSurroundings(TimePoint now, JobId job, const std::vector<const Device*>& cards,
                                const HostReadings& host) {
    for (const std::string& phrase : hindrancesOf(job, cards, host))
        m_hindrances.try_emplace(phrase, Hindrance{m_hasLooked ? std::optional(now) : std::nullopt})
            .first->second.lastSeen = now;
    std::erase_if(m_hindrances, [&](const auto& entry) { return now - entry.second.lastSeen > flickerTime; });
    m_hasLooked = true;
}

std::optional<TimePoint> RunWatch::expectedEnd(const TrainingSummary& training, TimePoint now) const {
    const auto left = training.progress && m_step > 0 ? training.progress->timeLeft() : std::nullopt;
    if (!left || now - m_stepAt > std::max<Duration>(1min, timesItsLongestSilence * m_longestSilence) + *left / 10)
        return std::nullopt;
    return std::max(now, m_stepAt + *left);
}

bool RunWatch::hasFallenSilent(TimePoint heardUntil, Duration patience) const {
    return (m_step || m_outputs >= outputsOfATalkativeJob) &&
           heardUntil - m_lastOutputAt.value_or(heardUntil) >
               std::max(patience, timesItsLongestSilence * m_longestSilence);
}

Condition RunWatch::slowdownCondition(const RunPace::Drop& drop) const {
    std::vector<std::string> changes;
    for (const auto& [phrase, hindrance] : m_hindrances) {
        if (hindrance.since >= drop.since - coincidence && hindrance.since <= drop.since + drop.vagueness + coincidence)
            changes.push_back(phrase);
    }
    changes.resize(std::min<std::size_t>(changes.size(), 3));
    return {"run_slowed", Severity::Warning,
            fmt::format("has been {:.0f} % slower since {}", 100 * drop.share,
                        changes.empty() ? split(formatLocalTime(drop.since), ' ').back() : join(changes, " and ")),
            "Look at its devices' load from then on, and at what else reads its data."};
}

std::vector<Condition> RunWatch::conditions(const TrainingSummary& training, const Circumstances& circumstances) const {
    std::vector<Condition> found;
    if (training.divergence)
        found.push_back(divergenceCondition(*training.divergence));

    const auto& [now, deadline, heardUntil, patience] = circumstances;
    const auto speed = m_pace.stepsPerSecond();
    if (const auto end = expectedEnd(training, now); end && deadline && speed && training.progress && end > deadline) {
        const auto reached =
            training.progress->step + std::llround(*speed * std::max(0.0, toSeconds(*deadline - m_stepAt)));
        found.push_back(
            {"time_limit_ahead", Severity::Warning,
             fmt::format("will reach its time limit at about step {} of {}", withThousands(reached),
                         withThousands(training.progress->total.value_or(0))),
             fmt::format(
                 "It needs about {} more. See that it saves checkpoints, or start it again with a longer limit.",
                 formatDuration(*end - *deadline)),
             std::min<Duration>((*deadline - now) / 20, 1min), 10s});
    }

    const Duration silence = heardUntil - m_lastOutputAt.value_or(heardUntil);
    if (patience > Duration(0) && hasFallenSilent(heardUntil, patience))
        found.push_back(
            {"run_silent", Severity::Warning,
             fmt::format("has been silent since {}{}", split(formatLocalTime(heardUntil - silence), ' ').back(),
                         m_step ? ", at step " + withThousands(*m_step) : ""),
             "See where it is with py-spy dump, or kill it."});
    else if (const auto& drop = m_pace.drop())
        found.push_back(slowdownCondition(*drop));
    return found;
}

Condition divergenceCondition(const Divergence& divergence) {
    return {"loss_not_finite", Severity::Warning, "has diverged: " + divergence.text(),
            "Lower the learning rate, or look at the data and the precision. --early-stop ends such runs by itself."};
}

} // namespace pitwall
