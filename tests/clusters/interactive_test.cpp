#include "tests/clusters/cluster_rig.h"
#include "tests/support/another_user.h"
#include "tests/support/terminal_rig.h"

#include <QRegularExpression>

using namespace pitwall;
using namespace pitwall::test;

/// Terminals, ports and notebooks, on every kind of target.
class InteractiveTest : public QObject {
    Q_OBJECT

    const QString jupyterPrefix = PITWALL_SOURCE_DIR "/build/jupyter";
    std::optional<ClusterRig> m_rig;

    bool isOn(const QStringList& engines) const { return engines.contains(m_rig->engine); }

    void addTarget() {
        QStringList options;
        // Through its login node, as most people reach it.
        if (isOn({"slurm"}))
            options = {"--host", "far", "--ssh-config",
                       m_rig->sshConfig({}, "SLURM_CONF=" + qEnvironmentVariable("SLURM_CONF"))};
        // The image holds only busybox, so it is lent Jupyter's Python and the C library under it.
        if (isOn({"kubernetes"})) {
            for (const QString& folder : {jupyterPrefix, QString("/lib"), QString("/lib64")})
                options << "--mount"
                        << "host:" + folder + ":ro";
        }
        m_rig->addTarget(options);
    }

    QByteArray fetch(const QString& address) const {
        return m_rig->run("/usr/bin/curl", {"--silent", "--max-time", "5", "--write-out", " %{http_code}", address})
            .out;
    }

private slots:
    void init() {
        m_rig.emplace();
        addTarget();
    }
    void cleanup() { m_rig.reset(); }

    void aShellIsARealTerminalOnItsCards() {
        const QStringList shell = QStringList("shell") + m_rig->onTarget({"--gpus", "2", "--env", "GIVEN=a b"});
        if (isOn({"ray"})) {
            VERIFY_CONTAINS(m_rig->pitwall(shell).err, "offers no terminal");
            return;
        }
        TerminalRig terminal(*m_rig, shell);
        terminal.type("echo \"[$GIVEN|$PITWALL_JOB_ID|$PWD]\"; stty size\n");
        VERIFY_SHOWS(terminal, QString("[a b|1|%1]").arg(m_rig->path()).toUtf8());
        EVENTUALLY_EQUAL(m_rig->job("1")["devices"].toArray().size(), 2);
        if (!isOn({"kubernetes"})) {
            terminal.type("echo cards $CUDA_VISIBLE_DEVICES\n");
            VERIFY_SHOWS(terminal, "cards 0,1");
        }
        terminal.type(jupyterPrefix.toUtf8() + "/bin/python -c 'x = 6; breakpoint()'\n");
        VERIFY_SHOWS(terminal, "(Pdb)");
        terminal.type("x * 7\ncontinue\n");
        VERIFY_SHOWS(terminal, "42");
        terminal.type("echo rea''dy; head -n 2 >keys; echo ta''ken\n");
        VERIFY_SHOWS(terminal, "ready");
        terminal.type("~~a\n~.\n");
        VERIFY_SHOWS(terminal, "taken");
        QCOMPARE(fileContent(m_rig->path("keys")), "~~a\n~.\n");
        terminal.resize(41, 123);
        terminal.type(
            "until [ \"$(stty size)\" = '41 123' ]; do sleep 0.1; done; sh -c 'echo re''sized; exec sleep 999'\n");
        VERIFY_SHOWS(terminal, "resized");
        terminal.type("\x03");
        VERIFY_SHOWS(terminal, "^C");
        terminal.type("exit 5\n");
        EVENTUALLY_EQUAL(terminal.status(), 5);
        QCOMPARE(m_rig->job("1")["exit_code"], 5);
    }

    void aClosedTerminalLeavesTheShellOrFreesItsCards() {
        if (isOn({"ray"}))
            QSKIP("It has no terminal.");
        TerminalRig first(*m_rig, QStringList("shell") + m_rig->onTarget({"--gpus", "1"}));
        first.type("kept=$((6 * 7)); echo set$kept\n");
        VERIFY_SHOWS(first, "set42");
        first.close();
        EVENTUALLY(first.status());
        if (!isOn({"local", "ssh"})) {
            EVENTUALLY(!m_rig->job("1")["finished_at"].isNull());
            return;
        }
        TerminalRig second(*m_rig, {"shell", "--job", "1"});
        VERIFY_SHOWS(second, "set42");
        second.type("exit $kept\n");
        EVENTUALLY_EQUAL(second.status(), 42);
    }

    void withNoTerminalAShellEndsWithItsInputOrItsClient() {
        if (isOn({"ray"}))
            QSKIP("It has no terminal.");
        const QStringList shell = QStringList("shell") + m_rig->onTarget({"--gpus", "1", "--"});
        const Outcome counted =
            m_rig->run("/bin/sh", QStringList{"-c", R"(printf abc | "$0" "$@" wc -c)", program("pitwall")} + shell);
        // What a login prints comes first.
        QVERIFY2(counted.out.endsWith("3\n"), counted.out + counted.err);
        const auto silent = m_rig->start(program("pitwall"), shell + QStringList{"sh", "-c", ": >up; exec sleep 999"});
        EVENTUALLY(QFile::exists(m_rig->path("up")));
        silent->terminate();
        EVENTUALLY(!m_rig->job("2")["finished_at"].isNull());
        QVERIFY(silent->state() == QProcess::NotRunning || silent->waitForFinished(patienceMs));
    }

