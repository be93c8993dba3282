#include "core/process/terminal_messages.h"
#include "core/system/frame.h"
#include "tests/support/another_user.h"
#include "tests/support/terminal_rig.h"

using namespace pitwall;
using namespace pitwall::test;

class TerminalTest : public QObject {
    Q_OBJECT

private slots:
    void aShellWaitsItsTurnAndCanBeGivenUp() {
        const Sandbox box("gpu:2");
        box.submit({"--gpus", "1", "--shell", "--", box.gate()});
        TerminalRig impatient(box, {"shell", "--gpus", "2"});
        VERIFY_SHOWS(impatient, "job 2 waits. Needs 2 GPUs");
        impatient.type("\x03");
        EVENTUALLY_EQUAL(impatient.status(), 1);
        QCOMPARE(box.state("2"), "killed");

        TerminalRig patient(box, {"shell", "--gpus", "2", "--", "sh", "-c", "echo has $CUDA_VISIBLE_DEVICES; exit 7"});
        VERIFY_SHOWS(patient, "job 3 waits");
        box.openGate();
        VERIFY_SHOWS(patient, "has 0,1");
        EVENTUALLY_EQUAL(patient.status(), 7);
        QCOMPARE(box.device(0)["jobs"], QJsonArray());
        QCOMPARE(box.log("3"), "has 0,1\r\n");
        VERIFY_CONTAINS(box.output({"usage", "--by", "name", "--csv"}),
                        "\n" + box.job("3")["name"].toString().toUtf8() + ",1,");
    }

    void itOutlivesTheEngineAndTheKeyLeavesItRunning() {
        const Sandbox box("gpu:1");
        TerminalRig first(box, {"shell", "--gpus", "1"});
        VERIFY_SHOWS(first, "leaves it running");
        first.type("kept=$((6 * 7)); echo set$kept\n");
        VERIFY_SHOWS(first, "set42");
        box.crashEngine();
        first.type("\x1d");
        VERIFY_SHOWS(first, "'pitwall shell --job 1' attaches again");
        TerminalRig second(box, {"shell", "--job", "1"});
        VERIFY_SHOWS(second, "set42");
        // It would take its whole grace if it were asked in a way that a shell ignores.
        box.output({"kill", "1", "--grace", "1h"});
        EVENTUALLY(second.status());
        VERIFY_CONTAINS(box.pitwall({"rerun", "1"}).err, "was a shell");
    }

    void withNoTerminalItPassesInputAndOutputOn() {
        const Sandbox box;
        const Outcome piped = box.run("/bin/sh", {"-c", R"(seq 20000 | "$0" shell -- tail -n 1)", program("pitwall")});
        QCOMPARE(piped.status, 0);
        QVERIFY(piped.out.endsWith("20000\r\n"));
        VERIFY_CONTAINS(box.pitwall({"shell", "--sweep", "n=1..2"}).err, "no option --sweep");
        VERIFY_CONTAINS(box.pitwall({"shell", "--job", "1"}).err, "has ended");
    }

    void aTerminalInsideAJobEndsWithItAndLeavesNoTrace() {
        const Sandbox box;
        const QString id = box.submit({"--shell", "--", box.gate()});
        TerminalRig guest(box, {"shell", "--job", id});
        guest.type("echo in job $PITWALL_JOB_ID\n");
        VERIFY_SHOWS(guest, "in job 1");
        box.openGate();
        const QJsonObject job = box.finished(id);
        QCOMPARE(job["state"], "succeeded");
        QVERIFY(job["warning"].isNull());
        QCOMPARE(box.log(id), "");
        EVENTUALLY(guest.status());
    }

    void anotherUserCannotAttach() {
        if (geteuid() != 0)
            QSKIP("Becoming another user takes root.");
        const Sandbox box;
        TerminalRig own(box, {"shell"});
        own.type("echo $((1 + 1))nd\n");
        VERIFY_SHOWS(own, "2nd");
        const QByteArray words = fileContent(QString("/proc/%1/cmdline").arg(box.field("1", "pid")));
        const std::string address = words.split('\0').value(2).toStdString();
        QCOMPARE(tellAsAnotherUser(address, frameText(TerminalBytes{"touch intruded\n"})), QByteArray());
        own.type("echo $((1 + 2))rd\n");
        VERIFY_SHOWS(own, "3rd");
        QVERIFY(!QFile::exists(box.path("intruded")));
    }
};

PITWALL_SUITE(TerminalTest, engine)
#include "terminal_test.moc"
