#pragma once

#include "core/model/job.h"
#include "core/model/job_spec.h"

#include <map>

namespace pitwall {

/// The size of the grid, or a number just past `maxJobsPerSweep` when it is larger than that.
std::int64_t runCount(const JobSpec& spec);
std::int64_t runCount(const std::vector<Parameter>& parameters, std::int64_t commands = 1);
/// The variable from which a job can read a parameter.
std::string parameterVariable(std::string_view name);

/// Where the script is in `sh -c SCRIPT` or `bash -lc SCRIPT`, even behind a wrapper such as `env` or `nice`.
std::optional<std::size_t> scriptIndex(const std::vector<std::string>& command);
/// The command as a shell would get it.
std::string scriptOf(const std::vector<std::string>& command, bool shell);

/// One point of a spec's grid, where the last parameter varies fastest. The spec must outlive it.
class SweepPoint {
public:
    /// `renamed` stands in for the spec's name.
    SweepPoint(const JobSpec& spec, std::int64_t position, std::optional<std::string> renamed = {});

    const Bindings& bindings() const { return m_bindings; }
    bool usesShell() const { return m_spec.shell || !m_spec.lines.empty(); }
    std::string name() const;
    /// Its name by what sets it apart from the sweep's other runs: "fit.py lr=0.1 seed=2".
    std::string label() const;
    /// The command with its values filled in, for display.
    std::vector<std::string> shownCommand() const;
    /// What to execute. A script receives values through variables, so they are never read as shell syntax, and
    /// has passed through `withTrueStatus`.
    std::vector<std::string> arguments(int attempt = 1) const;
    /// The spec's own variables, and one for each parameter.
    Environment variables() const;
    /// Its CPUs, shared among the ranks of any launcher. Nothing unless the spec gives a number of CPUs.
    std::optional<std::int64_t> threadsPerProcess() const;
    /// A spec for this run alone.
    JobSpec alone() const;

private:
    std::string namePattern() const;
    std::vector<std::string> resumedCommand() const;
    std::vector<std::string> filled(const std::vector<std::string>& unfilled, bool forDisplay) const;

    const JobSpec& m_spec;
    std::int64_t m_position;
    std::optional<std::string> m_renamed;
    std::vector<std::string> m_command;
    Bindings m_bindings;
};

/// The spec's name, or else one made from its command: "train.py" for `python -u scripts/train.py`.
std::string batchName(const JobSpec& spec);

} // namespace pitwall
