#include "core/targets/cloud_tpu/tpu_client.h"
#include "tests/support/checks.h"
#include "tests/support/fake_tpu_api.h"
#include <QFile>
#include <QJsonDocument>
#include <atomic>

using namespace pitwall;
using namespace pitwall::test;
using namespace std::chrono_literals;

namespace {

template <class Work>
QString errorOf(Work work) {
    const Status status = tryCall([&] { return work(), Done{}; });
    return status ? "no error" : textOf(status.error().message);
}

QJsonObject symptoms(const QList<std::pair<const char*, const char*>>& typesAndTimes) {
    QJsonArray all;
    for (const auto& [type, time] : typesAndTimes)
        all.append(QJsonObject{{"symptomType", type}, {"createTime", QString("2000-01-01T%1Z").arg(time)}});
    return {{"symptoms", all}};
}

/// The real client, with a clock that moves only when it sleeps.
struct Rig {
    explicit Rig(const QString& certificate = {}) : api(certificate) { api.setNode("tpu_name"); }

    TpuClient client() {
        target.apiUrl = api.server.url().toStdString();
        TpuClient made(target, environment);
        made.pace = Pace([this] { return began + std::chrono::seconds(seconds); },
                         [this](Duration length) { seconds += sleeps.emplace_back(length / 1s); });
        return made;
    }

    /// Answers the next requests with these, and then as usual.
    void replyWith(QList<Reply> replies) {
        api.intercept([replies](const Request&) mutable {
            return replies.isEmpty() ? std::nullopt : std::optional(replies.takeFirst());
        });
    }

    FakeTpuApi api;
    Target target{.name = "lab", .project = "test-project", .zones = {FakeTpuApi::zone}};
    Environment environment{"PITWALL_TPU_TOKEN=secret-token"};
    const TpuName name{"test-project", FakeTpuApi::zone, "tpu_name"};
    const TimePoint began = parseTimestamp("2000-01-01T00:30:00.000Z").value();
    std::atomic<std::int64_t> seconds = 0;
    QList<std::int64_t> sleeps;
};

} // namespace

/// The names that begin with a number are the reference cases of TensorFlow's cloud-tpu-client.
class TpuClientTest : public QObject {
    Q_OBJECT

    using Names = std::vector<std::string>;

    static TpuAddress direct(const std::string& address) { return resolveTpu({Names{address}}, {}).orThrow(); }

private slots:
    void needsExactlyOneName() {
        QCOMPARE(resolveTpu({}, {}).error().message, "Please provide a TPU Name to connect to.");
        QCOMPARE(resolveTpu({Names{"a", "b"}}, {}).error().message,
                 "Using multiple TPUs in a single session is not yet implemented");
        QCOMPARE(resolveTpu({Names{}}, {}).error().message, "At least one TPU must be specified.");
    }

    void anArgumentOrAVariableResolves() {
        const LoopbackServer metadata([](const Request& request) {
            if (request.headers.value("metadata-flavor") != "Google" || request.headers.contains("authorization"))
                return Reply(403);
            return Reply(200,
                         request.url.path().endsWith("project-id") ? "test-project" : "projects/1/zones/us-central1-c");
        });
        const std::string host = "GCE_METADATA_HOST=127.0.0.1:" + std::to_string(metadata.port());
        Rig rig;
        rig.target.apiVersion = "v1";
        for (const QJsonValue& state : {QJsonValue("READY"), QJsonValue()}) {
            rig.api.setNode("tpu_name",
                            {{"state", state}, {"networkEndpoints", {}}, {"ipAddress", "10.1.2.3"}, {"port", "8470"}});
            for (
                const auto& address :
                {resolveTpu({Names{"tpu_name"}}, {host}), resolveTpu({}, {host, "TPU_NAME=tpu_name"}),
                 resolveTpu(
                     {},
                     {R"(TPU_CONFIG={"tpu_node_name":"tpu_name","project":"test-project","zone":"us-central1-c"})"})}) {
                QCOMPARE(std::get<TpuName>(*address).full(), rig.name.full());
                QCOMPARE(endpointsText(rig.client().endpoints(*address)), "grpc://10.1.2.3:8470");
            }
        }
        QVERIFY(rig.api.server.requests().first().url.path().startsWith("/v1/"));
    }

