#include "tests/clusters/monitored_rig.h"
#include "tests/support/loopback_server.h"

#include <QRegularExpression>

using namespace pitwall::test;

/// Readings and usage on real Slurm with its accounting, beside a real Prometheus.
class SlurmReadingsTest : public QObject {
    Q_OBJECT

    static QString startOn(const MonitoredRig& rig, const QString& node, const QStringList& options,
                           const QString& gate = "gate") {
        const QString id =
            rig.submit(QStringList{"--on", "far/" + node} + options + QStringList{"--", "sh", "-c", rig.gate(gate)});
        [&] { EVENTUALLY(!rig.job(id)["devices"].toArray().isEmpty()); }();
        return id;
    }

    static QString loginConfig(MonitoredRig& rig) {
        return rig.sshConfig({}, "SLURM_CONF=" + qEnvironmentVariable("SLURM_CONF"));
    }

    static int linesWritten(const MonitoredRig& rig) {
        return rig.native("cat .pitwall/runs/*/*.gpu.* | wc -l").toInt();
    }

private slots:
    void twoJobsOnANodeEachReadTheirOwnCards_data() {
        QTest::addColumn<bool>("renumbers");
        QTest::newRow("whole node") << false;
        QTest::newRow("renumbered") << true;
    }

    void twoJobsOnANodeEachReadTheirOwnCards() {
        QFETCH(bool, renumbers);
        MonitoredRig rig;
        if (renumbers)
            writeFile(rig.path("bin/renumbers"), {});
        rig.setNode("n1", "11 1000 40\n22 2000 91\n0 3000 40\n44 4000 40\n");
        rig.addTarget();
        rig.output({"config", "--stall-after", "2s"});
        const QString first = startOn(rig, "n1", {"--gpus", "1"});
        const QString second = startOn(rig, "n1", {"--gpus", "2", "--time", "2h"});

        EVENTUALLY_EQUAL(rig.loads("n1"), "11 22 0 -");
        QCOMPARE(rig.gpu("n1/gpu0")["reading_source"], "sampler");
        QCOMPARE(rig.gpu("n1/gpu0")["health"], "healthy");
        QCOMPARE(rig.gpu("n1/gpu1")["health"], "degraded");
        QCOMPARE(rig.gpu("n1/gpu3")["health"], "unknown");
        QVERIFY(rig.gpu("n1/gpu3")["sampled_at"].isNull() && rig.gpu("n1/gpu3")["schedulable"].toBool());
        EVENTUALLY(rig.field(second, "warning").contains("holds GPU n1/2 but has not used it"));
        QVERIFY(rig.job(first)["warning"].isNull());
        QCOMPARE(rig.events("heat").size(), 1);
        QCOMPARE(rig.events("node_unavailable").size(), 0);

        EVENTUALLY(rig.job(second)["usage"]["observed_s"].toDouble() >= 2);
        rig.openGate();
        const QJsonValue usage = rig.finished(second)["usage"];
        QCOMPARE(qRound(usage["mean_utilization_percent"].toDouble()), 11);
        QCOMPARE(usage["peak_gpu_memory_bytes"].toInteger(), qint64{3000} << 20);
        QVERIFY(qAbs(usage["energy_j"].toDouble() - 200 * usage["observed_s"].toDouble()) < 1);
        VERIFY_CONTAINS(rig.output({"show", second}), "--time 5m");
        rig.finished(first);
        EVENTUALLY_EQUAL(rig.loads("n1"), "- - - -");
    }

