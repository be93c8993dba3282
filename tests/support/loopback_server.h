#pragma once

#include <QJsonObject>
#include <QMap>
#include <QThread>
#include <QUrl>
#include <functional>
#include <mutex>

class QTcpSocket;

namespace pitwall::test {

struct Request {
    QByteArray method;
    QUrl url;
    /// By lower-case name.
    QMap<QByteArray, QByteArray> headers;
    QByteArray body;
};

struct Reply {
    Reply(int code = 200, QByteArray text = {}, QByteArray more = {})
        : status(code), body(std::move(text)), headers(std::move(more)) {}
    Reply(const QJsonObject& json);

    /// Zero never answers.
    int status;
    QByteArray body;
    /// Whole lines.
    QByteArray headers;
};

/// An HTTP server on a thread of its own, so that a test can call a blocking client.
class LoopbackServer {
public:
    using Handler = std::function<Reply(const Request&)>;
    struct Options {
        QString address = "127.0.0.1";
        int port = 0;
        /// Where to write a self-signed certificate. With one, it speaks HTTPS.
        QString certificate;
    };

    LoopbackServer(Handler handler, const Options& options);
    explicit LoopbackServer(Handler handler) : LoopbackServer(std::move(handler), Options()) {}
    ~LoopbackServer();

    int port() const { return m_url.port(); }
    QString url() const { return m_url.toString(); }
    QList<Request> requests() const;
    /// Runs `change` while the handler does not.
    void locked(const std::function<void()>& change) const;

private:
    void serve(QTcpSocket* socket);

    Handler m_handler;
    QThread m_thread;
    QUrl m_url;
    mutable std::mutex m_mutex;
    QList<Request> m_requests;
};

} // namespace pitwall::test
