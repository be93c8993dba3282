#pragma once

#include "core/model/target.h"

#include <algorithm>
#include <span>

// The settings of each kind of target, from which both the command line's flags and the window's form are made.

namespace pitwall {

struct TargetField {
    enum class Shape { Line, List, Script, Flag };

    /// With dashes for its underscores it is the flag.
    const char* key;
    const char* title;
    const char* valueName;
    const char* help;
    Shape shape;
    std::vector<TargetKind> kinds;

    bool isFor(TargetKind kind) const { return std::ranges::count(kinds, kind) > 0; }
};

std::span<const TargetField> targetFields();
bool hasSetting(TargetKind kind, std::string_view key);

/// What the user typed, by key. A list has an item a line, and a flag is any text.
using TargetEdit = std::map<std::string, std::string>;

/// `environment` is where the user's tools are found. A field of another kind of target is refused.
Result<Target> makeTarget(const std::string& name, TargetKind kind, const TargetEdit& edit,
                          const Environment& environment);

/// The edit from which `makeTarget` makes this cluster.
TargetEdit editFor(const Target& target);

} // namespace pitwall
