#pragma once

// Sweeps that draw their runs. A run's values follow from the seed and its position alone, in every release.

#include "core/model/job_spec.h"

namespace pitwall {

/// "log:1e-5..1e-2", "lin:0..0.5", or the same as "loguniform(1e-5,1e-2)" and "uniform(0,0.5)".
bool isValueRange(std::string_view value);
/// Throws ErrorException.
void validateSampling(const JobSpec& spec);

/// `sample`, or the whole grid if that is smaller and has no range.
std::int64_t sampleSize(const JobSpec& spec);
/// The run's place in the grid. No place comes twice until all have.
std::uint64_t sampledPlace(const JobSpec& spec, std::int64_t position);
/// A number from the value if it is a range, and otherwise the value.
std::string drawnValue(const JobSpec& spec, std::int64_t position, const std::string& name, const std::string& value);

} // namespace pitwall
