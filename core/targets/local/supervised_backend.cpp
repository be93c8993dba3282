#include "core/targets/local/supervised_backend.h"

#include "core/base/field_reader.h"
#include "core/process/python_environment.h"
#include "core/system/identity.h"
#include "core/system/spawn.h"

#include <unistd.h>

namespace pitwall {
namespace {

/// Each submission that hangs on a dead file system takes one of these for as long as it does.
constexpr std::size_t mostChecksAtOnce = 256;

JobSpec runnable(JobSpec spec, const Submitter& submitter, const std::optional<std::string>& launcher) {
    if (spec.pythonEnvironment)
        spec.pythonEnvironment =
            resolvePythonEnvironment(*spec.pythonEnvironment, submitter.environment, spec.directory)
                .orThrow()
                .directory;
    if (!spec.directory.starts_with('/'))
        refuseField("cwd", "the directory must be an absolute path, and the current one may have been deleted");
    // A job that comes after another may run what that one builds.
    if (!spec.after.empty())
        return spec;

    const std::string directory = spec.runDirectory();
    if (!isDirectory(directory) || access(directory.c_str(), X_OK) != 0) {
        refuseField("cwd", fmt::format("the directory {} {}", abbreviated(directory, 200),
                                       exists(directory) ? "cannot be entered" : "does not exist"));
    }
    const SweepPoint first(spec, 0);
    findProgram(launcher.value_or(spec.notebook ? spec.command.front() : first.arguments().front()),
                runEnvironment(spec, first, submitter.environment), directory)
        .orThrow();
    return spec;
}

} // namespace

SupervisedBackend::SupervisedBackend(EventLoop& loop, const Target& target, Capabilities capabilities,
                                     JobRunner& runner)
    : m_runner(runner), m_capabilities(std::move(capabilities)), m_snapshot{{target}},
      m_checks(loop, mostChecksAtOnce) {}

void SupervisedBackend::checkFiles(Candidate candidate, std::optional<std::string> launcher, Receiver<Checked> done) {
    m_checks.run(
        [candidate = std::move(candidate), launcher = std::move(launcher), takes = m_capabilities.takes,
         target = m_snapshot.status.target](const std::stop_token&) mutable {
            takes.check(candidate.spec, target);
            Checked checked{runnable(std::move(candidate.spec), *candidate.submitter, launcher)};
            if (const auto lower = traitsOutOfReach(candidate.submitter->traits); !lower.empty())
                checked.warnings.push_back(fmt::format(
                    "The engine was started under tighter limits than yours, so the job cannot have your {}. Run "
                    "'pitwall engine stop', and then any command from this shell; running jobs carry on.",
                    join(lower, ", ")));
            return checked;
        },
        std::move(done));
}

} // namespace pitwall
