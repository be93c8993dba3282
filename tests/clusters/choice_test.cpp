#include "tests/clusters/cluster_rig.h"
#include "tests/support/crash_rig.h"

using namespace pitwall;
using namespace pitwall::test;

/// This machine, a real SSH host and real Slurm, side by side.
class ChoiceTest : public QObject {
    Q_OBJECT

    std::optional<ClusterRig> m_rig;

    /// A job that holds so many of a target's GPUs until the gate of the target's name is opened.
    QString occupy(const QString& target, int gpus) {
        const QString id =
            m_rig->submit({"--on", target, "--gpus", QString::number(gpus), "--shell", "--", m_rig->gate(target)});
        [&] { EVENTUALLY_EQUAL(m_rig->state(id), "running"); }();
        return id;
    }

    QStringList linesOf(const QString& file) const {
        return textOf(fileContent(m_rig->path(file))).split('\n', Qt::SkipEmptyParts);
    }

private slots:
    void init() {
        m_rig.emplace();
        QCOMPARE(m_rig->tryTarget("uni", "slurm", {}).status, 0);
        QCOMPARE(
            m_rig
                ->tryTarget("lab", "ssh", {"--host", "far", "--ssh-config", m_rig->sshConfig("Port 7001"), "--install"})
                .status,
            0);
    }
    void cleanup() { m_rig.reset(); }

    void aSweepSpreadsAndRunsEachPointOnceThroughABrokenConnection() {
        const QStringList ids =
            m_rig->submitAll({"--on", "local,lab,uni", "--gpus", "2", "--sweep", "n=1..24", "--shell", "--",
                              "echo {n} >>points; " + m_rig->gate() + "; sleep 1"});
        // Two here, two on the host and three on Slurm's two nodes.
        EVENTUALLY_EQUAL(linesOf("points").size(), 7);
        m_rig->cut();
        m_rig->openGate();
        EVENTUALLY(linesOf("points").size() > 10);
        m_rig->crashEngine();
        m_rig->restore();
        QTRY_VERIFY_WITH_TIMEOUT(m_rig->list("jobs --unfinished").isEmpty(), 3 * patienceMs);

        QStringList points = linesOf("points");
        QCOMPARE(points.removeDuplicates(), 0);
        QCOMPARE(points.size(), 24);
        QSet<QString> targets;
        for (const QString& id : ids) {
            const QJsonObject job = m_rig->job(id);
            QCOMPARE(job["state"], "succeeded");
            VERIFY_CONTAINS(job["placement"].toString(),
                            job["target"] == "local" ? "this machine" : job["target"].toString());
            targets.insert(job["target"].toString());
        }
        QCOMPARE(targets, (QSet<QString>{"local", "lab", "uni"}));
    }

    void whenAllAreFullItWaitsInSlurmAndIsTakenBack() {
        for (const char* target : {"local", "lab", "uni"})
            occupy(target, 4);
        const QStringList options{
            "--on", "local,lab,uni", "--gpus", "4", "--shell", "--", "echo $PITWALL_JOB_ID >>ran"};
        const QString first = m_rig->submit(options);
        const QString second = m_rig->submit(options);
        VERIFY_CONTAINS(m_rig->field(second, "waiting_reason"), "Waits for room on local, lab or uni.");
        EVENTUALLY_EQUAL(m_rig->native("squeue -h -t PD | wc -l"), "1");
        VERIFY_CONTAINS(m_rig->field(first, "placement"), "uni, whose queue it joined");

        // While Slurm cannot be asked, nothing is certain.
        m_rig->intercept("squeue", "[ ! -e $box/down ] || { echo 'Unable to contact slurm controller' >&2; exit 1; }");
        m_rig->openGate("down");
        EVENTUALLY_EQUAL(m_rig->state(first), "unknown");
        m_rig->openGate("lab");
        QCOMPARE(m_rig->finished(second)["target"], "lab");
        QCOMPARE(m_rig->field(first, "target"), "uni");
        QVERIFY(QFile::remove(m_rig->path("down")));
        QTRY_COMPARE_WITH_TIMEOUT(m_rig->state(first), "succeeded", 2 * patienceMs);
        QCOMPARE(m_rig->field(first, "target"), "lab");
        QCOMPARE(linesOf("ran"), (QStringList{second, first}));
        QCOMPARE(m_rig->native("squeue -h -t PD | wc -l"), "0");
    }

