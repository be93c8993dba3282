#pragma once

#include <span>
#include <string>
#include <vector>

namespace pitwall {

/// The holder's process, as the kernel cuts its name.
inline constexpr std::string_view terminalHolderName = "pitwall-termina";

enum class TerminalRole {
    /// The job's own. It outlives its clients, and what it shows goes to the job's log.
    Own,
    /// It ends with its first client.
    Guest
};

/// Where the holder of an attempt's own terminal listens.
std::string terminalAddress(const std::string& token);

/// The words that run `command` on a terminal, which only this user can attach to, at `address`.
std::vector<std::string> heldOnTerminal(TerminalRole role, const std::string& address,
                                        const std::vector<std::string>& command);

/// Whether a program's arguments are such words.
bool asksForTerminal(std::span<const std::string> arguments);

/// Carries them out, and returns the command's status.
int holdTerminal(std::span<const std::string> arguments);

} // namespace pitwall
