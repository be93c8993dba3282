#include "tests/support/fake_tpu_api.h"
#include <QJsonDocument>
#include <QJsonValue>
#include <QUrlQuery>

namespace pitwall::test {
namespace {

constexpr const char* parent = "projects/test-project/locations/us-central1-c";
// A server may send fewer than were asked for.
constexpr int pageSize = 120;

} // namespace

FakeTpuApi::FakeTpuApi(const QString& certificate)
    : server([this](const Request& request) { return answer(request); }, {.certificate = certificate}) {}

QString FakeTpuApi::fullName(const QString& name) {
    return parent + ("/nodes/" + name);
}

void FakeTpuApi::setNode(const QString& name, const QJsonObject& changes) {
    QJsonObject node{{"name", fullName(name)},
                     {"state", "READY"},
                     {"health", "HEALTHY"},
                     {"acceleratorType", "v4-8"},
                     {"runtimeVersion", "tpu-ubuntu2204-base"},
                     {"apiVersion", "V2"},
                     {"schedulingConfig", QJsonObject{{"preemptible", true}}},
                     {"networkEndpoints", QJsonArray{QJsonObject{{"ipAddress", "127.0.0.2"}, {"port", 8470}}}}};
    for (const QString& key : changes.keys())
        node.insert(key, changes[key].isNull() ? QJsonValue(QJsonValue::Undefined) : changes[key]);
    server.locked([&] { m_nodes[name] = node; });
}

void FakeTpuApi::removeNode(const QString& name) {
    server.locked([&] { m_nodes.remove(name); });
}

void FakeTpuApi::intercept(std::function<std::optional<Reply>(const Request&)> handler) {
    server.locked([&] { m_interceptor = std::move(handler); });
}

void FakeTpuApi::serve(Sandbox& box) const {
    box.environment.insert("PITWALL_TPU_API_URL", server.url());
    box.environment.insert("PITWALL_TPU_TOKEN", "secret-token");
}

void FakeTpuApi::addTo(Sandbox& box) const {
    serve(box);
    const Outcome added = box.pitwall(
        {"target", "add", "lab", "--kind", "cloud-tpu", "--project", "test-project", "--zone", zone, "--poll", "1s"});
    QVERIFY2(added.status == 0, added.err);
}

Reply FakeTpuApi::error(int status, const QString& message) {
    return {status,
            QJsonDocument(QJsonObject{{"error", QJsonObject{{"code", status}, {"message", message}}}}).toJson()};
}

Reply FakeTpuApi::page(const QUrl& url) const {
    const int first = QUrlQuery(url).queryItemValue("pageToken", QUrl::FullyDecoded).section("&=", 1).toInt();
    QJsonArray nodes;
    for (const QJsonObject& node : m_nodes.values().mid(first, pageSize))
        nodes.append(node);
    QJsonObject json;
    if (!nodes.isEmpty())
        json["nodes"] = nodes;
    if (first + pageSize < m_nodes.size())
        json["nextPageToken"] = QString("a+/&=%1").arg(first + pageSize);
    return json;
}

Reply FakeTpuApi::answer(const Request& request) {
    if (const auto reply = m_interceptor ? m_interceptor(request) : std::nullopt)
        return *reply;
    if (!request.headers.value("authorization").startsWith("Bearer "))
        return error(401, "Request is missing required authentication credential.");
    if (request.url.path().section('/', 2, 5) != parent)
        return error(404, "Location not found.");

    const QString path = request.url.path().section('/', 6);
    const QString name = path.section('/', 1).section(':', 0, 0);
    QJsonObject operation{{"name", parent + QString("/operations/operation-1")}};
    if (path == "nodes")
        return page(request.url);
    if (path == "queuedResources")
        return QJsonObject{
            {"queuedResources", QJsonArray{QJsonObject{{"name", parent + QString("/queuedResources/big-run")},
                                                       {"state", QJsonObject{{"state", "WAITING_FOR_RESOURCES"}}}}}}};
    if (path == "operations/operation-1") {
        m_nodes[m_operation.first]["state"] = m_operation.second;
        operation["done"] = true;
        return operation;
    }
    if (!m_nodes.contains(name))
        return error(404, "Resource was not found.");
    if (request.method == "GET")
        return m_nodes[name];
    m_operation = {name, path.endsWith(":start") ? "READY" : "STOPPED"};
    return operation;
}

} // namespace pitwall::test
