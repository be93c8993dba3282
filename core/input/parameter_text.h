#pragma once

#include "core/model/job_spec.h"

namespace pitwall {

/// "lr=0.1": one value, commas and all.
Result<Parameter> parseParameter(std::string_view text);
/// "lr=0.1,0.01", "seed=1..100" or "p=0..1..0.25". A comma does not split inside brackets or double quotes, or after a
/// backslash.
Result<Parameter> parseSweepAxis(std::string_view text);
/// The values of "0.1,0.01" or "1..100".
Result<std::vector<std::string>> parseSweepValues(std::string_view text);
/// What `parseSweepAxis` reads back as `parameter`, with runs of whole numbers written as ranges.
std::string sweepAxisText(const Parameter& parameter);

} // namespace pitwall
