#include "core/system/spawn.h"

#include "core/base/text.h"
#include "core/system/identity.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <sys/resource.h>
#include <sys/syscall.h>

namespace pitwall {
namespace {

std::vector<char*> pointersTo(const std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (const std::string& text : strings)
        pointers.push_back(const_cast<char*>(text.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

int waitFor(int pid) {
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
    }
    return status;
}

/// It leaves the child to be reaped.
bool hasEnded(int pid) {
    siginfo_t child{};
    return waitid(P_PID, static_cast<id_t>(pid), &child, WEXITED | WNOHANG | WNOWAIT) == 0 && child.si_pid != 0;
}

bool isExecutable(const std::string& path) {
    return access(path.c_str(), X_OK) == 0 && !isDirectory(path);
}

void closeFrom(int first) {
    // The same on every architecture. The headers of a portable build are too old to name it.
    constexpr long closeRange = 436;
    if (syscall(closeRange, first, ~0U, 0) == 0)
        return;
    rlimit limit{};
    getrlimit(RLIMIT_NOFILE, &limit);
    for (auto descriptor = static_cast<rlim_t>(first); descriptor < std::min<rlim_t>(limit.rlim_cur, 65536);
         ++descriptor)
        close(static_cast<int>(descriptor));
}

bool place(int descriptor, int number) {
    const int source = descriptor >= 0 ? descriptor : open("/dev/null", O_RDWR);
    return source == number ? fcntl(number, F_SETFD, 0) == 0 : dup2(source, number) == number;
}

struct Child {
    const SpawnOptions& options;
    char* const* arguments;
    char* const* environment;
    int problem = 0;
};

/// It shares the parent's memory until it execs, so it makes system calls and nothing else.
int becomeProgram(void* argument) {
    Child& child = *static_cast<Child*>(argument);
    const SpawnOptions& options = child.options;
    const struct sigaction usual {};
    for (int signal = 1; signal < NSIG; ++signal)
        sigaction(signal, &usual, nullptr);
    if (setsid() >= 0 && place(options.input, STDIN_FILENO) && place(options.output, STDOUT_FILENO) &&
        place(options.errors >= 0 ? options.errors : STDOUT_FILENO, STDERR_FILENO) &&
        (!options.takesTerminal || ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0) &&
        (options.channel < 0 || place(options.channel, channelDescriptor)) && chdir(options.directory.c_str()) == 0) {
        closeFrom(channelDescriptor + (options.channel >= 0 ? 1 : 0));
        if (options.traits)
            takeOn(*options.traits);
        sigprocmask(SIG_SETMASK, &usual.sa_mask, nullptr);
        execve(options.program.c_str(), child.arguments, child.environment);
    }
    child.problem = errno;
    return 127;
}

} // namespace

// What posix_spawn does, which in glibc 2.28 can neither change directory nor close descriptors.
Result<int> spawn(const SpawnOptions& options) {
    const auto words = options.arguments.empty() ? std::vector{options.program} : options.arguments;
    const auto arguments = pointersTo(words);
    const auto environment = pointersTo(options.environment);
    Child child{options, arguments.data(), environment.data()};

    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    alignas(16) std::array<char, 65536> stack;
    const int pid = clone(becomeProgram, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &child);
    const int problem = pid < 0 ? errno : child.problem;
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (problem != 0 && pid > 0)
        waitFor(pid);
    if (problem == 0)
        return pid;

    const std::string action = "Cannot start " + options.program;
    if (problem == ENOEXEC)
        return failure(action + ": it is not a program for this machine; a script needs a #! line");
    if (problem == ENOENT && exists(options.program) && isDirectory(options.directory))
        return failure(action +
                       ": the interpreter on its #! line does not exist, or the line ends in a carriage return");
    errno = problem;
    Error error = systemFailure(action);
    errno = problem;
    return error;
}

Status spawnDetached(const SpawnOptions& options) {
    const auto pid = spawn(options);
    if (!pid)
        return pid.error();
    if (waitFor(*pid) != 0)
        return failure(fmt::format("Cannot start {}: it exited at once", options.program));
    return Done{};
}

void detach() {
    if (const int child = fork(); child != 0)
        _exit(child < 0 ? 1 : 0);
}

Result<std::string> findProgram(const std::string& name, const Environment& environment, const std::string& directory) {
    const std::string shown = abbreviated(name, 200);
    if (name.find('/') != std::string::npos) {
        std::string path = name.starts_with('/') ? name : directory + '/' + name;
        if (isExecutable(path))
            return path;
        if (!exists(path))
            return badInput(fmt::format("the program {} does not exist", shown), "command");
        return badInput(shown + (isDirectory(path) ? " is a folder" : " is not executable; run chmod +x on it"),
                        "command");
    }
    for (const std::string& entry : split(lookUp(environment, "PATH").value_or("/usr/local/bin:/usr/bin:/bin"), ':')) {
        if (std::string path = absolutePath(entry, directory) + '/' + name; isExecutable(path))
            return path;
    }
    std::string hint;
    if (isExecutable(directory + '/' + name))
        hint = "; for the one in the job's directory write ./" + shown;
    else if (name.find(' ') != std::string::npos)
        hint = "; pass each word separately, or ask for a shell";
    return badInput(fmt::format("the program '{}' was not found on the PATH{}", shown, hint), "command");
}

Result<ProgramOutput> runToEnd(SpawnOptions options, Duration deadline, const std::stop_token& stop,
                               const OutputSink& sink) {
    constexpr Duration stopCheckInterval(100);
    auto ends = makePipe();
    if (!ends)
        return ends.error();
    const Fd reading = std::move(ends->first);
    Fd writing = std::move(ends->second);
    options.output = writing.get();
    const auto pid = spawn(options);
    if (!pid)
        return pid.error();
    writing = {};

    ProgramOutput output;
    const Duration end = steadyClock() + deadline;
    bool wanted = true;
    for (std::array<char, 16384> buffer;;) {
        pollfd readable{reading.get(), POLLIN, 0};
        const Duration left = end - steadyClock();
        if (!wanted || left <= Duration(0) || stop.stop_requested()) {
            kill(-*pid, SIGKILL);
            break;
        }
        // Something that it left behind, such as ssh's shared connection, may keep the pipe open.
        const bool ended = hasEnded(*pid);
        if (poll(&readable, 1, ended ? 0 : static_cast<int>(std::min(left, stopCheckInterval).count())) == 0 && ended)
            break;
        const ssize_t size = readable.revents != 0 ? read(reading.get(), buffer.data(), buffer.size()) : -1;
        if (size == 0)
            break;
        const std::string_view piece(buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
        if (sink)
            wanted = sink(piece);
        else
            output.text += piece;
    }
    if (const int status = waitFor(*pid); WIFEXITED(status))
        output.exitCode = WEXITSTATUS(status);
    return output;
}

} // namespace pitwall
