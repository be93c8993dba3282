#pragma once

#include "tests/support/loopback_server.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QUrlQuery>

namespace pitwall::test {

/// The dashboard of a Ray cluster with one node and one GPU, under the second autoscaler. A job runs from when it is
/// submitted until the test or a stop ends it. Like Ray 2.52, it serves a log only whole or by its last lines.
class FakeRay {
public:
    struct Job {
        QString entrypoint;
        QString status = "RUNNING";
        QJsonValue exitCode;
        QByteArray log;
        QJsonValue errorType;
    };

    struct State {
        QString version = "2.52.1";
        QMap<QString, Job> jobs;
        /// By name.
        QMap<QString, QByteArray> packages;
        /// Requests that begin so are never answered: "PUT /api/packages/", or for one whole path "POST /api/jobs/$".
        QString hanging;
        int hung = 0;
        qint64 logBytesServed = 0;
    };

    QString url() const { return m_server.url(); }

    void change(const std::function<void(State&)>& steps) {
        m_server.locked([&] { steps(m_state); });
    }

    template <class Steps>
    auto read(Steps steps) const {
        decltype(steps(m_state)) value{};
        m_server.locked([&] { value = steps(m_state); });
        return value;
    }

    void print(const QString& id, const QByteArray& text) {
        change([&](State& state) { state.jobs[id].log += text; });
    }

    void exit(const QString& id, int code) {
        change([&](State& state) {
            state.jobs[id].status = code == 0 ? "SUCCEEDED" : "FAILED";
            state.jobs[id].exitCode = code;
        });
    }

private:
    Reply answer(const Request& request) {
        const QString path = request.url.path();
        const QString call = request.method + ' ' + path;
        if (!m_state.hanging.isEmpty() && (call + '$').startsWith(m_state.hanging))
            return ++m_state.hung, Reply(0);
        if (call == "POST /api/jobs/")
            return submit(QJsonDocument::fromJson(request.body).object());
        if (call == "GET /api/jobs/")
            return list();
        if (path.startsWith("/api/jobs/"))
            return answerForJob(path.section('/', 3, 3), path.section('/', 4));
        if (call.startsWith("PUT /api/packages/gcs/"))
            return m_state.packages[path.section('/', 4)] = request.body, Reply();
        if (path == "/api/v0/logs/file")
            return serveFile(QUrlQuery(request.url));
        if (path == "/api/version")
            return QJsonObject{{"ray_version", m_state.version}};

        static const QMap<QString, QByteArray> pages{
            {"/api/v0/actors", R"({"data":{"result":{"result":[]}}})"},
            {"/api/v0/nodes", R"({"data":{"result":{"result":[{"node_id":"n","node_ip":"head","state":"ALIVE",
                                  "resources_total":{"CPU":64,"GPU":1}}]}}})"},
            {"/api/cluster_status", R"({"data":{"clusterStatus":null}})"},
            {"/nodes",
             R"({"data":{"nodeLogicalResources":{"n":"0.0/64.0 CPU\n0.0/1.0 GPU\n0B/8.00GiB memory"},"summary":[{"raylet":{"nodeId":"n"},
                           "gpus":[{"index":0,"utilizationGpu":77,"memoryUsed":1000,"memoryTotal":8000,"powerMw":250000}]}]}})"}};
        return pages.contains(path) ? Reply(200, pages[path]) : Reply(path == "/api/v0/logs" ? 400 : 404);
    }

    Reply submit(const QJsonObject& request) {
        const QString id = request["submission_id"].toString();
        if (m_state.jobs.contains(id))
            return {500, "Job with that submission_id already exists"};
        const QString entrypoint = request["entrypoint"].toString();
        m_state.jobs[id] = {.entrypoint = entrypoint,
                            .log = ("2026-01-01 INFO -- Runtime env is setting up.\nRunning entrypoint for job " + id +
                                    ": " + entrypoint + '\n')
                                       .toUtf8()};
        return QJsonObject{{"submission_id", id}};
    }

    QJsonObject describe(const QString& id) {
        const Job& job = m_state.jobs[id];
        return {{"submission_id", id},        {"entrypoint", job.entrypoint},     {"status", job.status},
                {"driver_node_id", "n"},      {"driver_exit_code", job.exitCode}, {"start_time", 1.7e12},
                {"error_type", job.errorType}};
    }

    Reply list() {
        QJsonArray jobs;
        for (const QString& id : m_state.jobs.keys())
            jobs.append(describe(id));
        return {200, QJsonDocument(jobs).toJson()};
    }

    Reply answerForJob(const QString& id, const QString& action) {
        if (!m_state.jobs.contains(id))
            return {404};
        if (action == "logs")
            return QJsonObject{{"logs", QString(m_state.jobs[id].log)}};
        if (action == "stop")
            m_state.jobs[id].status = "STOPPED";
        return describe(id);
    }

    Reply serveFile(const QUrlQuery& query) {
        const QByteArray& log = m_state.jobs[query.queryItemValue("filename").chopped(4).mid(11)].log;
        qsizetype start = 0;
        if (int lines = query.queryItemValue("lines").toInt(); lines >= 0) {
            for (start = log.size(); start > 0 && lines > 0; --lines)
                start = start > 1 ? log.lastIndexOf('\n', start - 2) + 1 : 0;
        }
        m_state.logBytesServed += log.size() - start;
        return {200, (m_state.version < "2.35" ? "1" : "") + log.sliced(start)};
    }

    State m_state;
    LoopbackServer m_server{[this](const Request& request) { return answer(request); }};
};

} // namespace pitwall::test
