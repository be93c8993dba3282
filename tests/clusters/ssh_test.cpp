#include "tests/clusters/cluster_rig.h"
#include "tests/ui/window_rig.h"

#include "tests/support/sysfs_tree.h"
#include <QCheckBox>
#include <QComboBox>

using namespace pitwall;
using namespace pitwall::test;

class SshTest : public QObject {
    Q_OBJECT

    /// As a user who has logged in to the host.
    static Outcome there(const ClusterRig& rig, const QStringList& arguments) {
        return rig.run("/usr/bin/env", QStringList{"-u", "PITWALL_HOME", "HOME=" + rig.path("far"),
                                                   rig.path("far/.pitwall/bin/pitwall")} +
                                           arguments);
    }

private slots:
    void aChainAndARetryGoOnWithTheEngineStopped() {
        ClusterRig rig;
        rig.addTarget();
        const QString first = rig.launchScript(rig.gate() + "; echo a >>chain");
        const QString second =
            rig.launchScript("[ $PITWALL_ATTEMPT = 2 ] && echo b >>chain", {"--after", first, "--retries", "1"});
        const QString third = rig.launchScript("echo c >>chain; exit 1", {"--after", second});
        const QString fourth = rig.launchScript("echo d >>chain", {"--after", third});
        EVENTUALLY(!rig.field(fourth, "id_on_target").isEmpty());
        rig.output({"engine", "stop"});
        rig.openGate();
        EVENTUALLY_EQUAL(fileContent(rig.path("chain")), "a\nb\nc\n");
        QVERIFY(!rig.engineIsRunning());

        QCOMPARE(rig.finished(fourth)["state"], "skipped");
        QCOMPARE(rig.finished(second)["attempts"][0]["exit_code"], 1);
        QCOMPARE(rig.state(second), "succeeded");
    }

    void aChildComesBackWithItsHeldParent() {
        ClusterRig rig;
        rig.addTarget();
        rig.launchScript(rig.gate(), {"--gpus", "4"});
        const QString parent = rig.launchScript("echo a >>chain", {"--gpus", "4"});
        const QString child = rig.launchScript("echo b >>chain", {"--after", parent});
        EVENTUALLY(!rig.field(child, "id_on_target").isEmpty());
        rig.output({"hold", parent});
        EVENTUALLY(rig.state(parent) == "held" && rig.field(child, "id_on_target").isEmpty());
        QCOMPARE(rig.state(child), "queued");
        rig.openGate();
        rig.output({"release", parent});
        QCOMPARE(rig.finished(child)["state"], "succeeded");
        QCOMPARE(fileContent(rig.path("chain")), "a\nb\n");
    }

    void theQueueRunsOnWithNobodyConnectedAndItsHistoryIsThereAfterwards() {
        ClusterRig rig;
        rig.addTarget();
        const QStringList ids = rig.submitAll(rig.onTarget(
            {"--gpus", "4", "--sweep", "n=1..3", "--shell", "--", rig.gate() + "; sleep 1.2; touch done{n}"}));
        EVENTUALLY_EQUAL(rig.state(ids.first()), "running");
        rig.pitwall({"engine", "stop"});
        rig.cut();
        rig.openGate();
        EVENTUALLY(QFile::exists(rig.path("done3")));
        there(rig, {"run", "--name", "typed-there", "--wait", "--", "echo", "hello"});

        rig.restore();
        QCOMPARE(rig.pitwall({"wait"}).status, 0);
        QCOMPARE(rig.log(rig.findIn("jobs", "name", "typed-there")["id"].toString()), "hello\n");
        QCOMPARE(rig.list("jobs").size(), 4);

        // The next engine has only its records to tell it which of the host's jobs were ours.
        rig.output({"engine", "stop"});
        EVENTUALLY(!rig.findIn("devices", "target", "far").isEmpty());
        const QJsonDocument history = QJsonDocument::fromJson(rig.pitwall({"history", "--since", "5m", "--json"}).out);
        const QJsonArray spans = history["spans"].toArray();
        QVERIFY(std::ranges::any_of(spans, [&](const QJsonValue& span) {
            return span["job"] == ids[1] && span["subject"] == "far/GPU-simulated-0000";
        }));
        const QJsonArray series = history["series"].toArray();
        QVERIFY(std::ranges::any_of(series, [](const QJsonValue& each) {
            return each["subject"] == "far/GPU-simulated-0000" &&
                   std::ranges::any_of(each["max"].toArray(),
                                       [](const QJsonValue& value) { return value.toDouble() > 0; });
        }));
    }

