#pragma once

#include "core/model/job.h"

namespace pitwall {

/// What a run's own files say of it; see batch_script.h.
class RunRecord {
public:
    /// Shell text that prints one line for the run whose files begin with `stem`.
    static std::string command(const std::string& stem);
    explicit RunRecord(std::string_view line);

    /// The number of the Slurm job that has run it, if any has begun to.
    const std::string& claimant() const { return m_claimant; }
    /// It stopped short of its command, since a parent had not succeeded.
    bool wasSkipped() const { return m_wasSkipped; }

    /// Gives a job that Slurm no longer lists its end. Returns whether the files have that.
    bool settle(Job& job) const;
    /// Adds the earlier attempts, and the true times of the last. `restarts` is Slurm's count, if it lists the job.
    void complete(Job& job, std::optional<int> restarts) const;

private:
    struct Attempt {
        JobAttempt seen;
        int restarts = 0;
        std::string nodes;
        std::string how;
    };

    std::string m_claimant;
    std::vector<Attempt> m_attempts;
    std::optional<Attempt> m_end;
    bool m_wasSkipped = false;
    bool m_isSpent = false;
};

} // namespace pitwall
