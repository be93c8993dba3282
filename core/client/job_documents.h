#pragma once

// The files that a job's options name, and that go into its spec as text. These throw ErrorException.

#include "core/input/job_edit.h"

namespace pitwall {

/// `given` itself if it has several lines or looks like JSON or YAML, and otherwise the text of the file that it names.
std::string documentText(const std::string& given, const std::string& base, const char* field);

/// With the text of each document. A script's path becomes the first word of the command.
JobEdit withFilesRead(JobEdit edit, const std::string& base);

/// The file with #SBATCH lines that a command runs, as a program or through a shell.
struct BatchScriptCall {
    /// Its path, and then its arguments.
    std::vector<std::string> words;
    /// The command does nothing else.
    bool isAlone = false;
    /// What runs it, if it is not run as a program.
    std::string shell;

    /// A batch script with the file's directives on their own lines, which then runs the file as the command would.
    std::string asScript(const std::string& directory) const;
    /// For when its lines are left as comments.
    std::string warning() const;
};

std::optional<BatchScriptCall> batchScriptRunBy(const JobSpec& spec);

} // namespace pitwall
