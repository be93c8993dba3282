#pragma once

// The words by which programs report trouble. To teach Pitwall another, add a row in symptoms.cpp.

#include "core/model/job.h"

namespace pitwall {

struct Symptom {
    /// In lower case. The line must have both.
    std::array<std::string_view, 2> words;
    CauseKind kind = CauseKind::Exception;
    /// Empty where the line itself says it best.
    std::string_view meaning;
    /// Empty where that of its kind will do.
    std::string_view nextStep;
    /// It counts on a line of its own, and not only as an exception or as the last words.
    bool standsAlone = false;
};

/// These all take a line in lower case. The first is null if the line has none.
const Symptom* symptomIn(std::string_view line);
/// The error only follows from another: a launcher's, or that of a rank which has lost its peer.
bool isFollowOn(std::string_view line);
/// What launchers, trackers and libraries add around a failure.
bool isBoilerplate(std::string_view line);
/// The signal that ended a child, as a launcher or a shell reports it.
std::optional<int> reportedSignalIn(std::string_view line);

/// What to do about any failure of this kind, where that can be said.
std::optional<std::string> nextStepFor(CauseKind kind);

} // namespace pitwall