    void givenPartsAreKeptWithNoTraffic() {
        const LoopbackServer metadata([](const Request&) { return Reply(200, "other"); });
        const Environment environment{"GCE_METADATA_IP=127.0.0.1:" + std::to_string(metadata.port())};
        const auto bytes = [](const char16_t* text) { return QString::fromUtf16(text).toStdString(); };
        for (const TpuChoice& choice : {TpuChoice{Names{"tpu_name"}, "project", "zone", true},
                                        TpuChoice{Names{bytes(u"tpu_name")}, bytes(u"project"), bytes(u"zone")}})
            QCOMPARE(std::get<TpuName>(*resolveTpu(choice, environment)).full(),
                     "projects/project/locations/zone/nodes/tpu_name");
        VERIFY_CONTAINS(resolveTpu({Names{"tpu_name"}}, environment).error().message, "--metadata");
        QVERIFY(metadata.requests().isEmpty());
    }

    void takesDirectAddresses() {
        const auto address = std::get<DirectTpu>(direct("grpc://1.2.3.4:8470"));
        QCOMPARE(address.name, "grpc://1.2.3.4:8470");
        QVERIFY((address.endpoints == std::vector<TpuEndpoint>{{"1.2.3.4", 8470}}));
        QVERIFY((*parseEndpoints("1.2.3.4:2000,grpc://5.6.7.8") ==
                 std::vector<TpuEndpoint>{{"1.2.3.4", 2000}, {"5.6.7.8", 8470}}));
        QCOMPARE(std::get<DirectTpu>(*resolveTpu({}, {"KUBE_GOOGLE_CLOUD_TPU_ENDPOINTS=grpc://[::1]", "TPU_NAME=x"}))
                     .endpoints.at(0)
                     .address,
                 "::1");
        QVERIFY(!parseEndpoints("a/b:1"));
        QVERIFY(!parseEndpoints("a:99999"));
        QVERIFY(!resolveTpu({Names{"../x"}, "p", "z"}, {}));
    }

    void hasNoEndpointsUntilReady() {
        Rig rig;
        rig.api.setNode("tpu_name", {{"state", {}}, {"health", {}}});
        QCOMPARE(errorOf([&] { rig.client().endpoints(rig.name); }),
                 R"(TPU "tpu_name" is not yet ready; state: "None")");
    }

    void givesFactsDespiteTheState() {
        Rig rig;
        rig.api.setNode("tpu_name", {{"state", "PREEMPTED"},
                                     {"acceleratorType", "v3-8"},
                                     {"runtimeVersion", {}},
                                     {"tensorflowVersion", "nightly"}});
        const TpuNode node = rig.client().status(rig.name);
        QCOMPARE(node.acceleratorType, "v3-8");
        QCOMPARE(node.health, "HEALTHY");
        QCOMPARE(rig.client().runtimeVersion(rig.name), "nightly");
    }

    void aDirectTpuIsRecoverableAndTheApiIsNotAsked() {
        Rig rig;
        rig.api.setNode("tpu_name",
                        symptoms({{"OUT_OF_MEMORY", "00:29:30.123456"}, {"HBM_OUT_OF_MEMORY", "00:29:30.123456"}}));
        const TpuNode node = rig.client().status(direct("grpc://127.0.0.2:8470"));
        QVERIFY(node.recoverable);
        QVERIFY(!node.state);
        QVERIFY(!node.health);
        QVERIFY(!node.symptoms);
        QVERIFY(!node.acceleratorType);
        QVERIFY(rig.api.server.requests().isEmpty());
    }

    void isRecoverableByState() {
        Rig rig;
        for (const QJsonValue& state :
             QList<QJsonValue>{{}, "READY", "STOPPED", "A_NEW_STATE", "PREEMPTED", "TERMINATED"}) {
            rig.api.setNode("tpu_name", {{"state", state}});
            QCOMPARE(rig.client().status(rig.name).recoverable, state != "PREEMPTED" && state != "TERMINATED");
        }
    }

    void isRecoverableBySymptom() {
        for (const bool hbm : {false, true}) {
            Rig rig;
            const char* type = hbm ? "HBM_OUT_OF_MEMORY" : "OUT_OF_MEMORY";
            const auto recoverable = [&](const QJsonObject& changes) {
                rig.api.setNode("tpu_name", changes);
                return rig.client().status(rig.name).recoverable;
            };
            QVERIFY(!recoverable(symptoms({{type, "00:29:30.123456"}})));
            QVERIFY(!recoverable(
                symptoms({{"LOW_MEMORY", "00:29:40.1"}, {type, "00:29:30"}, {"LOW_MEMORY", "00:29:20.1"}})));
            QVERIFY(recoverable(symptoms({{type, "00:28:20.123456"}})));
            QVERIFY(recoverable(symptoms({{"LOW_MEMORY", "00:29:40.1"}})));
            QVERIFY(recoverable(symptoms({{type, "00:28:30.9"}})));
            QVERIFY(!recoverable(symptoms({{type, "00:28:31.0"}})));
            QVERIFY(!recoverable(symptoms({{type, "00:31:00.0"}})));
            rig.target.oomEnds = {.runtime = hbm, .hbm = !hbm};
            QVERIFY(recoverable(symptoms({{type, "00:29:30.123456"}})));
            rig.target.oomEnds = {.runtime = !hbm, .hbm = hbm};
            QVERIFY(!recoverable(symptoms({{type, "00:29:30.123456"}})));
        }
    }

