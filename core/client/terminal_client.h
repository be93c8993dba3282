#pragma once

#include "core/protocol/steering_messages.h"

#include <stop_token>

namespace pitwall {

/// Leaves a terminal that is held, without ending it.
inline constexpr std::string_view detachKeyName = "Ctrl+]";

/// Whether this process's input and output are both a terminal. If not, a command that it starts gets pipes.
bool isOnTerminal();

/// Joins this process's input and output to the terminal. It returns the command's status, or nothing if the terminal
/// was left first: by the key, by `stop`, or for another client. Throws ErrorException.
std::optional<int> useTerminal(const TerminalAccess& access, const std::stop_token& stop);

} // namespace pitwall
