#include "app/cli/interruption.h"

#include <csignal>
#include <unistd.h>

namespace pitwall::cli {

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
