#pragma once

#include "core/base/result.h"

#include <vector>

namespace pitwall {

/// A line as a user describes it: "it {step}/{total} cost {cost}". A `*` stands for any text.
struct MetricPattern {
    struct Part {
        /// It is looked for in the line, if it comes first or after a `*`, and otherwise must come next.
        std::string text;
        bool floats = false;
        /// Of the number after it, if there is one.
        std::string name;
    };
    std::vector<Part> parts;

    static Result<MetricPattern> parse(std::string_view text);
};

} // namespace pitwall
