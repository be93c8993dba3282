#pragma once

#include "core/model/machine.h"

namespace pitwall {

/// The settings' row. A target that cannot be read is set apart, so that it is neither used nor lost.
struct StoredSettings {
    struct UnreadTarget {
        std::string name;
        std::string json;
    };

    Settings settings;
    std::vector<UnreadTarget> unreadTargets;

    static Result<StoredSettings> parse(std::string_view json);
    std::string text() const;
};

} // namespace pitwall