    void aWipedHostLosesTheJobAndNoOtherIsTakenForIt() {
        ClusterRig rig;
        rig.addTarget();
        const QString id = rig.launchScript(rig.gate());
        EVENTUALLY_EQUAL(rig.state(id), "running");
        rig.pitwall({"engine", "stop"});
        there(rig, {"engine", "stop", "--kill"});
        QDir(rig.path("far/.local")).removeRecursively();
        there(rig, {"run", "--", "sh", "-c", rig.gate()});

        rig.pitwall({"kill", id});
        QVERIFY(rig.state(id) == "lost" || rig.state(id) == "killed");
        VERIFY_CONTAINS(there(rig, {"show", "1"}).out, "running");
    }

    void codeGetsThereByAMappingOrACopy() {
        ClusterRig rig;
        writeFile(rig.path("there/shared/sub/mark"), {});
        rig.addTarget({"--map", "/nowhere/here=" + rig.path("there/shared"), "--setup", "export READY=yes"});
        const QString mapped = rig.launchScript("ls; echo $READY", {"--cwd", "/nowhere/here/sub"});
        rig.finished(mapped);
        QCOMPARE(rig.log(mapped), "mark\nyes\n");
        const Outcome missing = rig.pitwall({"run", "--on", "far", "--cwd", "/nowhere/else", "--", "true"});
        QCOMPARE(missing.status, 2);
        VERIFY_CONTAINS(missing.err, "/nowhere/else does not exist on far");

        writeFile(rig.path("my code/train.sh"), "#!/bin/sh\npwd; ls", true);
        writeFile(rig.path("my code/.gitignore"), "*.ckpt\n");
        writeFile(rig.path("my code/big.ckpt"), {});
        QCOMPARE(rig.pitwall({"target", "set", "far", "--copy"}).status, 0);
        const QString copied = rig.launch({"--cwd", "my code", "--", "./train.sh"});
        QCOMPARE(rig.finished(copied)["state"], "succeeded");
        QVERIFY(rig.log(copied).startsWith(rig.path("far/.pitwall/work/my code-").toUtf8()));
        QVERIFY(rig.log(copied).endsWith("\ntrain.sh\n"));
        QVERIFY(!rig.log(copied).contains("ckpt"));
    }

    void aKillIsAnsweredWhileADirectoryIsBeingCopied() {
        ClusterRig rig;
        writeFile(rig.path("code/mark"), {});
        writeFile(rig.path("bin/rsync"),
                  QString("#!/bin/sh\n[ -e %1 ] && touch %1ed && exec sleep 600\nexec /usr/bin/rsync \"$@\"\n")
                      .arg(rig.path("stall"))
                      .toUtf8(),
                  true);
        rig.addTarget({"--copy"});
        const QString running = rig.launchScript(rig.gate(), {"--cwd", "code"});
        EVENTUALLY_EQUAL(rig.state(running), "running");
        writeFile(rig.path("stall"), {});
        const QString stalled = rig.launchScript("true", {"--cwd", "code"});
        EVENTUALLY(QFile::exists(rig.path("stalled")));

        rig.output({"kill", running, stalled});
        QCOMPARE(rig.state(running), "killed");
        QCOMPARE(rig.state(stalled), "killed");
    }

