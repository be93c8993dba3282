#pragma once

#include <stop_token>
#include <thread>

namespace pitwall::cli {

/// Turns the first Ctrl+C or SIGTERM into a request to stop, for a command that has to clean up. A second one ends
/// the program. Make it before any other thread.
class Interruption {
public:
    Interruption();
    std::stop_token token() const { return m_requested.get_token(); }

private:
    std::stop_source m_requested;
    std::jthread m_listener;
};

/// From now on, Ctrl+C prints this note before it ends the program as usual.
void sayWhenInterrupted(std::string_view note);

} // namespace pitwall::cli
