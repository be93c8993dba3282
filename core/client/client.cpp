#include "core/client/client.h"

#include "core/process/process_table.h"
#include "core/protocol/engine_messages.h"
#include "core/system/identity.h"
#include "core/system/spawn.h"
#include "core/system/unix_socket.h"

#include <fmt/format.h>

#include <poll.h>
#include <sys/socket.h>

#include <thread>

namespace pitwall {
namespace {

constexpr Duration startDeadline = std::chrono::seconds(60);
// An engine that keeps dying on the same request must not be restarted for ever.
constexpr int maxQuickLosses = 20;

bool becomesReadable(const Fd& socket) {
    constexpr int patienceMs = 3000;
    pollfd readable{socket.get(), POLLIN, 0};
    return poll(&readable, 1, patienceMs) != 0;
}

} // namespace

Status startHeadlessEngine(const StatePaths& paths) {
    return tryCall([&] {
        auto [ours, theirs] = socketPair().orThrow();
        const std::string program = siblingProgram("pitwall-engine");
        spawnDetached({.program = program,
                       .arguments = {program, "--detach"},
                       .environment = paths.serviceEnvironment(),
                       .channel = theirs.get()})
            .orThrow();
        theirs = {};
        // The engine closes the channel when it listens, and writes to it only to say why it cannot.
        if (const auto complaint = readAll(ours.get(), "the engine's answer", 65536); complaint && !complaint->empty())
            throw ErrorException(failure(*complaint));
        return Done{};
    });
}

Client::Client(StatePaths paths, EngineStarter startEngine)
    : m_paths(std::move(paths)), m_startEngine(std::move(startEngine)) {}

bool Client::attach() {
    if (!m_socket) {
        Fd socket = connectTo(m_paths.socket);
        if (socket && sendAll(socket.get(), frameText(Hello{.oldest = oldestProtocolVersion})))
            setSocket(std::move(socket));
    }
    return static_cast<bool>(m_socket);
}

Status Client::connect() {
    const Duration deadline = steadyClock() + startDeadline;
    for (Duration pause(1); !attach(); pause = std::min(pause * 2, Duration(250))) {
        if (isInterrupted())
            return failure("The request was cancelled");
        if (steadyClock() > deadline) {
            return failure(fmt::format("An engine holds {} but does not answer at {}", m_paths.lock(), m_paths.socket));
        }
        if (auto started = m_startEngine(m_paths); !started)
            return started;
        // Another engine holds the lock, and is either about to listen or about to leave.
        if (!attach())
            std::this_thread::sleep_for(pause);
    }
    return Done{};
}

Result<std::string> Client::exchange(const std::string& request) {
    if (request.size() > maxFrameBytes)
        return badInput("The request is larger than the limit of " + formatBytes(maxFrameBytes));
    for (int quickLosses = 0; quickLosses < maxQuickLosses;) {
        if (const auto connected = connect(); !connected)
            return connected.error();
        const Duration sentAt = steadyClock();
        if (auto answer = exchangeOnce(request, {}))
            return std::move(*answer);
        if (m_engineWasStopped)
            return failure("The engine was stopped. Its jobs are kept, and the next command starts it again.");
        quickLosses = steadyClock() - sentAt < std::chrono::seconds(5) ? quickLosses + 1 : 0;
    }
    return failure("The engine keeps ending before it answers; see " + m_paths.engineLog());
}

std::optional<Result<std::string>> Client::exchangeOnce(const std::string& request, const NoticeReceiver& onNotice) {
    // If the engine has gone, reading tells how.
    sendAll(m_socket.get(), request);
    for (;;) {
        if (const Status awaited = awaitAnswer(); !awaited) {
            setSocket({});
            return awaited.error();
        }
        auto frame = nextNotice();
        if (!frame)
            return std::nullopt;
        if (frame->kind == replyKind)
            return std::move(frame->body);
        if (const auto refusal = frame->as<Refusal>())
            return refusal->error;
        if (onNotice)
            onNotice(*frame);
    }
}

Status Client::awaitAnswer() {
    while (m_onSilence && m_socket && m_reader.isEmpty() && !becomesReadable(m_socket)) {
        if (Status goesOn = m_onSilence(whyUnanswered()); !goesOn)
            return goesOn;
    }
    return Done{};
}

/// A request may rightly take days, so the engine is asked something that does not.
std::optional<std::string> Client::whyUnanswered() const {
    const auto engine = readProcess(peerProcess(m_socket).value_or(0));
    if (engine && engine->suspended)
        return fmt::format("The engine, process {0}, is suspended, as by Ctrl+Z. Continue it with: kill -CONT {0}",
                           engine->pid);
    const Fd probe = connectTo(m_paths.socket);
    if (!probe ||
        !sendAll(probe.get(), frameText(Hello{.oldest = oldestProtocolVersion}) + frameText(StatusRequest{})) ||
        becomesReadable(probe))
        return std::nullopt;
    return fmt::format("The engine{} does not answer. Its disk may be hanging; ending it harms no job.",
                       engine ? fmt::format(", process {},", engine->pid) : "");
}

std::optional<Frame> Client::nextNotice() {
    auto frame = m_socket ? m_reader.read(m_socket.get()) : std::nullopt;
    if (frame && frame->kind != Stopped::kind)
        return frame;
    m_engineWasStopped = frame.has_value();
    setSocket({});
    return std::nullopt;
}

void Client::forgetEndedConnection() {
    if (pollfd ended{m_socket.get(), POLLIN, 0}; m_socket && poll(&ended, 1, 0) > 0)
        setSocket({});
}

void Client::interrupt() {
    const std::lock_guard lock(m_mutex);
    m_interrupted = true;
    if (m_socket)
        shutdown(m_socket.get(), SHUT_RDWR);
}

bool Client::isInterrupted() {
    const std::lock_guard lock(m_mutex);
    return m_interrupted;
}

void Client::setSocket(Fd socket) {
    const std::lock_guard lock(m_mutex);
    m_socket = m_interrupted ? Fd() : std::move(socket);
    m_reader = {};
}

Job fetchJob(Client& client, const std::string& id) {
    auto jobs = client.call(ShowRequest{{id}}).orThrow().jobs;
    if (jobs.size() != 1)
        throw ErrorException(
            badInput(fmt::format("{} is a sweep; name one of its jobs, which 'pitwall jobs --expand' lists", id)));
    return std::move(jobs.front());
}

Selection selectionOf(const std::vector<JobId>& jobs) {
    Selection ids;
    ids.reserve(jobs.size());
    for (const JobId job : jobs)
        ids.push_back(toString(job));
    return ids;
}

} // namespace pitwall
