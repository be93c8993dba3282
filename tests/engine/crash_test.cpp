#include "core/process/process_table.h"
#include "tests/support/sandbox.h"

#include <QRandomGenerator>

#include <csignal>

using namespace pitwall;
using namespace pitwall::test;

/// PITWALL_TEST_KILLS and PITWALL_TEST_SEED make it longer, or different.
class CrashTest : public QObject {
    Q_OBJECT

    /// Those that the sandbox's programs have started, whose names begin so.
    static ProcessTable processesOf(const Sandbox& box, std::string_view name) {
        ProcessTable found = readAllProcesses();
        std::erase_if(found, [&, mark = "PITWALL_HOME=" + box.path("state").toStdString()](const ProcessInfo& process) {
            return process.zombie || !process.name.starts_with(name) || !hasVariable(process.pid, mark);
        });
        return found;
    }

    /// Until it execs, a job has its supervisor's name, and killing it would rightly fail it.
    static ProcessTable withoutChildren(const ProcessTable& all) {
        ProcessTable parents = all;
        std::erase_if(parents, [&](const ProcessInfo& process) {
            return std::ranges::count(all, process.parent, &ProcessInfo::pid) > 0;
        });
        return parents;
    }

private slots:
    void noJobIsLostOrDoubledWhateverIsKilled() {
        const int kills = qEnvironmentVariable("PITWALL_TEST_KILLS", "60").toInt();
        QRandomGenerator random(qEnvironmentVariable("PITWALL_TEST_SEED", "1").toUInt());
        Sandbox box("gpu:3");
        box.environment.insert("QT_QPA_PLATFORM", "offscreen");

        // A lock that is held already shows a card with two owners.
        writeFile(box.path("job"),
                  "#!/bin/sh\necho $PITWALL_JOB_ID >>started\nflock -n -E 99 card$CUDA_VISIBLE_DEVICES sleep 0.03\n[ "
                  "$? != 99 ] || touch shared\n",
                  true);
        const auto submitter = box.start(
            "/bin/sh",
            {"-c",
             R"(until [ -e enough ]; do "$0" run --gpus 1 --sweep n=1..4 --halt-after 0 -- ./job >>acknowledged 2>/dev/null; sleep 0.05; done)",
             program("pitwall")});

        std::unique_ptr<QProcess> window;
        QMap<QString, int> killed;
        for (int done = 0; done < kills;) {
            if (!window || window->state() == QProcess::NotRunning)
                window = box.start(program("pitwall-window"), {});
            QTest::qWait(random.bounded(1, 80));
            const char* kind =
                std::array{"pitwall-engine", "pitwall-engine", "pitwall-super", "pitwall-super", "pitwall-window"}.at(
                    random.bounded(5U));
            if (const ProcessTable victims = withoutChildren(processesOf(box, kind)); !victims.empty()) {
                signalProcess(victims[random.bounded(static_cast<quint32>(victims.size()))], SIGKILL);
                ++killed[kind];
                ++done;
            }
        }
        window->kill();
        window->waitForFinished(patienceMs);
        box.openGate("enough");
        QVERIFY(submitter->waitForFinished(patienceMs));
        QTRY_VERIFY_WITH_TIMEOUT(box.list("jobs --unfinished").isEmpty(), patienceMs + 100 * kills);

        QMap<QString, QString> states;
        for (const auto job : box.list("jobs"))
            states[job.toObject()["id"].toString()] = job.toObject()["state"].toString();
        QMap<QString, int> starts;
        for (const QString& id : textOf(fileContent(box.path("started"))).split('\n', Qt::SkipEmptyParts))
            QVERIFY2(++starts[id] == 1, qPrintable(id + " started twice"));
        const QStringList acknowledged = textOf(fileContent(box.path("acknowledged"))).split('\n', Qt::SkipEmptyParts);
        QVERIFY(!acknowledged.isEmpty());
        for (const QString& id : acknowledged)
            QVERIFY2(states[id] == "lost" || (states[id] == "succeeded" && starts.contains(id)),
                     qPrintable(id + " is " + states[id] + ": " + box.pitwall({"show", id}).out.simplified()));

        // Only the death of its own supervisor can hide how a job ended.
        const auto unseen = states.values().count("lost");
        QVERIFY(unseen <= killed["pitwall-super"]);
        QVERIFY(!QFile::exists(box.path("shared")));
        box.pitwall({"engine", "stop"});
        EVENTUALLY(processesOf(box, "").empty());
        qInfo() << acknowledged.size() << "jobs," << unseen << "of them lost with their supervisor, after" << killed;
    }
};

PITWALL_SUITE(CrashTest, window)
#include "crash_test.moc"
