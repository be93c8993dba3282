#include "core/targets/slurm/run_record.h"

#include "core/targets/slurm/slurm_text.h"

namespace pitwall {
namespace {

/// For one that Slurm has queued again.
JobAttempt withCause(JobAttempt attempt, std::string_view how) {
    attempt.state = JobState::Failed;
    if (how == "retried")
        return attempt;
    attempt.causeKind = CauseKind::Preempted;
    attempt.cause = how == "continued" ? "It neared its time limit, and was requeued to go on."
                    : how.empty()      ? "It ended without a word, as when its node fails, and Slurm requeued it."
                                       : "Slurm stopped it and requeued it, as it does on pre-emption.";
    return attempt;
}

} // namespace

std::string RunRecord::command(const std::string& stem) {
    return fmt::format(
        R"sh(run={}; echo "=$(readlink "$run.claim");$({{ cat "$run.attempts"; sed 's/^/status /' "$run.status"; }} 2>/dev/null | tr '\n' ';')")sh",
        stem);
}

RunRecord::RunRecord(std::string_view line) {
    const auto entries = split(line.substr(1), ';');
    m_claimant = entries.front();
    for (const std::string& entry : entries) {
        auto words = split(entry, ' ');
        words.resize(5);
        const auto countAt = [&](std::size_t index) {
            const auto number = parseInteger(words[index]);
            return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
        };
        if (words[0] == "began") {
            m_attempts.push_back({{.number = static_cast<int>(m_attempts.size()) + 1, .startedAt = slurmTime(words[1])},
                                  countAt(2).value_or(0),
                                  words[3]});
        } else if (words[0] == "ended" && !m_attempts.empty()) {
            m_attempts.back().seen.finishedAt = slurmTime(words[1]);
            m_attempts.back().seen.exitCode = countAt(2);
            m_attempts.back().how = words[3];
        } else if (words[0] == "status" && countAt(1) && slurmTime(words[3])) {
            m_end = {
                .seen = {.startedAt = slurmTime(words[2]), .finishedAt = slurmTime(words[3]), .exitCode = countAt(1)},
                .how = words[4]};
        }
        m_wasSkipped |= words[0] == "skipped";
        m_isSpent |= words[0] == "spent";
    }
}

bool RunRecord::settle(Job& job) const {
    if (m_end) {
        const bool stopped = m_end->how == "stopped";
        job.state = m_end->seen.exitCode == 0 && !stopped ? JobState::Succeeded : JobState::Failed;
        job.progress = {.exitCode = m_end->seen.exitCode};
        if (stopped) {
            job.progress.causeKind = CauseKind::Signal;
            job.progress.cause = "Slurm stopped it, and no longer knows why.";
        }
    }
    job.state = m_isSpent ? JobState::Failed : job.state;
    return m_end || m_isSpent;
}

void RunRecord::complete(Job& job, std::optional<int> restarts) const {
    JobProgress& progress = job.progress;
    std::size_t earlier = m_attempts.size();
    if (earlier > 0) {
        const Attempt& last = m_attempts.back();
        // While a requeued job is completing, its program may still be saving.
        const bool isPast = restarts ? last.restarts < *restarts && job.state != JobState::Stopping
                                     : isAmong(last.how, {"retried", "continued"});
        earlier -= isPast && !m_isSpent ? 0 : 1;
    }
    progress.attempt = static_cast<int>(earlier) + 1;
    job.attempts.emplace();
    for (const Attempt& attempt : std::span(m_attempts).first(earlier))
        job.attempts->push_back(withCause(attempt.seen, attempt.how));

    const bool hasBegun = earlier < m_attempts.size();
    if (hasBegun) {
        progress.startedAt = m_attempts.back().seen.startedAt;
        progress.nodes = expandHostList(m_attempts.back().nodes);
    }
    if (!isFinished(job.state))
        return;
    // Slurm's own end is when the controller heard of it.
    if (m_end && (hasBegun || m_attempts.empty())) {
        progress.startedAt = m_end->seen.startedAt;
        progress.finishedAt = m_end->seen.finishedAt;
    }
    if (m_isSpent) {
        progress.exitCode.reset();
        progress.causeKind = CauseKind::Preempted;
        progress.cause = "Slurm stopped it, and it had no retry left. With --requeue that uses up none.";
    }
}

} // namespace pitwall
