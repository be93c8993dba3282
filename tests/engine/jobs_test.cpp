#include "tests/support/sandbox.h"

#include <QDateTime>
#include <QFile>
#include <QJsonDocument>

using namespace pitwall;
using namespace pitwall::test;

/// Running jobs through the real command line, engine and supervisor.
class JobsTest : public QObject {
    Q_OBJECT

private slots:
    void aJobInheritsFromItsSubmitterAndNotFromTheEngine() {
        Sandbox box;
        box.run("/bin/bash", {"-c", R"(ulimit -Sn 64; taskset -c 0 "$0" jobs)", program("pitwall")});
        box.environment.insert("ONLY_HERE", "inherited");
        const QString job =
            R"sh(echo $PWD $ONLY_HERE $A $(umask) $(ulimit -n) $(nproc) $PITWALL_JOB_ID "[${CUDA_VISIBLE_DEVICES-unset}]")sh";
        const QString submit = R"(umask 027; ulimit -Sn 500; "$0" run --wait --env 'A=b c' -- bash -c "$1")";
        QCOMPARE(box.run("/bin/bash", {"-c", submit, program("pitwall"), job}).status, 0);
        const QByteArray cpus = box.run("nproc", {}).out.trimmed();
        QCOMPARE(box.log("1"),
                 box.environment.value("HOME").toUtf8() + " inherited b c 0027 500 " + cpus + " 1 [unset]\n");
    }

    void reportsHowAJobEnded() {
        Sandbox box;
        const QJsonObject exited = box.finished(box.submit({"--shell", "--", "exit 3"}));
        QCOMPARE(exited["state"], "failed");
        QCOMPARE(exited["exit_code"], 3);
        QVERIFY(exited["signal"].isNull());
        QVERIFY(exited["eta_s"].isNull());
        QVERIFY(QDateTime::fromString(exited["finished_at"].toString(), Qt::ISODate).isValid());
        QCOMPARE(box.pitwall({"wait", exited["id"].toString()}).status, 1);

        const QJsonObject signalled = box.finished(box.submit({"--shell", "--", "kill -USR1 $$"}));
        QCOMPARE(signalled["state"], "failed");
        QCOMPARE(signalled["signal"], 10);
        const QString starved =
            box.submit({"--shell", "--", "echo 'torch.OutOfMemoryError: CUDA out of memory.'; exit 1"});
        QCOMPARE(box.finished(starved)["cause_kind"], "gpu_out_of_memory");
    }

    void cardsAreReservedAtOnceAndExportedAsIndicesInBusOrder() {
        Sandbox box("gpu:4");
        const QString script = "echo $CUDA_DEVICE_ORDER $CUDA_VISIBLE_DEVICES; " + box.gate();
        const QString pair = box.submit({"--gpus", "2", "--shell", "--", script});
        const QString byUuid = box.submit({"--gpus", "1", "--gpu-uuids", "--shell", "--", script});
        const QString waiting = box.submit({"--gpus", "2", "--shell", "--", script});
        QCOMPARE(box.device(1)["jobs"].toArray(), QJsonArray{pair});
        QVERIFY(box.device(1)["simulated"].toBool());
        QVERIFY(box.device(1)["utilization_percent"].toDouble() > 50);
        QCOMPARE(box.device(3)["utilization_percent"], 0);
        VERIFY_CONTAINS(box.field(waiting, "waiting_reason"), "Needs 2 GPUs, 1 free");
        box.openGate();
        QCOMPARE(box.pitwall({"wait"}).status, 0);
        QCOMPARE(box.log(pair), "PCI_BUS_ID 0,1\n");
        QCOMPARE(box.log(byUuid), "PCI_BUS_ID GPU-simulated-0002\n");
    }

    void theSubmitterNarrowsItsOwnJobAndNotThePool() {
        Sandbox box("gpu:4");
        box.environment.insert("CUDA_VISIBLE_DEVICES", "2");
        const QStringList show{"--wait", "--gpus", "1", "--", "printenv", "CUDA_VISIBLE_DEVICES"};
        QCOMPARE(box.log(box.submit(show)), "2\n");
        QCOMPARE(box.pitwall({"run", "--gpus", "2", "--", "true"}).status, 2);
        box.environment.insert("CUDA_VISIBLE_DEVICES", "");
        QCOMPARE(box.log(box.submit(show)), "0\n");
        QCOMPARE(box.pitwall({"config", "--gpus", "1,3"}).status, 0);
        QCOMPARE(box.log(box.submit(show)), "1\n");
        VERIFY_CONTAINS(box.pitwall({"run", "--", "true"}).err, "gets no GPU");
    }

    void eachJobGetsItsOwnPort() {
        Sandbox box("gpu:2");
        const QStringList ids =
            box.submitAll({"--gpus", "1", "--sweep", "n=1,2", "--shell", "--", "echo $MASTER_PORT; " + box.gate()});
        EVENTUALLY(box.log(ids[0]).trimmed().toInt() > 1024 && box.log(ids[1]).trimmed().toInt() > 1024);
        QVERIFY(box.log(ids[0]) != box.log(ids[1]));
        VERIFY_CONTAINS(box.pitwall({"run", "--", "true", "--master_port=29500"}).err, "fixes its rendezvous port");
    }

