#pragma once

// Edits of queued jobs, on their way from what a user typed, through the socket, to a new spec.

#include "core/input/job_edit.h"
#include "core/protocol/steering_messages.h"

namespace pitwall {

/// The fields in which two specs differ.
JobFieldKeys changedFields(const JobSpec& before, const JobSpec& after);

/// What a user gave, with a delay counted from now. It throws ErrorException for what no edit can change.
JobChange changeFrom(const JobEdit& edit);

/// The change that gives those fields the values that `spec` has.
JobChange changeTo(const JobSpec& spec, const JobFieldKeys& fields);

/// A queued job's spec after the change. It throws ErrorException, with the field at fault.
JobSpec changed(const JobSpec& spec, const JobChange& change);

} // namespace pitwall
