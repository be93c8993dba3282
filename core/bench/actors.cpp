#include "core/bench/actors.h"

#include "core/client/client.h"
#include "core/protocol/engine_messages.h"
#include "core/protocol/submission_messages.h"
#include "core/system/identity.h"
#include "core/system/spawn.h"
#include "core/system/unix_socket.h"

#include <csignal>
#include <poll.h>
#include <sys/wait.h>

namespace pitwall {

Actors::~Actors() {
    for (const auto& [pid, channel] : m_channels) {
        kill(pid, SIGKILL);
        waitpid(pid, nullptr, 0);
    }
}

void Actors::create(std::int64_t count) {
    const std::string program = siblingProgram("pitwall-actor");
    while (std::ssize(m_channels) < count) {
        auto [ours, theirs] = socketPair().orThrow();
        m_channels.emplace(spawn({.program = program, .environment = m_environment, .channel = theirs.get()}).orThrow(),
                           std::move(ours));
    }
}

void Actors::callAll(const ActorCall& call, const std::function<void()>& meanwhile) {
    constexpr int patienceMs = 250;
    const std::string frame = frameText(call);
    for (const auto& [pid, channel] : m_channels)
        sendAll(channel.get(), frame);
    for (const auto& [pid, channel] : m_channels) {
        for (pollfd answered{channel.get(), POLLIN, 0}; poll(&answered, 1, patienceMs) <= 0;)
            meanwhile();
        const auto answer = FrameReader().read(channel.get());
        if (!answer || answer->kind != replyKind)
            throw ErrorException(answer ? answer->as<Refusal>().value_or(Refusal()).error
                                        : failure("An actor ended before it answered"));
    }
}

int serveAsActor(int channel) {
    const auto paths = StatePaths::from(ownEnvironment());
    if (!paths)
        return 1;
    Client client(*paths, [](const StatePaths&) -> Status { return failure("The benchmark's engine has ended"); });
    const Submitter submitter = ownSubmitter();

    for (FrameReader calls; const auto frame = calls.read(channel);) {
        const Status done = tryCall([&] {
            const auto tasks = frame->as<ActorCall>().value_or(ActorCall()).tasks;
            if (tasks)
                client
                    .call(WaitRequest{
                        selectionOf(client.call(SubmitRequest{randomToken(), {*tasks}, submitter}).orThrow().jobs)})
                    .orThrow();
            else
                client.call(StatusRequest{}).orThrow();
            return Done{};
        });
        sendAll(channel, done ? frameText(replyKind, *done) : frameText(Refusal{done.error()}));
    }
    return 0;
}

} // namespace pitwall