    void refusesBadInputWithItsCause_data() {
        QTest::addColumn<QString>("arguments");
        QTest::addColumn<QString>("cause");
        const QList<std::pair<const char*, const char*>> table{
            {"run -- no-such-program", "not found on the PATH"},
            {"run -- /etc/passwd", "not executable"},
            {"run --cwd /no/such -- true", "--cwd: the directory /no/such does not exist"},
            {"run --gpus -1 -- true", "--gpus: -1 is out of range"},
            {"run --gpus 99999999999999999999 -- true", "--gpus"},
            {"run --gpus 1 -- true", "no GPU"},
            {"run --mem 500m -- true", "500M or 500Mi"},
            {"run --cpu 1e6 -- true", "requests.cpu"},
            {"run --env oops -- true", "NAME=VALUE"},
            {"run --after 77 -- true", "--after"},
            {"run --template none", "no template"},
            {"run --sweep a=1..1000 --sweep b=1..1000 -- true", "limit of 500000"},
            {"run", "no command"},
            {"run true", "after --"},
            {"kill 77", "no job or sweep with the id '77'"},
            {"logs x", "no job"},
            {"drain 5", "no device '5'"},
            {"frobnicate", "no command 'frobnicate'"}};
        for (const auto& [arguments, cause] : table)
            QTest::newRow(arguments) << arguments << cause;
    }
    void refusesBadInputWithItsCause() {
        QFETCH(QString, arguments);
        QFETCH(QString, cause);
        const Sandbox box;
        const Outcome outcome = box.pitwall(arguments.split(' '));
        VERIFY_CONTAINS(outcome.err, cause);
        QCOMPARE(outcome.status, 2);
        QCOMPARE(outcome.out, "");
        QCOMPARE(box.list("jobs").size(), 0);
    }

    void aProgramThatVanishesWhileQueuedFailsWithTheCause() {
        Sandbox box;
        const QString id = box.submit({"--hold", "--", writeFile(box.path("tool"), "#!/bin/sh\n", true)});
        QFile::remove(box.path("tool"));
        box.pitwall({"release", id});
        QCOMPARE(box.finished(id)["cause_kind"], "cannot_start");
        VERIFY_CONTAINS(box.field(id, "cause"), "does not exist");
    }

    void bytesThatAreNotTextReachTheJobAndItsLog() {
        const Sandbox box;
        const Outcome run = box.run(
            "/bin/bash", {"-c", R"(V=$'\xfe' "$0" run --wait --name $'n\xff' -- sh -c 'printf %s%s "$V" "$0"' $'\xfd')",
                          program("pitwall")});
        QCOMPARE(box.log(run.out.trimmed()), "\xfe\xfd");
        QCOMPARE(box.list("jobs").at(0).toObject()["name"], QString("n\uFFFD"));
    }

    void explainsAnUnusableStateFolderAndAMissingDisplay() {
        Sandbox box;
        const Outcome window = box.pitwall({});
        QCOMPARE(window.status, 1);
        VERIFY_CONTAINS(window.err, "no display");
        box.environment.insert("PITWALL_HOME", "/proc/nowhere");
        const Outcome jobs = box.pitwall({"jobs"});
        QCOMPARE(jobs.status, 1);
        VERIFY_CONTAINS(jobs.err, "Cannot create the folder /proc/nowhere");
    }

    void worksInADeepPrivateFolder() {
        Sandbox box;
        box.environment.insert("PITWALL_HOME", box.path(QString(200, 'x')));
        QCOMPARE(box.pitwall({"run", "--wait", "--", "true"}).status, 0);
        QCOMPARE(QFile::permissions(textOf(box.paths().directory)) &
                     (QFile::ReadGroup | QFile::ReadOther | QFile::ExeOther),
                 QFile::Permissions());
    }

    void followsALogToItsEnd() {
        const Sandbox box;
        const QString id = box.submit({"--shell", "--", "echo one; " + box.gate() + "; echo two"});
        const auto follower = box.start(program("pitwall"), {"logs", id, "--follow"});
        QVERIFY(follower->waitForReadyRead(patienceMs));
        box.openGate();
        QVERIFY(follower->waitForFinished(patienceMs));
        QCOMPARE(follower->readAllStandardOutput(), "one\ntwo\n");
        QCOMPARE(box.pitwall({"logs", id, "--tail", "1"}).out, "two\n");
    }

    void exportsNoSecret() {
        Sandbox box("gpu:1");
        box.environment.insert("INHERITED_KEY", "hunter2");
        box.submit({"--wait", "--env", "GIVEN_KEY=hunter3", "--", "true"});
        QCOMPARE(box.pitwall({"export", "report.json"}).status, 0);
        const QByteArray text = fileContent(box.path("report.json"));
        const QJsonDocument report = QJsonDocument::fromJson(text);
        QCOMPARE(report["schema_version"], 1);
        QVERIFY(report["simulated"].toBool());
        QVERIFY(report["events"].isArray());
        QCOMPARE(report["devices"].toArray().size(), 1);
        QCOMPARE(report["jobs"][0]["env_names"].toArray(), QJsonArray{"GIVEN_KEY"});
        QVERIFY(!text.contains("hunter"));
        QVERIFY(!box.output({"run", "--dry-run", "--env", "K=hunter4", "--", "true"}).contains("hunter"));
    }
};

PITWALL_SUITE(JobsTest, engine)
#include "jobs_test.moc"
