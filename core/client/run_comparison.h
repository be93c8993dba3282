#pragma once

#include "core/client/client.h"

namespace pitwall {

/// What differs between two jobs.
struct RunComparison {
    struct Difference {
        /// "parameters", "command", "resources", "code" or "metrics".
        std::string group;
        std::string name;
        std::optional<std::string> first;
        std::optional<std::string> second;

        static void describe(auto& self, auto&& key) {
            key("group", self.group);
            key("name", self.name);
            key("first", self.first);
            key("second", self.second);
        }
    };

    JobId first{};
    JobId second{};
    std::vector<Difference> differences;
    /// A unified diff of their code, as far as that was kept.
    std::optional<std::string> patch;
    /// Why it is missing or not whole.
    std::optional<std::string> patchNote;

    static void describe(auto& self, auto&& key) {
        key("first", self.first);
        key("second", self.second);
        key("differences", self.differences);
        key("patch", self.patch);
        key("patch_note", self.patchNote);
    }
};

/// It reads their snapshots or their Git tree.
Result<RunComparison> compareRuns(Client& client, const Job& first, const Job& second);

} // namespace pitwall