    void aReleasedEngineOnTheHostIsStillDriven() {
        const QString released = qEnvironmentVariable("PITWALL_RELEASED");
        if (released.isEmpty())
            QSKIP("PITWALL_RELEASED does not name a folder with the released programs");
        ClusterRig rig;
        QDir().mkpath(rig.path("far"));
        const auto asReleased = [&](const QStringList& arguments) {
            return rig.run("/usr/bin/env",
                           QStringList{"-u", "PITWALL_HOME", "HOME=" + rig.path("far"), released + "/pitwall"} +
                               arguments);
        };
        QCOMPARE(asReleased({"run", "--name", "older", "--", "sh", "-c", rig.gate("older")}).status, 0);
        const QByteArray engine = asReleased({"engine", "status", "--json"}).out;
        const int pid = QJsonDocument::fromJson(engine)["pid"].toInt();
        QCOMPARE(QFile::symLinkTarget(QString("/proc/%1/exe").arg(pid)),
                 QFileInfo(released + "/pitwall-engine").canonicalFilePath());

        rig.addTarget();
        const QString running = rig.launchScript("echo over there; " + rig.gate(), {"--gpus", "4"});
        EVENTUALLY_EQUAL(rig.log(running), "over there\n");
        // Once it has ended, a brief job shares its span with the next.
        EVENTUALLY(rig.output({"history", "--since", "5m", "--json"}).contains("\"job\": \"" + running.toUtf8() + '"'));
        const QString waiting = rig.launchScript("exit 3", {"--gpus", "4"});
        EVENTUALLY(rig.field(waiting, "waiting_reason").contains("Needs 4"));
        rig.output({"hold", waiting});
        EVENTUALLY_EQUAL(rig.state(waiting), "held");
        rig.output({"kill", running});
        QCOMPARE(rig.state(running), "killed");
        rig.output({"release", waiting});
        QCOMPARE(rig.finished(waiting)["exit_code"], 3);
        QCOMPARE(rig.findIn("jobs", "name", "older")["state"], "running");
        QVERIFY(isRunning(pid));
    }

    void aFrozenHostLosesItsReadingsLongBeforeItsConnection() {
        ClusterRig rig;
        rig.addTarget();
        const QString id = rig.launchScript(rig.gate());
        EVENTUALLY_EQUAL(rig.state(id), "running");
        const auto card = [&] { return rig.findIn("devices", "target", "far"); };
        EVENTUALLY(card()["utilization_percent"].isDouble());
        rig.setFrozen(true);
        EVENTUALLY(card()["utilization_percent"].isNull());
        QCOMPARE(card()["health"], "unknown");
        QCOMPARE(rig.state(id), "running");
        rig.setFrozen(false);
        EVENTUALLY_EQUAL(card()["health"], "healthy");
    }

    void aJumpHostIsUsed() {
        ClusterRig rig;
        QCOMPARE(rig.tryTarget("far", "ssh",
                               {"--install", "--ssh-config", rig.sshConfig("Host far\nProxyJump gate\nPort 2200")})
                     .status,
                 0);
        const QString id = rig.launchScript(rig.gate());
        EVENTUALLY_EQUAL(rig.state(id), "running");
        // Only the jump host is behind the relay.
        rig.cut();
        EVENTUALLY_EQUAL(rig.state(id), "unknown");
    }

    void withoutTheEngineItIsWatchedThroughNvidiaSmi_data() {
        QTest::addColumn<bool>("consents");
        QTest::newRow("no consent") << false;
        QTest::newRow("it cannot run") << true;
    }

    void withoutTheEngineItIsWatchedThroughNvidiaSmi() {
        QFETCH(bool, consents);
        ClusterRig rig;
        writeFile(rig.path("tools/nvidia-smi"),
                  "#!/bin/sh\ncase $2 in *apps*) echo 'GPU-a, 1, 512, /bin/python';;\n*) echo 'GPU-a, 0, 37, 600, "
                  "81920, 41, [N/A], NVIDIA A100';; esac",
                  true);
        const QString config = rig.sshConfig({}, "FAR_PATH=" + rig.path("tools") + ":/usr/bin:/bin");
        rig.native("mount -t tmpfs -o noexec none far");
        const Outcome added = rig.tryTarget(
            "far", "ssh", QStringList{"--ssh-config", config} + (consents ? QStringList("--install") : QStringList()));
        VERIFY_CONTAINS(added.err, consents ? "cannot run there" : "has not been copied");
        QCOMPARE(QFile::exists(rig.path("far/.pitwall")), consents);

        EVENTUALLY_EQUAL(rig.findIn("devices", "target", "far")["utilization_percent"], 37);
        const QJsonObject card = rig.findIn("devices", "target", "far");
        QVERIFY(card["power_w"].isNull());
        QCOMPARE(card["processes"][0]["owner"], "root");
        QCOMPARE(rig.pitwall({"run", "--on", "far", "--", "true"}).status, 2);
        rig.native("umount -l far");
    }

