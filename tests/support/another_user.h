#pragma once

#include "tests/support/checks.h"

#include <QLocalSocket>
#include <QScopeGuard>

#include <optional>
#include <unistd.h>

namespace pitwall::test {

inline constexpr uid_t nobody = 65534;

template <class Work>
auto asAnotherUser(Work work) {
    const auto restore = qScopeGuard([] {
        QCOMPARE(seteuid(0), 0);
        QCOMPARE(setegid(0), 0);
    });
    if (setegid(nobody) != 0 || seteuid(nobody) != 0)
        qFatal("cannot become another user");
    return work();
}

/// What comes back until the other side hangs up, or nothing if there was no connection.
inline std::optional<QByteArray> tellAsAnotherUser(const std::string& address, const std::string& frames) {
    QLocalSocket socket;
    if (address.starts_with('@'))
        socket.setSocketOptions(QLocalSocket::AbstractNamespaceOption);
    asAnotherUser([&] { socket.connectToServer(textOf(address).remove('@')); });
    if (socket.state() != QLocalSocket::ConnectedState)
        return std::nullopt;
    socket.write(frames.c_str());
    socket.waitForDisconnected(patienceMs);
    return socket.readAll();
}

} // namespace pitwall::test
