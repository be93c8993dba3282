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

    void withNoTerminalItRunsBetweenPipes_data() {
        QTest::addColumn<QString>("script");
        QTest::addColumn<QByteArray>("printed");
        QTest::newRow("no input") << "shell </dev/null; echo $?" << QByteArray("0\n");
        QTest::newRow("commands") << "echo 'echo hi; exit 3' | shell; echo $?" << QByteArray("hi\n3\n");
        QTest::newRow("a long line with no end") << "printf %010000d 1 | shell -- wc -c" << QByteArray("10000\n");
        // The command writes more than the buffers on the way can hold before it reads any of what has filled them.
        QTest::newRow("any bytes, both ways at once")
            << "head -c 600000 /dev/urandom >in; cat in in in >out; shell -- cat in in - <in | cmp - out && echo same"
            << QByteArray("same\n");
        QTest::newRow("a reader that comes after the end")
            << "shell -- sh -c 'seq 35000; : >done' | { until [ -e done ]; do sleep 0.1; done; wc -l; }"
            << QByteArray("35000\n");
        QTest::newRow("a reader that leaves a silent command")
            << "shell -- sh -c 'echo up; exec sleep 999' | head -n 1" << QByteArray("up\n");
        QTest::newRow("a signal")
            << R"(shell -- sh -c 'echo up; exec sleep 999' </dev/null | { read -r up; "$0" signal 1 USR1 >/dev/null; cat; echo $up; })"
            << QByteArray("up\n");
        QTest::newRow("a reader that leaves") << "shell -- yes | head -n 1" << QByteArray("y\n");
    }
    void withNoTerminalItRunsBetweenPipes() {
        QFETCH(QString, script);
        const Sandbox box;
        QTEST(box.run("/bin/sh", {"-c", R"(shell() { "$0" shell "$@"; }; )" + script, program("pitwall")}).out,
              "printed");
        EVENTUALLY(!box.job("1")["finished_at"].isNull());
    }

    void aShellOutlastsAClientWithNoTerminalAndCannotAttachToItself() {
        const Sandbox box;
        TerminalRig own(box, {"shell"});
        own.type(program("pitwall").toUtf8() + " shell --job 1\n");
        VERIFY_SHOWS(own, "the shell of job 1 already");
        QCOMPARE(box.run("/bin/sh", {"-c", R"("$0" shell --job 1 </dev/null)", program("pitwall")}).status, 255);
        VERIFY_SHOWS(own, "Another terminal has taken over");
        TerminalRig again(box, {"shell", "--job", "1"});
        again.type("exit 6\n");
        EVENTUALLY_EQUAL(again.status(), 6);
    }

    void aProgramsModesAreUndoneOnLeavingAndSetAgainOnAttaching() {
        const Sandbox box;
        TerminalRig first(
            box, {"shell", "--", "sh", "-c",
                  R"(printf '\033[?1049h\033[?25l'; seq 20000; printf 'is \033[6n\033]11;?\adrawn'; exec cat)"});
        VERIFY_SHOWS(first, "drawn");
        first.type("\x1b[27;5;93~");
        VERIFY_SHOWS(first, "\x1b[?1049l\x1b[?25h");
        TerminalRig second(box, {"shell", "--job", "1"});
        VERIFY_SHOWS(second, "\x1b[?1049h\x1b[?25l");
        VERIFY_SHOWS(second, "is drawn");
    }

    void aCommandGetsToSaveAndItsEndIsExplained() {
        const Sandbox box;
        writeFile(box.path("fit.sh"), "trap 'echo saved; exit' TERM; echo up; while :; do sleep 0.1; done");
        TerminalRig terminal(box, {"shell", "--", "sh", "fit.sh"});
        VERIFY_SHOWS(terminal, "up");
        box.output({"kill", "1"});
        VERIFY_SHOWS(terminal, "saved");
        VERIFY_SHOWS(terminal, "job 1: Killed");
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

    void aNotebookIsFoundBehindAnyAmountOfOutput() {
        const Sandbox box;
        writeFile(box.path("jupyter"), "#!/bin/sh\necho \"http://127.0.0.1:$2/?token=...\"; seq 30000; exec sleep 999",
                  true);
        const QByteArray address = "http://127.0.0.1:8765/?token=a%2Bb%26c\n";
        QCOMPARE(box.output(
                     {"notebook", "--no-browser", "--env", "JUPYTER_TOKEN=a+b&c", "--", "./jupyter", "--port", "8765"}),
                 address);
        EVENTUALLY(box.log("1").endsWith("30000\n"));
        QCOMPARE(box.output({"notebook", "--no-browser", "--job", "1"}), address);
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
