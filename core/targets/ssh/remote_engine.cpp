#include "core/targets/ssh/remote_engine.h"

#include "core/client/client.h"
#include "core/process/desktop_environment.h"
#include "core/protocol/engine_messages.h"
#include "core/system/identity.h"
#include "core/system/spawn.h"
#include "core/system/unix_socket.h"

#include <csignal>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace pitwall {
namespace {

/// The engine comes last, so that with it there the others are too.
std::vector<std::string> filesToInstall() {
    std::vector<std::string> names;
    for (const std::string& library : listDirectory(siblingProgram("lib")))
        names.push_back("lib/" + library);
    names.insert(names.end(), {"pitwall-supervisor", "pitwall-nvml", "pitwall-sysfs", "pitwall", "pitwall-engine"});
    return names;
}

std::string ownProgram(const std::string& name) {
    const std::string portable = siblingProgram("portable/" + name);
    return exists(portable) ? portable : siblingProgram(name);
}

/// Below the home folder. It is named for the programs, so that an upgrade leaves running jobs their own.
const std::string& installFolder() {
    static const std::string folder = [] {
        std::string digests;
        for (const std::string& name : filesToInstall())
            digests += std::to_string(stableHash(readFile(ownProgram(name), std::size_t{1} << 30).orThrow()));
        return fmt::format(".pitwall/{}-{:08x}", PITWALL_VERSION, stableHash(digests) >> 32);
    }();
    return folder;
}

} // namespace

RemoteEngine::RemoteEngine(const ClusterDriver::Context& context, Shell& shell, NoticeSink onNotice)
    : m_context(context), m_shell(shell), m_onNotice(std::move(onNotice)) {
    const Status started = tryCall([this] { return start(install()), Done{}; });
    if (!started) {
        hangUp();
        throw ErrorException(started.error());
    }
}

RemoteEngine::~RemoteEngine() {
    hangUp();
}

bool RemoteEngine::isOpen() const {
    pollfd ended{m_socket.get(), POLLRDHUP, 0};
    return m_socket && poll(&ended, 1, 0) == 0;
}

std::string RemoteEngine::install() {
    const std::string& folder = installFolder();
    if (m_shell.run(fmt::format("test -x ~/{}/pitwall-engine", folder)).status != 0) {
        for (const std::string& name : filesToInstall())
            m_shell.upload(readFile(ownProgram(name), std::size_t{1} << 30).orThrow(), folder + '/' + name);
    }
    if (const ToolOutput tried =
            m_shell.run(fmt::format("~/{0}/pitwall --version && ln -sfn ~/{0} ~/.pitwall/bin", folder));
        tried.status != 0)
        throw ErrorException(badInput(fmt::format(
            "Pitwall's engine cannot run there ({}).{}", abbreviated(tried.complaint(), 200),
            exists(siblingProgram("portable")) ? "" : " packaging/portable builds one for older systems.")));
    return folder;
}

void RemoteEngine::start(const std::string& folder) {
    auto [ours, theirs] = socketPair().orThrow();
    m_errors = Fd(memfd_create("errors", MFD_CLOEXEC));
    const auto command = m_shell.sshCommand(fmt::format("sh -c 'exec ~/{}/pitwall-engine --bridge'", folder));
    m_pid = spawn({.program = findProgram(command.front(), m_context.environment, "/").orThrow(),
                   .arguments = command,
                   .environment = m_context.environment,
                   .output = theirs.get(),
                   .input = theirs.get(),
                   .errors = m_errors.get()})
                .orThrow();
    theirs = {};
    m_socket = std::move(ours);

    std::string_view nothing;
    const Duration deadline = steadyClock() + toolDeadline;
    std::optional<BridgeGreeting> greeting;
    while (!greeting)
        greeting = nextFrame(nothing, deadline).as<BridgeGreeting>();
    m_greeting = std::move(*greeting);
    exchange(frameText(Hello{.oldest = oldestProtocolVersion}) + frameText(StatusRequest{}));
}

ToolOutput RemoteEngine::hangUp() {
    m_socket = {};
    int status = 0;
    if (const int pid = std::exchange(m_pid, 0)) {
        kill(pid, SIGKILL);
        waitpid(pid, &status, 0);
    }
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 255, {}, readAt(m_errors.get(), 0, 16 * kibibyte)};
}

Frame RemoteEngine::nextFrame(std::string_view& unsent, Duration deadline) {
    constexpr int stopCheckMs = 100;
    for (;;) {
        if (auto frame = m_reader.next())
            return std::move(*frame);
        if (!m_socket || m_context.stop.stop_requested() || steadyClock() > deadline) {
            hangUp();
            failWith(fmt::format("The engine on {} does not answer.", m_context.target.address()));
        }
        pollfd ready{m_socket.get(), static_cast<short>(POLLIN | (unsent.empty() ? 0 : POLLOUT)), 0};
        poll(&ready, 1, stopCheckMs);
        if ((ready.revents & POLLOUT) != 0)
            unsent.remove_prefix(static_cast<std::size_t>(
                std::max<ssize_t>(0, send(m_socket.get(), unsent.data(), unsent.size(), MSG_NOSIGNAL | MSG_DONTWAIT))));
        if ((ready.revents & ~POLLOUT) != 0 && m_reader.fillFrom(m_socket.get()) == FrameReader::Fill::Ended) {
            const ToolOutput said = hangUp();
            failWith(fmt::format("The connection to the engine on {} ended. {}", m_context.target.address(),
                                 said.errors.empty() ? "" : said.complaint()));
        }
    }
}

std::string RemoteEngine::exchange(const std::string& request) {
    std::string_view unsent = request;
    for (const Duration deadline = steadyClock() + toolDeadline;;) {
        Frame frame = nextFrame(unsent, deadline);
        if (frame.kind == replyKind)
            return std::move(frame.body);
        if (auto refusal = frame.as<Refusal>()) {
            refusal->error.message = fmt::format("on {}, {}", m_context.target.name, refusal->error.message);
            throw ErrorException(refusal->error);
        }
        m_onNotice(frame);
    }
}

Status runBridge(const StatePaths& paths) {
    return tryCall([&] {
        // An engine of another version refuses this, and then refuses the far side in words that it can pass on.
        Client client(paths);
        const auto status = client.call(StatusRequest{});
        const Fd engine = connectTo(paths.socket);
        if (!engine)
            failWith(status ? "The engine has left" : status.error().message);

        Submitter submitter = ownSubmitter();
        submitter.environment = withLoginPath(std::move(submitter.environment));
        writeAll(STDOUT_FILENO, '\n' + frameText(BridgeGreeting{submitter}));

        std::array ends{pollfd{STDIN_FILENO, POLLIN, 0}, pollfd{engine.get(), POLLIN, 0}};
        for (std::array<char, 65536> buffer; poll(ends.data(), ends.size(), -1) >= 0;) {
            for (const pollfd& end : ends) {
                const ssize_t size = end.revents == 0 ? 0 : read(end.fd, buffer.data(), buffer.size());
                if (end.revents != 0 && (size <= 0 || !writeAll(end.fd == STDIN_FILENO ? engine.get() : STDOUT_FILENO,
                                                                {buffer.data(), static_cast<std::size_t>(size)})))
                    return Done{};
            }
        }
        return Done{};
    });
}

} // namespace pitwall