    void whatRanWhileTheEngineWasOffHasItsHistoryAndItsCause() {
        MonitoredRig rig;
        rig.setNode("n2", "70 1000 40\n60 1000 40\n");
        rig.addTarget();
        const QString id = rig.submit(
            {"--on", "far/n2", "--gpus", "2", "--sbatch=--begin=now+3600", "--", "sh", "-c", rig.gate() + "; exit 1"});
        EVENTUALLY(!rig.field(id, "id_on_target").isEmpty());
        const QString number = rig.field(id, "id_on_target");
        rig.output({"engine", "stop"});
        rig.native("scontrol update StartTime=now JobId=" + number);
        for (const char* next : {"30 1000 40\n60 1000 40\n", "30 1000 40\nlost\n", ""}) {
            const int before = linesWritten(rig);
            EVENTUALLY(linesWritten(rig) >= before + 2);
            *next ? rig.setNode("n2", next) : rig.openGate();
        }
        EVENTUALLY(rig.native("squeue -h -t running,completing").isEmpty());

        const QJsonObject job = rig.finished(id);
        QCOMPARE(job["devices"].toArray().size(), 2);
        QCOMPARE(job["cause_kind"], "hardware_fault");
        VERIFY_CONTAINS(job["cause"].toString(), "n2 GPU 1 fell off the bus");
        QCOMPARE(rig.pastLoads("n2/gpu0", {"--since", "5m", "--step", "1s"}), "70 30");
        const QJsonValue observed = rig.json({"usage", "--by", "name"})[0]["observed_share"];
        rig.output({"engine", "stop"});
        QCOMPARE(rig.pastLoads("n2/gpu0", {"--since", "5m", "--step", "1s"}), "70 30");
        QCOMPARE(rig.json({"usage", "--by", "name"})[0]["observed_share"], observed);
    }

    void everyNodeIsRead_data() {
        QTest::addColumn<bool>("isScript");
        QTest::addColumn<bool>("stepsOverlap");
        QTest::newRow("a command") << false << true;
        QTest::newRow("a script with its own srun") << true << true;
        QTest::newRow("only the first, where a step would hold the GPUs") << true << false;
    }

    void everyNodeIsRead() {
        QFETCH(bool, isScript);
        QFETCH(bool, stepsOverlap);
        MonitoredRig rig;
        if (!stepsOverlap)
            rig.intercept("srun", "[ $1 != --version ] || { echo slurm-wlm 21.08.5; exit; }");
        rig.setNode("n1", "11 1 40\n12 1 40\n13 1 40\n14 1 40\n");
        rig.setNode("n2", "21 1 40\n22 1 40\n");
        rig.addTarget();
        const QString neighbour = startOn(rig, "n2", {"--gpus", "1"});
        const QString work = rig.gate() + "; wait; echo done";
        const QString script =
            writeFile(rig.path("job.sh"), "#!/bin/sh\n#SBATCH -N 2 --gres=gpu:1\nsrun --exclusive sh " +
                                              writeFile(rig.path("work.sh"), work.toUtf8()).toUtf8());
        const QString id =
            isScript ? rig.launch({"--script", script}) : rig.launchScript(work, {"--nodes", "2", "--gpus", "1"});
        EVENTUALLY_EQUAL(rig.loads("n1") + ' ' + rig.loads("n2") + ' ' + rig.state(id) + rig.log(id),
                         stepsOverlap ? "11 - - - 21 22 running" : "11 - - - 21 - running");
        QCOMPARE(rig.native("squeue --steps -o %j").contains("pitwall-sampler"), isScript && stepsOverlap);
        rig.openGate();
        const QJsonObject job = rig.finished(id);
        QVERIFY2(job["state"] == "succeeded" && job["warning"].isNull(), rig.log(id));
        QCOMPARE(rig.log(id).count('\n'), 2);
        rig.finished(neighbour);
    }

    void aSamplerInTroubleChangesNoResult() {
        MonitoredRig rig;
        rig.addTarget();
        writeFile(rig.path("bin/hangs"), {});
        const QString hung = rig.launchScript("echo out; exit 3", {"--gpus", "1"});
        QCOMPARE(rig.finished(hung)["exit_code"], 3);
        QCOMPARE(rig.log(hung), "out\n");
        QVERIFY(rig.job(hung)["warning"].isNull() && !rig.job(hung)["usage"]["mean_utilization_percent"].isDouble());

        QFile::remove(rig.path("bin/nvidia-smi"));
        const QString missing = startOn(rig, "n1", {"--gpus", "1"});
        EVENTUALLY(rig.readingProblems().contains("nvidia-smi"));
        QCOMPARE(rig.loads("n1"), "- - - -");
        rig.openGate();
        QCOMPARE(rig.finished(missing)["state"], "succeeded");
        QCOMPARE(rig.log(missing), "");
        EVENTUALLY(rig.native("pgrep -f 'query-gp[u]=index'").isEmpty());
    }