    void aDelayBringsAJobBackAndItsTargetsCannotBeRemoved() {
        occupy("local", 4);
        occupy("uni", 4);
        const QString id = m_rig->submit({"--on", "local,uni", "--gpus", "4", "--", "true"});
        EVENTUALLY_EQUAL(m_rig->native("squeue -h -t PD | wc -l"), "1");
        m_rig->output({"edit", id, "--begin", "8h", "--on", "local,uni,lab"});
        QCOMPARE(m_rig->native("squeue -h -t PD | wc -l"), "0");
        VERIFY_CONTAINS(m_rig->pitwall({"target", "remove", "lab"}).err, "such as job " + id.toUtf8());
        m_rig->output({"target", "remove", "lab", "--force"});
        QCOMPARE(m_rig->state(id), "queued");
        VERIFY_CONTAINS(m_rig->pitwall({"edit", id, "--priority", "1"}).err, "lab: that target has been removed");
        QCOMPARE(m_rig->job(id)["priority"], 1);
        VERIFY_CONTAINS(m_rig->pitwall({"edit", id, "--on", "local,lab"}).err, "no target 'lab'");
        m_rig->output({"kill", id});
        VERIFY_CONTAINS(m_rig->pitwall({"rerun", id}).err, "lab: that target has been removed");
    }

    void targetsThatCannotHonourItAreNamed() {
        const Outcome some =
            m_rig->pitwall({"run", "--on", "local,uni,lab", "--gpu-mem", "1Gi", "--hold", "--", "true"});
        VERIFY_CONTAINS(some.err, "It will not run on uni: uni (Slurm) cannot honour sharing a card");
        QCOMPARE(m_rig->job("1")["targets"], (QJsonArray{"local", "lab"}));
        const Outcome none = m_rig->pitwall({"run", "--on", "local,uni,lab", "--gpus", "9", "--", "true"});
        QCOMPARE(none.status, 2);
        for (const char* name : {"local: the job needs 9 GPUs", "uni: Slurm refuses", "lab: on lab, the job needs 9"})
            VERIFY_CONTAINS(none.err, name);
        VERIFY_CONTAINS(m_rig->pitwall({"run", "--on", "local,umi", "--", "true"}).err, "no target 'umi'");
        VERIFY_CONTAINS(m_rig->output({"run", "--dry-run", "--on", "local,uni", "--", "true"}), "uni would get:\n\n#!");
    }

    void anEditMovesAJobAndChangesAnArraysCapInPlace() {
        const QStringList ids = m_rig->submitAll({"--on", "uni", "--sweep", "n=1..5", "--max-parallel", "1", "--shell",
                                                  "--", "echo {n} >>points; " + m_rig->gate()});
        EVENTUALLY_EQUAL(linesOf("points").size(), 1);
        const QString place = m_rig->field(ids[4], "id_on_target");
        m_rig->output({"edit", "s1", "--max-parallel", "3"});
        EVENTUALLY_EQUAL(linesOf("points").size(), 3);
        QCOMPARE(m_rig->field(ids[4], "id_on_target"), place);
        VERIFY_CONTAINS(m_rig->pitwall({"edit", ids[3], ids[4], "--on", "lab"}).err, "now keeps the sweep's cap");
        for (const QString& id : {ids[3], ids[4]})
            QCOMPARE(m_rig->field(id, "waiting_reason"), "The sweep runs 3 at a time.");
        m_rig->output({"edit", "s1", "--max-parallel", "4"});
        EVENTUALLY_EQUAL(m_rig->state(ids[3]), "running");
        QCOMPARE(m_rig->field(ids[4], "waiting_reason"), "The sweep runs 4 at a time.");
        m_rig->openGate();
        m_rig->output({"wait", "s1"});
        QCOMPARE(m_rig->field(ids[4], "target"), "lab");
        QCOMPARE(linesOf("points").size(), 5);
    }