    void waitsUntilHealthy() {
        Rig rig;
        rig.api.intercept([&](const Request&) {
            return QJsonObject{{"health", rig.seconds < 30   ? "UNHEALTHY_MAINTENANCE"
                                          : rig.seconds < 40 ? "TIMEOUT"
                                          : rig.seconds < 60 ? QJsonValue()
                                                             : "HEALTHY"}};
        });
        rig.client().waitUntilHealthy(rig.name, 80s, 5s);
        QCOMPARE(rig.seconds, 60);
        QCOMPARE(rig.sleeps.size(), 12);
    }

    void waitingForHealthTimesOut() {
        Rig rig;
        rig.api.intercept([&](const Request&) {
            return QJsonObject{{"health", rig.seconds < 50 ? "UNHEALTHY_MAINTENANCE" : "TIMEOUT"}};
        });
        QCOMPARE(errorOf([&] { rig.client().waitUntilHealthy(rig.name, 80s, 5s); }),
                 R"(Timed out waiting for TPU "tpu_name" to become healthy)");
        QCOMPARE(rig.seconds, 80);
        QCOMPARE(rig.sleeps.size(), 16);
    }

    void everyWorkerGetsTheVersionAndNoToken() {
        const LoopbackServer first([](const Request&) { return Reply(); }, {.address = "127.0.0.2"});
        const LoopbackServer second(
            [](const Request& request) {
                return Reply(request.url.path().endsWith("none")  ? 404
                             : request.url.path().endsWith("bad") ? 500
                                                                  : 200);
            },
            {"127.0.0.3", first.port()});
        Rig rig;
        rig.environment.push_back("PITWALL_TPU_WORKER_PORT=" + std::to_string(first.port()));
        rig.api.setNode("tpu_name", {{"networkEndpoints", QJsonArray{QJsonObject{{"ipAddress", "127.0.0.2"}},
                                                                     QJsonObject{{"ipAddress", "127.0.0.3"}}}}});
        for (const auto restart :
             {std::optional<Restart>(), std::optional(Restart::Always), std::optional(Restart::IfNeeded)})
            rig.client().setRuntimeVersion(rig.name, "1.15", restart);
        for (const LoopbackServer* worker : {&first, &second}) {
            QStringList seen;
            for (const Request& request : worker->requests())
                seen.append(request.method + request.headers.value("authorization") + ' ' + request.url.toString());
            QCOMPARE(seen.join(' '), "POST /requestversion/1.15 POST /requestversion/1.15?restartType=always POST "
                                     "/requestversion/1.15?restartType=ifNeeded");
        }
        VERIFY_CONTAINS(errorOf([&] { rig.client().setRuntimeVersion(rig.name, "none"); }),
                        "has no runtime version none. 1 of 2");
        VERIFY_CONTAINS(errorOf([&] { rig.client().setRuntimeVersion(rig.name, "bad"); }),
                        "Failed to configure worker 127.0.0.3");
    }

    void setsTheVersionOfADirectTpu() {
        QList<Reply> replies{{200, "{}"}, {200, R"({"currentVersion":"someVersion"})"}, {404}};
        const LoopbackServer worker([&](const Request&) { return replies.takeFirst(); });
        Rig rig;
        rig.environment.push_back("PITWALL_TPU_WORKER_PORT=" + std::to_string(worker.port()));
        for (const auto& expected : std::vector<std::optional<std::string>>{{}, "someVersion", {}})
            QVERIFY(rig.client().runtimeVersion(direct("grpc://127.0.0.1:8470")) == expected);
        QCOMPARE(worker.requests().last().method + worker.requests().last().url.toString(), "GET/requestversion");
    }

    void httpsWithAFreshTokenFromGcloud() {
        const QTemporaryDir folder;
        Rig rig(folder.filePath("certificate"));
        QFile::link(PITWALL_SOURCE_DIR "/tests/support/fake_gcloud", folder.filePath("gcloud"));
        rig.environment = {"HOME=" + folder.path().toStdString(), "PATH=" + folder.path().toStdString() + ":/usr/bin"};
        VERIFY_CONTAINS(errorOf([&] { rig.client().status(rig.name); }), "certificate");

        rig.environment.push_back("SSL_CERT_FILE=" + folder.filePath("certificate").toStdString());
        TpuClient client = rig.client();
        const auto tokenUsed = [&] {
            return client.status(rig.name), rig.api.server.requests().last().headers["authorization"];
        };
        QCOMPARE(tokenUsed(), "Bearer token-2");
        QCOMPARE(tokenUsed(), "Bearer token-2");
        rig.seconds += 3600;
        QCOMPARE(tokenUsed(), "Bearer token-3");
        rig.replyWith({FakeTpuApi::error(401, "expired")});
        QCOMPARE(tokenUsed(), "Bearer token-4");
    }

