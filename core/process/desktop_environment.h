#pragma once

// Makes the environment of a program that was started from an icon as good for jobs as a terminal's.

#include "core/base/environment.h"

namespace pitwall {

/// Puts the login shell's PATH in front of the inherited one. Unchanged if the shell does not answer in time.
Environment withLoginPath(Environment environment);

} // namespace pitwall
