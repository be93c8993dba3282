#pragma once

#include "tests/support/loopback_server.h"
#include "tests/support/sandbox.h"
#include <QMap>
#include <functional>

namespace pitwall::test {

/// Cloud TPU's REST API for the project "test-project", with the shapes of its discovery documents.
class FakeTpuApi {
public:
    static constexpr const char* zone = "us-central1-c";

    /// With a path for its certificate it speaks HTTPS.
    explicit FakeTpuApi(const QString& certificate = {});

    /// A ready, healthy TPU VM with `changes` laid over it. A null takes a field away.
    void setNode(const QString& name, const QJsonObject& changes = {});
    void removeNode(const QString& name);
    static QString fullName(const QString& name);
    /// It is asked first, and may pass a request on by returning nothing.
    void intercept(std::function<std::optional<Reply>(const Request&)> handler);
    /// Points the sandbox at this API, with a token.
    void serve(Sandbox& box) const;
    /// The same, and adds it as the target "lab".
    void addTo(Sandbox& box) const;

    static Reply error(int status, const QString& message);

private:
    Reply answer(const Request& request);
    Reply page(const QUrl& url) const;

    QMap<QString, QJsonObject> m_nodes;
    std::function<std::optional<Reply>(const Request&)> m_interceptor;
    /// The node and the state that the operation under way leads to.
    std::pair<QString, QString> m_operation;

public:
    LoopbackServer server;
};

} // namespace pitwall::test
