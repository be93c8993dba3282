#pragma once

#include "core/model/target.h"
#include "core/targets/job_support.h"

namespace pitwall {

/// What the window and the command line need to know of a kind of target, so that they never ask which it is.
struct KindTraits {
    JobSupport takes;
    /// Jobs are handed over to it, and do not run on this machine.
    bool ownQueue = false;
    /// A job gets a whole node of it, and no device of this machine.
    bool grantsNodes = false;
    /// Its settings can be changed after it has been added.
    bool editable = false;
};

KindTraits traitsOf(TargetKind kind);

} // namespace pitwall
