#include "core/targets/cluster/sign_in.h"

#include "core/system/identity.h"
#include "core/system/unix_socket.h"
#include "core/targets/cluster/shell.h"

#include <poll.h>
#include <sys/socket.h>
#include <thread>
#include <unistd.h>

namespace pitwall {
namespace {

constexpr const char* addressVariable = "PITWALL_ASKPASS";
constexpr std::size_t longestText = 65536;

void answerQuestions(const std::stop_token& stop, const Fd& listener, const Prompter& prompter) {
    constexpr int stopCheckMs = 50;
    while (!stop.stop_requested()) {
        pollfd waiting{listener.get(), POLLIN, 0};
        const Fd asker = poll(&waiting, 1, stopCheckMs) > 0 ? acceptFrom(listener.get()) : Fd();
        const auto question = asker ? readAll(asker.get(), "ssh's question", longestText) : failure("none");
        if (const auto answer = question ? prompter(*question) : std::nullopt)
            sendAll(asker.get(), *answer + '\n');
    }
}

} // namespace

bool isOpenQuestion(std::string_view question) {
    return question.find("(yes/no") != std::string_view::npos || question.find("'yes', 'no'") != std::string_view::npos;
}

void signIn(const ClusterDriver::Context& context, const Prompter& prompter) {
    if (!context.target.host)
        return;
    const std::string address = "@pitwall-askpass-" + randomToken();
    const Fd listener = listenAt(address).orThrow();
    const std::jthread answerer(answerQuestions, std::cref(listener), std::cref(prompter));
    // Before version 8.4, ssh asks a program only if it believes in a display.
    Shell(context).signIn({"SSH_ASKPASS=" + siblingProgram("pitwall-askpass"), "SSH_ASKPASS_REQUIRE=force",
                           "DISPLAY=" + lookUp(context.environment, "DISPLAY").value_or("none"),
                           fmt::format("{}={}", addressVariable, address)});
}

int relayQuestion(const std::string& question) {
    const Fd socket = connectTo(ownVariable(addressVariable).value_or(""));
    if (!socket || !sendAll(socket.get(), question) || shutdown(socket.get(), SHUT_WR) != 0)
        return 1;
    const auto answer = readAll(socket.get(), "the answer", longestText);
    return answer && !answer->empty() && writeAll(STDOUT_FILENO, *answer) ? 0 : 1;
}

} // namespace pitwall
