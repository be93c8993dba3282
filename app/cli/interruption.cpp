#include "app/cli/interruption.h"

#include <array>
#include <csignal>
#include <fmt/format.h>
#include <unistd.h>

namespace pitwall::cli {

namespace {

/// A handler may not allocate.
std::array<char, 256> partingNote;
std::size_t partingNoteSize = 0;

extern "C" void sayAndEnd(int signal) {
    [[maybe_unused]] const auto written = write(STDERR_FILENO, partingNote.data(), partingNoteSize);
    (void)std::signal(signal, SIG_DFL);
    (void)raise(signal);
}

} // namespace

void sayWhenInterrupted(std::string_view note) {
    partingNoteSize = fmt::format("\npitwall: {}\n", note).copy(partingNote.data(), partingNote.size());
    if (std::signal(SIGINT, sayAndEnd) == SIG_IGN)
        (void)std::signal(SIGINT, SIG_IGN);
}

Interruption::Interruption() {
    sigset_t ending;
    sigemptyset(&ending);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP})
        sigaddset(&ending, signal);
    pthread_sigmask(SIG_BLOCK, &ending, nullptr);

    m_listener = std::jthread([this, ending](const std::stop_token& leaving) {
        for (constexpr timespec interval{0, 50'000'000}; !leaving.stop_requested();) {
            if (const int signal = sigtimedwait(&ending, nullptr, &interval); signal > 0 && !m_requested.request_stop())
                _exit(128 + signal);
        }
    });
}

} // namespace pitwall::cli
