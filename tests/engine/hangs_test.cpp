#include "tests/support/sandbox.h"

#include <QDir>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

using namespace pitwall;
using namespace pitwall::test;

/// A FIFO stands for a file on a mount that has stopped answering.
class HangsTest : public QObject {
    Q_OBJECT

    static QByteArray deadListOfEnvironments(Sandbox& box) {
        QDir().mkpath(box.path("user/.conda"));
        box.environment.insert("HOME", box.path("user"));
        const QByteArray path = box.path("user/.conda/environments.txt").toUtf8();
        return mkfifo(path.constData(), 0600) == 0 ? path : QByteArray();
    }

    /// Opening succeeds once the engine has begun to read, and the read then hangs until the descriptor is closed.
    static bool isBeingRead(const QByteArray& fifo, int& writer) {
        if (writer < 0)
            writer = open(fifo.constData(), O_WRONLY | O_NONBLOCK | O_CLOEXEC);
        return writer >= 0;
    }

private slots:
    void aKillIsAnsweredWhileASubmissionHangs() {
        Sandbox box;
        const QByteArray fifo = deadListOfEnvironments(box);
        const QString running = box.submit({"--", "sleep", "300"});
        const auto hanging = box.start(program("pitwall"), {"run", "--python-env", "foo", "--", "true"});
        int writer = -1;
        EVENTUALLY(isBeingRead(fifo, writer));

        QCOMPARE(box.pitwall({"kill", running}).status, 0);
        QCOMPARE(box.state(running), "killed");
        QCOMPARE(box.finished(box.submit({"--", "true"}))["state"], "succeeded");
        QVERIFY(!hanging->waitForFinished(0));

        unlink(fifo.constData());
        close(writer);
        QVERIFY(hanging->waitForFinished(patienceMs));
        VERIFY_CONTAINS(hanging->readAllStandardError(), "foo");
        QCOMPARE(box.list("jobs").size(), 2);
    }

    void theEngineStopsWhileASubmissionHangsAndItsLogSaysSo() {
        Sandbox box;
        const QByteArray fifo = deadListOfEnvironments(box);
        const auto hanging = box.start(program("pitwall"), {"run", "--python-env", "foo", "--", "true"});
        int writer = -1;
        EVENTUALLY(isBeingRead(fifo, writer));
        const int engine = box.enginePid();

        QCOMPARE(box.pitwall({"engine", "stop"}).status, 0);
        EVENTUALLY(!isRunning(engine));
        EVENTUALLY_EQUAL(hanging->state(), QProcess::NotRunning);
        QVERIFY(hanging->exitCode() != 0);
        close(writer);

        const QByteArray log = fileContent(textOf(box.paths().engineLog()));
        VERIFY_CONTAINS(log, "started");
        VERIFY_CONTAINS(log, "Asked to stop");
        VERIFY_CONTAINS(log, "Engine stopped");
    }
};

PITWALL_SUITE(HangsTest, engine, threaded)
#include "hangs_test.moc"
