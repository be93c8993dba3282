#include "tests/support/loopback_server.h"

#include "tests/support/checks.h"

#include <QHostAddress>
#include <QJsonDocument>
#include <QProcess>
#include <QSsl>
#include <QSslCertificate>
#include <QSslConfiguration>
#include <QSslKey>
#include <QSslServer>
#include <QSslSocket>
#include <QTcpServer>
#include <QTcpSocket>
#include <optional>

namespace pitwall::test {
namespace {

QTcpServer* secureServer(const QString& certificate) {
    const QString key = certificate + ".key";
    QProcess openssl;
    openssl.start("openssl", {"req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test", "-addext",
                              "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate});
    if (!openssl.waitForFinished() || openssl.exitCode() != 0)
        qFatal("openssl made no certificate");

    QSslConfiguration configuration = QSslConfiguration::defaultConfiguration();
    configuration.setLocalCertificate(QSslCertificate(fileContent(certificate)));
    configuration.setPrivateKey(QSslKey(fileContent(key), QSsl::Rsa));
    configuration.setPeerVerifyMode(QSslSocket::VerifyNone);
    auto* server = new QSslServer;
    server->setSslConfiguration(configuration);
    return server;
}

std::optional<Request> wholeRequest(const QByteArray& bytes) {
    const qsizetype end = bytes.indexOf("\r\n\r\n");
    if (end < 0)
        return std::nullopt;
    QList<QByteArray> lines = bytes.first(end).split('\n');
    const QList<QByteArray> first = lines.takeFirst().split(' ');
    Request request{first.value(0), QUrl::fromEncoded(first.value(1)), {}, bytes.mid(end + 4)};
    for (const QByteArray& line : lines)
        request.headers[line.left(line.indexOf(':')).toLower()] = line.mid(line.indexOf(':') + 1).trimmed();
    return request.body.size() < request.headers.value("content-length").toInt() ? std::nullopt
                                                                                 : std::optional(request);
}

} // namespace

Reply::Reply(const QJsonObject& json) : Reply(200, QJsonDocument(json).toJson()) {}

LoopbackServer::LoopbackServer(Handler handler, const Options& options) : m_handler(std::move(handler)) {
    QTcpServer* server = options.certificate.isEmpty() ? new QTcpServer : secureServer(options.certificate);
    if (!server->listen(QHostAddress(options.address), static_cast<quint16>(options.port)))
        qFatal("cannot listen: %s", qPrintable(server->errorString()));
    m_url = QString("%1://%2:%3")
                .arg(options.certificate.isEmpty() ? "http" : "https", options.address)
                .arg(server->serverPort());
    QObject::connect(server, &QTcpServer::pendingConnectionAvailable, server,
                     [this, server] { serve(server->nextPendingConnection()); });
    QObject::connect(&m_thread, &QThread::finished, server, &QObject::deleteLater);
    server->moveToThread(&m_thread);
    m_thread.start();
}

LoopbackServer::~LoopbackServer() {
    m_thread.quit();
    m_thread.wait();
    // ThreadSanitizer cannot see that wait, but it sees this.
    const std::lock_guard lock(m_mutex);
}

void LoopbackServer::serve(QTcpSocket* socket) {
    QObject::connect(socket, &QTcpSocket::disconnected, socket, &QObject::deleteLater);
    QObject::connect(socket, &QTcpSocket::readyRead, socket, [this, socket, bytes = QByteArray()]() mutable {
        const auto request = wholeRequest(bytes += socket->readAll());
        if (!request)
            return;
        const std::lock_guard lock(m_mutex);
        m_requests.append(*request);
        const Reply reply = m_handler(*request);
        if (reply.status == 0)
            return;
        socket->write("HTTP/1.1 " + QByteArray::number(reply.status) + " -\r\nConnection: close\r\nContent-Length: " +
                      QByteArray::number(reply.body.size()) + "\r\n" + reply.headers + "\r\n" + reply.body);
        socket->disconnectFromHost();
    });
}

QList<Request> LoopbackServer::requests() const {
    const std::lock_guard lock(m_mutex);
    // A real copy, since the server goes on to change its list in place.
    return {m_requests.cbegin(), m_requests.cend()};
}

void LoopbackServer::locked(const std::function<void()>& change) const {
    const std::lock_guard lock(m_mutex);
    change();
}

} // namespace pitwall::test