    void errorsNameTheirRemedyAndNeverTheToken() {
        Rig rig;
        const LoopbackServer elsewhere([](const Request&) { return Reply(); });
        for (const auto& [status, remedy] :
             {std::pair(401, "Renew"), {403, "is enabled"}, {404, "the zone"}, {302, "not followed"}}) {
            Reply reply = FakeTpuApi::error(status, "No to secret-token.");
            reply.headers = "Location: " + elsewhere.url().toUtf8() + "\r\n";
            rig.replyWith({reply, reply});
            const QString error = errorOf([&] { rig.client().status(rig.name); });
            VERIFY_CONTAINS(error, remedy);
            QVERIFY(error.startsWith("Could not lookup TPU metadata from name 'tpu_name'"));
            QVERIFY(!error.contains("secret"));
        }
        QVERIFY(elsewhere.requests().isEmpty());
        QVERIFY(rig.sleeps.isEmpty());
        rig.replyWith({{200, "<html>Sign in"}});
        VERIFY_CONTAINS(errorOf([&] { rig.client().status(rig.name); }), "sign-in page");
    }

    void backsOffButNeverRepeatsAChangeThatMayHaveBeenMade() {
        Rig rig;
        rig.replyWith({{429, "", "Retry-After: 7\r\n"}, {500}, {503}});
        QVERIFY(rig.client().status(rig.name).isReady());
        QCOMPARE(rig.sleeps, (QList<std::int64_t>{7, 2, 4}));
        rig.replyWith({{500}});
        VERIFY_CONTAINS(errorOf([&] { rig.client().stop(rig.name); }), "500");
    }

    void aSilentServerMeetsTheDeadline() {
        Rig rig;
        rig.api.intercept([](const Request&) { return Reply(0); });
        TpuClient client = rig.client();
        client.session.requestDeadline = 50ms;
        VERIFY_CONTAINS(errorOf([&] { client.status(rig.name); }), "no answer");
    }

    void anOperationIsFollowedAndMayFailInsideA200() {
        Rig rig;
        rig.client().stop(rig.name);
        QVERIFY(rig.client().status(rig.name).state == "STOPPED");
        rig.replyWith({QJsonObject{{"name", "projects/p/locations/z/operations/o"}},
                       QJsonObject{{"done", true},
                                   {"error", QJsonObject{{"code", 8}, {"message", "There is no more capacity."}}}}});
        QCOMPARE(errorOf([&] { rig.client().start(rig.name); }), "Cannot start tpu_name: There is no more capacity.");
    }

    void listsEveryPageAndNamesWhatIsMissing() {
        Rig rig;
        for (int index = 1; index < 500; ++index)
            rig.api.setNode(QString("n%1").arg(index));
        rig.target.zones.emplace_back("nowhere");
        const TpuListing listing = rig.client().list();
        QCOMPARE(listing.nodes.size(), 500U);
        QCOMPARE(listing.queued.at(0).text(), "big-run: waiting for resources");
        QCOMPARE(listing.unreachable.size(), 1);
        QVERIFY(listing.unreachable.contains("nowhere"));
        rig.replyWith({QJsonObject{{"unreachable", QJsonArray{"projects/test-project/locations/asia-east1-c"}}}});
        QVERIFY(rig.client().list().unreachable.contains("asia-east1-c"));
    }

    void theCommandLinePrintsAStatus() {
        FakeTpuApi api;
        Sandbox box;
        api.serve(box);
        api.setNode("a", {{"state", "CREATING"}});
        const QStringList where{"a", "--project", "test-project", "--zone", FakeTpuApi::zone, "--json"};
        QCOMPARE(QJsonDocument::fromJson(box.pitwall(QStringList{"tpu", "status"} + where).out)["endpoints"],
                 QJsonValue::Null);
        const QJsonDocument node = QJsonDocument::fromJson(box.pitwall(QStringList{"tpu", "start"} + where).out);
        QCOMPARE(node["name"], FakeTpuApi::fullName("a"));
        QCOMPARE(node["endpoints"][0]["port"], 8470);
        QCOMPARE(box.pitwall({"tpu", "status"}).status, 2);
    }
};

PITWALL_SUITE(TpuClientTest, engine, threaded)
#include "tpu_client_test.moc"
