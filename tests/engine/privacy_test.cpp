#include "core/client/client.h"
#include "core/process/attempt_record.h"
#include "core/protocol/engine_messages.h"
#include "core/store/store.h"
#include "core/system/unix_socket.h"
#include "tests/support/another_user.h"
#include "tests/support/sandbox.h"

#include <QDirIterator>

#include <sys/stat.h>
#include <unistd.h>

using namespace pitwall;
using namespace pitwall::test;

namespace {

/// It leaves the state to Pitwall's own rights.
void openUp(const std::string& path) {
    QCOMPARE(chmod(path.c_str(), 0777), 0);
}

} // namespace

class PrivacyTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() {
        if (geteuid() != 0)
            QSKIP("Becoming another user takes root.");
        umask(0);
    }

    void anotherUserCanReadNoFileOfTheState() {
        const Sandbox box;
        openUp(box.path().toStdString());
        box.submit({"--wait", "--shell", "--", "echo secret | tee public"});
        const auto canRead = [](const QString& path) {
            return asAnotherUser([&] { return QFile(path).open(QIODevice::ReadOnly); });
        };
        QVERIFY(canRead(box.path("public")));

        QStringList names;
        for (QDirIterator files(box.path("state"), QDir::Files, QDirIterator::Subdirectories); files.hasNext();) {
            QVERIFY2(!canRead(files.next()), qPrintable(files.filePath()));
            names.append(files.fileName());
        }
        QVERIFY(names.contains("pitwall.db"));
        QVERIFY(names.contains("1.log"));
    }

    void theEngineHangsUpOnAnotherUserWhoReachesItsSocket() {
        const Sandbox box;
        openUp(box.path().toStdString());
        const QString job = box.submit({"--shell", "--", box.gate()});
        const std::string kill = frameText(Hello{}) + frameText(ControlRequest{JobAction::Kill, {job.toStdString()}});
        const std::string socket = box.paths().socket;
        QVERIFY(!tellAsAnotherUser(socket, kill));

        for (std::string path = socket; path.starts_with(box.path("state").toStdString()); path = parentDirectory(path))
            openUp(path);
        QCOMPARE(tellAsAnotherUser(socket, kill), QByteArray());
        // Nor does a client hand its environment to someone else's engine.
        QVERIFY(!asAnotherUser([&] { return connectTo(socket); }));
        box.openGate();
        QCOMPARE(box.finished(job)["state"], "succeeded");
    }

    void aSupervisorHangsUpOnAnotherUser() {
        const Sandbox box;
        const QString job = box.submit({"--shell", "--", box.gate()});
        EVENTUALLY_EQUAL(box.state(job), "running");
        box.pitwall({"engine", "stop"});
        const AttemptHandle run = Store(box.paths().database()).job(JobId{1}).value().detail().run.value();
        QCOMPARE(tellAsAnotherUser(run.supervisorAddress, frameText(StopOrder{})), QByteArray());
        box.openGate();
        QCOMPARE(box.finished(job)["state"], "succeeded");
    }
};

PITWALL_SUITE(PrivacyTest, engine)
#include "privacy_test.moc"
