#pragma once

// Facts about this process and this host.

#include "core/model/submitter.h"

#include <optional>

namespace pitwall {

Environment ownEnvironment();
/// Nothing when it is unset or empty.
std::optional<std::string> ownVariable(const char* name);
/// Call these two before starting threads, as reading the umask sets it.
ProcessTraits ownTraits();
Submitter ownSubmitter();
/// Gives this process those traits, as far as its hard limits allow. It only makes system calls.
void takeOn(const ProcessTraits& traits);
/// Those that a child of this process could not take on, as a user would name them.
std::vector<std::string> traitsOutOfReach(const ProcessTraits& traits);
/// For an engine, which outlives the shell that started it: raises the soft limits as far as they can go.
void liftOwnLimits();
std::int64_t openFileLimit();

/// The path of one of Pitwall's programs, which are installed side by side.
std::string siblingProgram(std::string_view name);

std::string hostName();
/// Changes at every boot.
const std::string& bootId();
/// 128 random bits as text.
std::string randomToken();

} // namespace pitwall
