#pragma once

#include "core/model/job_spec.h"

namespace pitwall {

/// "lr=0.1": one value, commas and all.
Result<Parameter> parseParameter(std::string_view text);
/// "lr=0.1,0.01" or "seed=1..100". A comma inside brackets or double quotes does not split.
Result<Parameter> parseSweepAxis(std::string_view text);
/// The values of "0.1,0.01" or "1..100".
Result<std::vector<std::string>> parseSweepValues(std::string_view text);
/// What `parseSweepAxis` reads back as `parameter`, with runs of whole numbers written as ranges.
std::string sweepAxisText(const Parameter& parameter);

} // namespace pitwall
