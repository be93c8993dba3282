#pragma once

#include <optional>
#include <string>

namespace pitwall {

/// Why logging out would end this process and the jobs that it starts, with the remedy. Nothing if it would not.
/// `root` goes in front of every path that is read.
std::optional<std::string> logoutWarning(const std::string& user, const std::string& root = {});

} // namespace pitwall
