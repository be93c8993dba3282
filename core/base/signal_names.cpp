#include "core/base/signal_names.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>

namespace pitwall {
namespace {

struct NamedSignal {
    std::string_view name;
    int number;
};

// glibc lists them only from 2.32 on.
constexpr auto namedSignals = std::to_array<NamedSignal>(
    {{"HUP", SIGHUP},   {"INT", SIGINT},   {"QUIT", SIGQUIT}, {"ILL", SIGILL},     {"TRAP", SIGTRAP}, {"ABRT", SIGABRT},
     {"BUS", SIGBUS},   {"FPE", SIGFPE},   {"KILL", SIGKILL}, {"USR1", SIGUSR1},   {"SEGV", SIGSEGV}, {"USR2", SIGUSR2},
     {"PIPE", SIGPIPE}, {"ALRM", SIGALRM}, {"TERM", SIGTERM}, {"CONT", SIGCONT},   {"STOP", SIGSTOP}, {"TSTP", SIGTSTP},
     {"URG", SIGURG},   {"XCPU", SIGXCPU}, {"XFSZ", SIGXFSZ}, {"WINCH", SIGWINCH}, {"PWR", SIGPWR},   {"SYS", SIGSYS}});

} // namespace

Result<int> parseSignal(std::string_view text) {
    const std::string lower = lowercased(trimmed(text));
    const std::string name = lower.substr(lower.starts_with("sig") ? 3 : 0);
    if (const auto number = parseInteger(lower); number > 0 && number < NSIG)
        return static_cast<int>(*number);
    for (const NamedSignal& signal : namedSignals) {
        if (lowercased(signal.name) == name)
            return signal.number;
    }
    return badInput(
        fmt::format("'{}' is not a signal; write TERM, INT, USR1, USR2 or the like", abbreviated(text, 40)));
}

std::string signalName(int signal) {
    const auto* found = std::ranges::find(namedSignals, signal, &NamedSignal::number);
    return found == namedSignals.end() ? std::to_string(signal) : fmt::format("SIG{}", found->name);
}

} // namespace pitwall
