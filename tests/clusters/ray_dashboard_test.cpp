#include "tests/support/fake_ray.h"
#include "tests/support/sandbox.h"

using namespace pitwall::test;

/// The real programs against a stand-in for Ray's dashboard.
class RayDashboardTest : public QObject {
    Q_OBJECT

    std::optional<FakeRay> m_ray;
    std::optional<Sandbox> m_box;

    void addTarget() {
        m_box->output({"target", "add", "ray", "--kind", "ray", "--url", m_ray->url(), "--poll", "1s", "--copy"});
    }

    QString launch() { return m_box->submit({"--on", "ray", "--cwd", "code", "--", "./train"}); }

    /// Its id here, and Ray's.
    std::pair<QString, QString> startRunning() {
        const QString id = launch();
        [&] { EVENTUALLY_EQUAL(m_box->state(id), "running"); }();
        return {id, m_box->field(id, "id_on_target")};
    }

    static QByteArray numberedLines(int first, int count) {
        QByteArray lines;
        for (int number = first; number < first + count; ++number)
            lines += QByteArray::number(number).leftJustified(999, '.') + '\n';
        return lines;
    }

    QByteArray copyOfLog(const QString& id) const { return fileContent(m_box->field(id, "log_path")); }
    qint64 logBytesServed() const {
        return m_ray->read([](const FakeRay::State& state) { return state.logBytesServed; });
    }
    QString statusInRay(const QString& id) const {
        return m_ray->read([&](const FakeRay::State& state) { return state.jobs[id].status; });
    }

private slots:
    void init() {
        m_ray.emplace();
        m_box.emplace();
        writeFile(m_box->path("code/train"), "#!/bin/sh\n", true);
    }

    void cleanup() {
        m_box->pitwall({"target", "remove", "ray", "--force"});
        m_box.reset();
        m_ray.reset();
    }

    void aJobThatRayGaveUpWaitingForGoesOverAgain() {
        addTarget();
        const auto [id, inRay] = startRunning();
        QCOMPARE(m_box->device(0)["schedulable"], true);
        QCOMPARE(m_box->device(0)["power_w"], 250);
        m_ray->change([name = inRay](FakeRay::State& state) {
            state.jobs[name].status = "FAILED";
            state.jobs[name].errorType = "JOB_SUPERVISOR_ACTOR_START_TIMEOUT";
        });
        EVENTUALLY(m_box->field(id, "id_on_target") != inRay && m_box->state(id) == "running");
        QCOMPARE(m_box->job(id)["attempt"], 1);
    }

    void aLogOf100MegabytesArrivesWholeWithItsCause() {
        addTarget();
        const auto [id, inRay] = startRunning();
        const QByteArray log = numberedLines(0, 100'000) + "ModuleNotFoundError: No module named 'x'\n";
        m_ray->print(inRay, log);
        m_ray->exit(inRay, 1);

        QCOMPARE(m_box->finished(id)["cause_kind"], "missing_module");
        QCOMPARE(copyOfLog(id).size(), log.size());
        QVERIFY(copyOfLog(id) == log);
        // Once for its metrics while it ran, at most, and once when it had ended.
        QVERIFY(logBytesServed() < 2 * log.size() + 1000);
    }

    void followingALogMovesOnlyItsLastLines() {
        addTarget();
        const auto [id, inRay] = startRunning();
        m_ray->print(inRay, numberedLines(0, 10'000));
        m_box->output({"logs", id, "--tail", "1"});
        const qint64 before = logBytesServed();
        for (int look = 0; look < 5; ++look) {
            m_ray->print(inRay, numberedLines(10'000 + 50 * look, 50));
            if (look == 2)
                m_box->crashEngine();
            m_box->output({"logs", id, "--tail", "1"});
        }
        QVERIFY(copyOfLog(id) == numberedLines(0, 10'250));
        QVERIFY(logBytesServed() - before < 5'000'000);
    }

    void aLogOfLikeLinesLosesNone() {
        addTarget();
        const auto [id, inRay] = startRunning();
        const QByteArray lines = QByteArray("still here\n").repeated(10'000);
        for (int look = 1; look <= 3; ++look) {
            m_ray->print(inRay, lines);
            QCOMPARE(m_box->log(id).size(), look * lines.size());
        }
    }

    void anOlderRayGivesItsLogThroughTheJobsApi() {
        m_ray->change([](FakeRay::State& state) { state.version = "2.10.0"; });
        addTarget();
        const auto [id, inRay] = startRunning();
        m_ray->print(inRay, "hello\n");
        QCOMPARE(m_box->log(id), "hello\n");
    }

    void aKillIsAnsweredWhileASubmissionHangs_data() {
        QTest::addColumn<QString>("request");
        QTest::newRow("the package") << "PUT /api/packages/";
        QTest::newRow("the job") << "POST /api/jobs/$";
    }

    void aKillIsAnsweredWhileASubmissionHangs() {
        QFETCH(QString, request);
        addTarget();
        const auto [id, inRay] = startRunning();
        m_ray->change([&](FakeRay::State& state) { state.hanging = request; });
        launch();
        const auto hung = [&] { return m_ray->read([](const FakeRay::State& state) { return state.hung; }); };
        EVENTUALLY_EQUAL(hung(), 1);

        m_box->output({"kill", id});
        QCOMPARE(m_box->state(id), "killed");
        QCOMPARE(statusInRay(inRay), "STOPPED");
        // It has not run into its deadline and been tried again.
        QCOMPARE(hung(), 1);
    }

    void aJobWhoseRecordWasDroppedIsListedAndKilled() {
        addTarget();
        const auto [id, inRay] = startRunning();
        m_box->output({"target", "remove", "ray", "--force"});
        addTarget();
        QCOMPARE(m_box->finished(id)["state"], "lost");
        EVENTUALLY_EQUAL(m_box->list("jobs").size(), 2);
        const QJsonArray jobs = m_box->list("jobs");
        const QJsonValue stray = jobs.at(jobs.at(0)["id"] == id ? 1 : 0);
        QCOMPARE(stray["state"], "running");

        m_box->output({"kill", stray["id"].toString()});
        QCOMPARE(statusInRay(inRay), "STOPPED");
        QCOMPARE(m_box->state(stray["id"].toString()), "killed");
    }

    void aPackageIsNamedForItsContent() {
        addTarget();
        const auto packages = [&] {
            return m_ray->read([](const FakeRay::State& state) { return state.packages.size(); });
        };
        startRunning();
        QFile script(m_box->path("code/train"));
        QVERIFY(script.open(QIODevice::ReadWrite));
        QVERIFY(script.setFileTime(QDateTime::fromSecsSinceEpoch(1'000'000'000), QFile::FileModificationTime));
        startRunning();
        QCOMPARE(packages(), 1);
        writeFile(m_box->path("code/data"), "more");
        startRunning();
        QCOMPARE(packages(), 2);
    }

    void itsReadingsAppearInTheHistory() {
        addTarget();
        startRunning();
        const auto isRecorded = [&] {
            const QJsonDocument history =
                QJsonDocument::fromJson(m_box->output({"history", "--since", "5m", "--json"}));
            return std::ranges::any_of(history["series"].toArray(), [](const QJsonValue& series) {
                return series["subject"] == "ray/head/gpu0" && series["max"].toArray().contains(77);
            });
        };
        EVENTUALLY(isRecorded());
    }
};

PITWALL_SUITE(RayDashboardTest, engine, threaded)
#include "ray_dashboard_test.moc"