    void anEditedSweepKeepsItsPaceAndAMoveToTheFrontFollowsAJob() {
        const QStringList ids = m_rig->submitAll({"--on", "lab", "--gpus", "2", "--sweep", "n=1..4", "--max-parallel",
                                                  "2", "--shell", "--", "echo {n} >>order; " + m_rig->gate("go{n}")});
        EVENTUALLY_EQUAL(linesOf("order").size(), 2);
        EVENTUALLY_EQUAL(m_rig->state(ids[1]), "running");
        VERIFY_CONTAINS(m_rig->pitwall({"edit", "s1", "--env", "A=1"}).err, "loses its place");
        m_rig->openGate("go2");
        EVENTUALLY_EQUAL(m_rig->state(ids[2]), "running");
        m_rig->output({"kill", ids[3]});

        const auto queue = [&](const QString& name, const QString& option) {
            return m_rig->submit({option, "--gpus", "4", "--shell", "--", "echo " + name + " >>order"});
        };
        const QString early = queue("early", "--on=lab");
        EVENTUALLY(m_rig->field(early, "waiting_reason").contains("job lab:1 holds 2"));
        const QString late = queue("late", "--hold");
        m_rig->output({"edit", late, "--on", "lab", "--front"});
        m_rig->output({"release", late});
        EVENTUALLY(m_rig->field(late, "waiting_reason").contains("holds 2"));
        m_rig->openGate("go1");
        m_rig->openGate("go3");
        m_rig->output({"wait", early, late});
        QCOMPARE(linesOf("order").mid(3), (QStringList{"late", "early"}));
    }

    void aTargetThatOnlySeemsToHaveRoomIsLeftForAnother() {
        m_rig->native("scontrol update state=down partition=$(sinfo -h -o %R | head -n 1)");
        const auto reopen =
            qScopeGuard([this] { m_rig->native("scontrol update state=up partition=$(sinfo -h -o %R | head -n 1)"); });
        const QString id = m_rig->submit({"--on", "uni,lab", "--gpus", "1", "--", "true"});
        EVENTUALLY_EQUAL(m_rig->field(id, "target"), "uni");
        QCOMPARE(m_rig->finished(id)["target"], "lab");
    }

    void aJobThatWaitsInSlurmLeavesItsFreeCardsToOthers() {
        occupy("local", 4);
        occupy("uni", 4);
        m_rig->submit({"--on", "local,uni", "--gpus", "4", "--", "true"});
        EVENTUALLY_EQUAL(m_rig->native("squeue -h -t PD | wc -l"), "1");
        QCOMPARE(m_rig->finished(
                     m_rig->submit({"--on", "local,uni", "--gpus", "1", "--time", "5m", "--", "true"}))["target"],
                 "uni");
    }

    void aClusterKeepsADelayAndAHostPreemptsByItself() {
        const QString delayed = m_rig->submit({"--on", "uni", "--begin", "1d", "--", "true"});
        EVENTUALLY_EQUAL(m_rig->native("squeue -h -o %r"), "BeginTime");
        m_rig->output({"edit", delayed, "--begin", "now"});
        const QString low =
            m_rig->submit({"--on", "lab", "--gpus", "4", "--preemptible", "--shell", "--", m_rig->gate()});
        EVENTUALLY_EQUAL(m_rig->state(low), "running");
        VERIFY_CONTAINS(
            m_rig->pitwall({"run", "--dry-run", "--on", "lab", "--gpus", "1", "--priority", "1", "--", "true"}).err,
            "would pre-empt job lab:1");
        m_rig->submit({"--on", "lab", "--gpus", "1", "--priority", "1", "--wait", "--", "true"});
        m_rig->openGate();
        QCOMPARE(m_rig->finished(low)["preemptions"], 1);
        VERIFY_CONTAINS(m_rig->job(low)["attempts"][0]["cause"].toString(), "Gave way to job lab:2");
        QCOMPARE(m_rig->finished(delayed)["state"], "succeeded");
    }

    void noJobIsLostOrDoubledWhateverIsKilledOnEitherSide() {
        CrashRig(*m_rig, {"local", "lab", "uni"},
                 {"PITWALL_HOME=" + m_rig->path("state").toStdString(), "HOME=" + m_rig->path("far").toStdString()})
            .run();
    }
};

PITWALL_SUITE(ChoiceTest, engine, cluster)
#include "choice_test.moc"