    void amdCardsAreSeenWithTheEngineOrWithout_data() {
        QTest::addColumn<bool>("installs");
        QTest::newRow("engine") << true;
        QTest::newRow("watched") << false;
    }
    void amdCardsAreSeenWithTheEngineOrWithout() {
        QFETCH(bool, installs);
        ClusterRig rig;
        SysfsTree tree(rig.path("far-root").toStdString());
        tree.addAmd({0x63});
        tree.addAmd({0x03});
        tree.addKfdProcess(5'000'000, 1, gib);
        const QString config = rig.sshConfig({}, "PITWALL_SYSTEM_ROOT=" + rig.path("far-root") + " PITWALL_SIMULATE=");
        QCOMPARE(
            rig.tryTarget("far", "ssh",
                          QStringList{"--ssh-config", config} + (installs ? QStringList("--install") : QStringList()))
                .status,
            0);
        EVENTUALLY_EQUAL(rig.findIn("devices", "target", "far")["power_w"], 140.5);
        const QJsonObject card = rig.findIn("devices", "target", "far");
        QCOMPARE(card["id"], "far/" + textOf(tree.uuid(0x63)));
        QCOMPARE(card["processes"][0]["memory_bytes"], gib);
        if (!installs)
            return;
        const QString id =
            rig.submit({"--on", "far", "--gpus", "1", "--wait", "--", "printenv", "ROCR_VISIBLE_DEVICES"});
        EVENTUALLY_EQUAL(rig.log(id), "1\n");
    }

    void aFailureToConnectIsExplained() {
        ClusterRig rig;
        const Outcome outcome = rig.tryTarget("far", "ssh", {"--ssh-config", rig.sshConfig("Port 1")});
        QCOMPARE(outcome.status, 1);
        VERIFY_CONTAINS(outcome.err, "Connection refused. Check the name");
        QVERIFY(rig.list("target list").isEmpty());
    }

    void theHostKeyAndThePassphraseAreAskedForInDialogs() {
        ClusterRig box;
        box.native(QString("mkdir .ssh; cp %1/key locked; ssh-keygen -q -p -N sesame -f locked").arg(box.engineFolder));
        const QString config = box.sshConfig();
        writeFile(config, fileContent(config)
                              .replace((box.engineFolder + "/key").toUtf8(), box.path("locked").toUtf8())
                              .replace(box.engineFolder.toUtf8(), box.path().toUtf8()));
        writeFile(box.path(".ssh/config"), "Include more\nHost *.example\n");
        writeFile(box.path(".ssh/more"), "Host far\n");
        WindowRig rig(box);

        rig.click("addTarget");
        EVENTUALLY(rig.find<QComboBox>("found"));
        rig.find<QComboBox>("found")->setCurrentText("SSH host: far");
        rig.fill("ssh_config", config);
        rig.find<QCheckBox>("install")->click();
        rig.click("confirm");
        EVENTUALLY(QApplication::activeModalWidget()->windowTitle() == "Trust it");
        rig.click("confirm");
        EVENTUALLY(rig.find<QLineEdit>("secret"));
        rig.fill("secret", "sesame");
        rig.click("confirm");

        // The engine asks nothing, so it can only be using the connection that was just opened.
        EVENTUALLY(rig.find<QAbstractButton>("target.far") &&
                   rig.find<QAbstractButton>("target.far")->accessibleDescription() == "4 of 4 free");
        rig.click("launchJob");
        rig.fill("command", "echo over there");
        rig.find<QComboBox>("on")->setCurrentText("far");
        rig.fill("cwd", box.path());
        rig.click("launch");
        EVENTUALLY_EQUAL(box.log("1"), "over there\n");
        QCOMPARE(box.field("1", "target"), "far");

        box.cut();
        box.restore();
        EVENTUALLY(box.list("target list").at(0)["problem"].toString().contains("Sign in from"));
        rig.find<QAbstractButton>("target.far")->click();
        rig.click("targetDetails");
        rig.click("signIn");
        EVENTUALLY(rig.find<QLineEdit>("secret"));
        rig.fill("secret", "sesame");
        rig.click("confirm");
        EVENTUALLY(box.list("target list").at(0)["problem"].isNull());
    }
};

PITWALL_SUITE(SshTest, window, cluster)
#include "ssh_test.moc"
