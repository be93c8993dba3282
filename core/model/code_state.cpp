#include "core/model/code_state.h"

#include "core/base/text.h"

namespace pitwall {

std::string CodeState::text() const {
    if (!commit)
        return frozen ? "frozen" : "";
    return (frozen ? "frozen at " : "") + commit->substr(0, 7) +
           (editedFiles > 0 ? " with " + counted(*editedFiles, "edited file") : "");
}

std::string CodeSnapshot::inCopy(const std::string& path) const {
    return (path + '/').starts_with(original + '/') ? copy + path.substr(original.size()) : path;
}

std::string CodeSnapshot::id() const {
    const auto parts = split(copy, '/');
    return parts.size() > 1 ? parts[parts.size() - 2] : "";
}

} // namespace pitwall
