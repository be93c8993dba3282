#pragma once

#include "core/base/environment.h"
#include "core/model/code_state.h"

namespace pitwall {

struct CodeVersion {
    CodeState code;
    std::string directory;
    std::optional<CodeSnapshot> snapshot;
};

struct CodeDiff {
    std::optional<std::string> patch;
    /// Why it is missing or not whole.
    std::optional<std::string> note;
};

/// From their snapshots, and for a job that has none from its commit. It blocks.
CodeDiff diffCode(const CodeVersion& first, const CodeVersion& second, const Environment& environment);

} // namespace pitwall