    void aJobFromElsewhereIsWatchedAndKilledBySlurmsId() {
        MonitoredRig rig;
        rig.setNode("n2", "55 1 40\n66 1 40\n");
        rig.addTarget();
        const QString task =
            rig.native("sbatch --parsable --array=7 -w n2 -t 90 --gres=gpu:1 -o /dev/null --wrap 'srun sleep 600'") +
            "_7";
        EVENTUALLY_EQUAL(rig.state(task), "running");
        const QJsonObject job = rig.job("far:" + task);
        QVERIFY(job["owner"] == "root" && job["partition"] == "gpu" && job["account"] == "root" &&
                job["time_limit_s"] == 5400);
        VERIFY_CONTAINS(rig.output({"jobs", "--wide"}).simplified(), "1 h 30 min you 1 gpu " + task);
        QCOMPARE(rig.loads("n2"), "- -");

        rig.output({"watch", task});
        rig.output({"watch", task});
        EVENTUALLY_EQUAL(rig.loads("n2"), "55 -");
        QCOMPARE(rig.native("squeue -hs -o %j | grep -c pitwall-sampler"), "1");
        rig.output({"engine", "stop"});
        EVENTUALLY_EQUAL(rig.loads("n2"), "55 -");

        const QString waiting = rig.submit({"--on", "far/n2", "--gpus", "2", "--", "true"});
        EVENTUALLY(rig.job(waiting)["fair_share"].isDouble());
        const QString number = rig.field(waiting, "id_on_target");
        const QString child = rig.submit({"--after", "far:" + number, "--", "true"});
        QCOMPARE(rig.job(child)["after"][0], waiting);
        rig.output({"kill", task});
        QCOMPARE(rig.finished(child)["state"], "succeeded");
        QCOMPARE(rig.field("far:" + number, "id"), waiting);
    }

    void usageEqualsSacctsToTheSecond() {
        MonitoredRig rig;
        rig.addTarget();
        rig.native("sbatch --wait -J 'a|b' -N2 --gres=gpu:2 -o /dev/null --wrap 'sleep 1'");
        const QString last = rig.finished(rig.launchScript("sleep 1", {"--gpus", "3"}))["id_on_target"].toString();
        rig.output({"clear", "--older-than", "0"});
        // slurmdbd learns what a job had some seconds after its end.
        EVENTUALLY(rig.native("sacct -nXP -o AllocTRES -j " + last).contains("gres/gpu=3"));
        const auto ours = [&] {
            const QJsonValue row = rig.json({"usage", "--by", "account"})[0];
            return QString("%1 %2 %3")
                .arg(row["key"].toString())
                .arg(row["gpu_hours"].toDouble() * 3600, 0, 'f', 3)
                .arg(row["jobs"].toInt());
        };
        const QString sum =
            R"(sacct -aXDnP -S now-1days -o ElapsedRaw,AllocTRES | sed -n 's/|.*gres.gpu=\([0-9]*\).*/ \1/p')"
            R"( | awk '{ sum += $1 * $2 } END { printf "root %.3f %d", sum, NR }')";
        EVENTUALLY_EQUAL(ours(), QString(rig.native(sum)));
        VERIFY_CONTAINS(rig.output({"usage", "--by", "name", "--csv"}), "a|b,1,");
    }

