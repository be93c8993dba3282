#pragma once

#include <string>

namespace pitwall {

/// The script, with what it takes for its exit status to be that of its work. If it ends in `&` or a bare `wait`, it
/// waits for its background commands and fails with them. Under bash, a pipeline with a `tee` fails if any part does.
/// No line moves, so the shell's messages keep their numbers. Any other script comes back as it is.
std::string withTrueStatus(std::string script);

/// Whether `withTrueStatus` would need bash for it.
bool teeHidesStatus(std::string_view script);

} // namespace pitwall
