#pragma once

// From what a user wrote to specs that are ready to submit, the same way for the command line and the window.

#include "core/client/client.h"
#include "core/input/job_edit.h"
#include "core/protocol/submission_messages.h"

namespace pitwall {

class SpecBuilder {
public:
    /// Relative paths are taken from `directory`, which is also where a job runs unless it says otherwise.
    SpecBuilder(Client& client, std::string directory) : m_client(client), m_directory(std::move(directory)) {}

    /// The edit laid over the template that it names, or over the defaults.
    Result<JobSpec> build(const JobEdit& edit);
    /// A spec for each job in the file, with `overrides` on top. "-" is standard input.
    Result<std::vector<JobSpec>> buildFromFile(const std::string& path, const JobEdit& overrides = {});
    /// About the spelling of what has been built so far.
    const std::vector<std::string>& warnings() const { return m_warnings; }

private:
    bool isForSlurm(const JobSpec& spec);
    void note(std::string warning);
    void noteWarnings(const JobEdit& edit);
    JobSpec baseFor(const FieldText& templateName);

    Client& m_client;
    std::string m_directory;
    std::optional<SavedSpecs> m_library;
    std::vector<std::string> m_warnings;
};

JobEdit withAbsoluteDirectory(JobEdit edit, const std::string& base);

/// The command that runs the file, if it is a script and not a list of commands. Of a batch script, its text.
Result<std::optional<std::string>> commandForScript(const std::string& path);
/// The commands in a file of one a line. "-" is standard input.
Result<std::vector<std::string>> readCommandList(const std::string& path);

} // namespace pitwall
