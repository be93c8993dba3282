#pragma once

#include "core/model/sweep.h"

namespace pitwall {

/// The names of those that look like placeholders, whether or not they have a value.
std::vector<std::string> placeholdersIn(std::string_view text);
/// Replaces each {name} that has a binding. ${name} and other braces stay, and a value is never searched again.
std::string fillText(std::string_view text, const Bindings& bindings);

enum class ScriptUse { Execution, Display };

/// Replaces each {name} in a shell script by a quoted reference to the parameter's variable. No value but a number is
/// ever in a script that runs, so even a misjudged quote cannot make it syntax. For display, plain values are shown.
std::string fillScript(std::string_view script, const Bindings& bindings, ScriptUse use);

} // namespace pitwall
