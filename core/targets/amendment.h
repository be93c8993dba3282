#pragma once

#include "core/input/job_fields.h"
#include "core/model/job_spec.h"

namespace pitwall {

/// A change to jobs that a target already has.
struct Amendment {
    JobSpec spec;
    /// Those of its fields that are new.
    JobFieldKeys fields;
    bool toFront = false;
};

} // namespace pitwall