    void prometheusShowsEveryonesCardsAndTheirPast() {
        MonitoredRig rig;
        const QString jobstats = R"(host="n1.example.edu",minor_number="2",jobid="9")";
        rig.exportText(
            rig.dcgmCard(R"(Hostname="n2",gpu="0",UUID="GPU-a")", 0) +
            QString("nvidia_gpu_duty_cycle{%1} 64\nnvidia_gpu_power_usage_milliwatts{%1} 150000\n").arg(jobstats));
        const QString other =
            rig.native("sbatch --parsable -J notebook -w n2 --gres=gpu:2 -o /dev/null --wrap 'sleep 600'");
        rig.addTarget({"--host", "far", "--ssh-config", loginConfig(rig), "--prometheus", "http://127.0.0.1:9090/"});

        EVENTUALLY_EQUAL(rig.loads("n1") + ' ' + rig.loads("n2"), "- - 64 - 0 -");
        QCOMPARE(rig.gpu("n1/gpu2")["power_w"], 150);
        QCOMPARE(rig.gpu("n2/gpu0")["memory_total_bytes"].toInteger(), 8 * gib);
        QCOMPARE(rig.gpu("n2/gpu0")["reading_source"], "prometheus");
        EVENTUALLY(rig.readingProblems().contains("no reading for 1 of the 2 GPUs in use"));
        // The mean of the minute in which the load ended may begin a step.
        EVENTUALLY_EQUAL(rig.pastLoads("n2/gpu0", {"--since", "3h", "--until", "10m", "--step", "10m"})
                             .remove(QRegularExpression(" [1-7][0-9](?= )")),
                         "80 0");
        EVENTUALLY(rig.job("far:" + other)["usage"]["mean_utilization_percent"] == 0);
        EVENTUALLY(rig.json({"usage", "--by", "name", "--since", "1m"}).toJson().contains("notebook"));
        rig.native("scancel " + other);

        rig.exportText({});
        EVENTUALLY(rig.readingProblems().contains("no metrics of dcgm-exporter or jobstats"));
        QCOMPARE(rig.loads("n2"), "- -");
        rig.exportText(rig.dcgmCard(R"(Hostname="elsewhere",gpu="0")", 5));
        EVENTUALLY(rig.readingProblems().contains("such as 'elsewhere'"));
    }

    void anXidFromPrometheusIsTheCauseOfAFailure() {
        MonitoredRig rig;
        rig.exportText(rig.dcgmCard(R"(Hostname="n1",gpu="0")", 90, 13));
        rig.addTarget({"--prometheus", "http://127.0.0.1:9090", "--no-sampler"});
        const QString id = rig.submit({"--on", "far/n1", "--gpus", "1", "--", "sh", "-c", rig.gate() + "; exit 1"});
        EVENTUALLY_EQUAL(rig.job(id)["usage"]["mean_utilization_percent"].toDouble(), 90.0);
        QCOMPARE(rig.gpu("n1/gpu0")["health"], "healthy");
        rig.exportText(rig.dcgmCard(R"(Hostname="n1",gpu="0")", 90, 79));
        EVENTUALLY_EQUAL(rig.gpu("n1/gpu0")["health"], "faulty");
        rig.openGate();
        QCOMPARE(rig.finished(id)["cause_kind"], "hardware_fault");
        QCOMPARE(linesWritten(rig), 0);
    }

    void aBadAnswerIsNamed() {
        MonitoredRig rig;
        Reply reply;
        const LoopbackServer server([&](const Request&) { return reply; });
        const QList<std::pair<Reply, QString>> cases{
            {{403, "Forbidden"}, "HTTP status 403, so it wants a sign-in"},
            {{200, "<html>Grafana</html>"}, "not Prometheus's: <html>"},
            {{422, R"({"status":"error","error":"too many samples"})"}, "refuses the query: too many samples"},
            {{200, QByteArray(17 << 20, ' ')}, "larger than the limit of 16 MiB"},
            {{200, R"({"status":"success","warnings":["a store is down"],"data":{"result":[]}})"},
             "partial: a store is down"}};
        rig.addTarget({"--host", "far", "--ssh-config", loginConfig(rig), "--prometheus", server.url()});
        for (const auto& each : cases) {
            server.locked([&] { reply = each.first; });
            EVENTUALLY(rig.readingProblems().contains(each.second));
        }
        rig.output({"target", "set", "far", "--prometheus", "http://127.0.0.1:1", "--prometheus-direct"});
        EVENTUALLY(rig.readingProblems().contains("127.0.0.1:1 gives no readings: Couldn't connect"));
        QCOMPARE(rig.finished(rig.launchScript("true", {"--gpus", "1"}))["state"], "succeeded");
    }
};

PITWALL_SUITE(SlurmReadingsTest, engine, cluster)
#include "slurm_readings_test.moc"
