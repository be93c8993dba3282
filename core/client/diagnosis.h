#pragma once

#include "core/client/client.h"

namespace pitwall {

enum class Verdict { Ok, Note, Problem };

constexpr auto enumNames(Verdict) {
    return std::to_array<std::string_view>({"ok", "note", "problem"});
}

struct Finding {
    std::string subject;
    Verdict verdict = Verdict::Ok;
    /// What was found, and what to do about it.
    std::string text;

    static void describe(auto& self, auto&& key) {
        key("subject", self.subject);
        key("verdict", self.verdict);
        key("text", self.text);
    }
};

/// What Pitwall finds on this machine and what is missing.
std::vector<Finding> diagnose(Client& client);

/// The path of the device benchmark's program, or how to get it.
Result<std::string> findCudaBenchmark();

} // namespace pitwall