    void aShellEndsWithTheTerminalsBesideIt() {
        if (!isOn({"slurm", "kubernetes"}))
            QSKIP("A second terminal takes over from the first.");
        TerminalRig own(*m_rig, QStringList("shell") + m_rig->onTarget({"--gpus", "1"}));
        own.type("echo $((1 + 0))st\n");
        VERIFY_SHOWS(own, "1st");
        TerminalRig beside(*m_rig, {"shell", "--job", "1"});
        beside.type("echo $((1 + 1))nd\n");
        VERIFY_SHOWS(beside, "2nd");
        QVERIFY(!beside.screen().contains("leaves it running"));
        own.type("exit 0\n");
        EVENTUALLY_EQUAL(own.status(), 0);
        QCOMPARE(m_rig->state("1"), "succeeded");
        EVENTUALLY(beside.status());
    }

    void aTerminalOpensInsideARunningJob() {
        if (isOn({"ray"}))
            QSKIP("It has no terminal.");
        const QString id = m_rig->launchScript(m_rig->gate(), {"--gpus", "1"});
        const QString text = "it's $(a) \"b\" !c\nd";
        TerminalRig guest(
            *m_rig, {"shell", "--job", id, "--", "sh", "-c", R"(test -t 0 && printf %s "$0" >seen; exit 4)", text});
        EVENTUALLY_EQUAL(guest.status(), 4);
        QCOMPARE(fileContent(m_rig->path("seen")), text);
        QCOMPARE(m_rig->state(id), "running");
    }

    void aPortIsReachedHereUntilItsJobEnds() {
        writeFile(m_rig->path("page"), "hello");
        const QString id = m_rig->launchScript(isOn({"kubernetes"}) ? "exec httpd -f -p 8123"
                                                                    : "exec /usr/bin/python3 -m http.server 8123",
                                               {"--gpus", "1"});
        EVENTUALLY(m_rig->pitwall({"forward", id, "8123"}).status == 0);
        const QString address = m_rig->output({"forward", id, "8123"}).trimmed();
        EVENTUALLY_EQUAL(fetch(address + "/page"), "hello 200");
        if (isOn({"local", "ray"}))
            return;
        const QString listeners = "ss -Hltn sport = :" + address.section(':', 1) + " | awk '{print $4}'";
        QCOMPARE(m_rig->native(listeners), address);
        QVERIFY(address.startsWith("127.0.0.1:") && !address.endsWith(":8123"));
        m_rig->crashEngine();
        m_rig->cut();
        m_rig->restore();
        EVENTUALLY_EQUAL(m_rig->state(id), "running");
        EVENTUALLY_EQUAL(fetch(address + "/page"), "hello 200");
        m_rig->crashEngine();
        EVENTUALLY_EQUAL(m_rig->native(listeners), "");
        const auto stranger =
            m_rig->start("/usr/bin/setpriv", {"--reuid", QString::number(nobody), "env", "-C", "/", "/usr/bin/python3",
                                              "-m", "http.server", "--bind", "127.0.0.1", address.section(':', 1)});
        EVENTUALLY_EQUAL(m_rig->native(listeners), address);
        EVENTUALLY_EQUAL(m_rig->state(id), "running");
        const QString moved = m_rig->output({"forward", id, "8123"}).trimmed();
        stranger->kill();
        stranger->waitForFinished();
        QVERIFY(moved != address);
        EVENTUALLY_EQUAL(fetch(moved + "/page"), "hello 200");
        m_rig->output({"kill", id, "--grace", "1s"});
        EVENTUALLY_EQUAL(m_rig->native("ss -Hltn sport = :" + moved.section(':', 1)), "");
    }

    void aRealNotebookAnswersOnlyToItsToken() {
        // As people write it, to be rid of the token.
        for (const char* name : {"server", "lab"})
            writeFile(m_rig->path(QString("jupyter/jupyter_%1_config.py").arg(name)),
                      "c.ServerApp.token = ''\nc.IdentityProvider.token = ''\nc.ServerApp.log_level = 'WARN'\n");
        const auto notebook =
            m_rig->start(program("pitwall"),
                         QStringList{"notebook", "--no-browser"} +
                             m_rig->onTarget({"--gpus", "1", "--env", "JUPYTER_CONFIG_DIR=" + m_rig->path("jupyter"),
                                              "--env", "PATH=" + jupyterPrefix + "/bin:/usr/bin:/bin", "--", "jupyter",
                                              "lab", "--port", "9999"}));
        QVERIFY(notebook->waitForFinished(4 * patienceMs));
        const QString address = notebook->readAllStandardOutput().trimmed();
        const auto parts = QRegularExpression("^(http://[^/]+)/lab\\?token=(\\w{32})$").match(address);
        QVERIFY2(parts.hasMatch(), address.toUtf8() + notebook->readAllStandardError() + m_rig->log("1"));
        const QString status = parts.captured(1) + "/api/status";
        const QByteArray token = parts.captured(2).toUtf8();
        QVERIFY(fetch(status + "?token=" + token).endsWith(" 200"));
        const Outcome stranger = m_rig->run("/usr/bin/setpriv", {"--reuid", QString::number(nobody), "curl", "-q",
                                                                 "--silent", "--write-out", " %{http_code}", status});
        VERIFY_CONTAINS(stranger.out, " 403");
        QVERIFY(!(m_rig->output({"export", "-"}) + m_rig->log("1") + m_rig->native("ps -eww -o args")).contains(token));
        QCOMPARE(m_rig->output({"notebook", "--job", "1", "--no-browser"}).trimmed(), address);
    }
};

PITWALL_SUITE(InteractiveTest, engine, cluster)
#include "interactive_test.moc"
