#pragma once

#include "core/client/client.h"
#include "core/system/spawn.h"
#include "tests/support/sandbox.h"

#include <QJsonDocument>

#include <csignal>
#include <sys/wait.h>

namespace pitwall::test {

/// A sandbox beside the engine that tests/clusters/with has started. It reaches that through a relay that can be cut.
class ClusterRig : public Sandbox {
public:
    const QString engine = qEnvironmentVariable("PITWALL_TEST_ENGINE");
    const QString engineFolder = qEnvironmentVariable("S");

    ClusterRig() : Sandbox("gpu:4") {
        if (engine.isEmpty())
            qFatal("This suite needs a real engine. Run tests/run --clusters.");
        environment.insert("PATH", path("bin") + ':' + qEnvironmentVariable("PATH"));
        const auto throughRelay = [this](const char* variable, const QByteArray& port) {
            environment.insert(variable, writeFile(engineFolder + "/relayed",
                                                   fileContent(qEnvironmentVariable(variable)).replace(port, "7000")));
        };
        if (engine == "slurm")
            throughRelay("SLURM_CONF", "6817");
        if (engine == "kubernetes")
            throughRelay("KUBECONFIG", "6443");

        if (const QString token = QDir::homePath() + "/.ray/auth_token"; QFile::exists(token))
            writeFile(path(".ray/auth_token"), fileContent(token));

        restore();
    }

    ~ClusterRig() {
        if (m_relay == 0)
            restore();
        killEveryJob();
        for (const auto target : list("target list"))
            pitwall({"target", "remove", target.toObject()["name"].toString(), "--force"});
        for (const QString& home : m_homes)
            run("/usr/bin/env", {"-u", "PITWALL_HOME", "HOME=" + home, program("pitwall"), "engine", "stop", "--kill"});
        cut();
    }

    /// An SSH config whose host "far" has a home folder of its own and four simulated GPUs.
    QString sshConfig(const QString& more = {}, const QString& variables = "PITWALL_SIMULATE=gpu:4",
                      const QString& home = "far") {
        QDir().mkpath(m_homes.emplace_back(path(home)));
        return writeFile(path(home + ".config"),
                         QString("%4\nHost *\nHostName 127.0.0.1\nPort %5\nIdentityFile %1/key\nIdentitiesOnly "
                                 "yes\nIdentityAgent none\nUserKnownHostsFile %1/known_hosts\nSetEnv FAR_HOME=%2 %3\n")
                             .arg(engineFolder, path(home), variables, more, engine == "ssh" ? "7000" : "2200")
                             .toUtf8());
    }

    Outcome tryTarget(const QString& name, const QString& kind, const QStringList& more) const {
        return pitwall(QStringList{"target", "add", name, "--kind", kind, "--poll", "1s"} + more);
    }

    /// Adds the engine as the target "far".
    void addTarget(const QStringList& more = {}) {
        const QMap<QString, QStringList> usual{
            {"kubernetes", {"--image", "localhost/busybox:1", "--mount", "host:" + path()}},
            {"ray", {"--url", "http://127.0.0.1:7000"}}};
        const Outcome added =
            engine == "local"
                ? Outcome{0}
                : tryTarget("far", engine,
                            (engine == "ssh" ? QStringList{"--ssh-config", sshConfig(), "--install"} : usual[engine]) +
                                more);
        QVERIFY2(added.status == 0, added.err);
    }

    QStringList onTarget(const QStringList& arguments) const {
        return QStringList{"--on", engine == "local" ? "local" : "far"} + arguments;
    }
    QString launch(const QStringList& arguments) const { return submit(onTarget(arguments)); }
    QString launchScript(const QString& script, const QStringList& options = {}) const {
        return launch(options + QStringList{"--", "sh", "-c", script});
    }

    /// The first one whose `key` has that value.
    const QJsonObject findIn(const QString& what, const QString& key, const QJsonValue& value) const {
        for (const auto each : list(what)) {
            if (each.toObject()[key] == value)
                return each.toObject();
        }
        return {};
    }

    /// Runs one of the engine's own commands, past the relay.
    QByteArray native(const QString& command) const {
        QProcess process;
        process.setWorkingDirectory(path());
        process.start("sh", {"-c", command});
        process.waitForFinished(2 * patienceMs);
        return process.readAllStandardOutput().trimmed();
    }

    /// Puts a script in front of one of Slurm's commands, which it can call as $real.
    void intercept(const QString& command, const QString& script) const {
        writeFile(path("bin/" + command),
                  QString("#!/bin/sh\nreal=/usr/bin/%1 box=%2\n%3\nexec $real \"$@\"\n")
                      .arg(command, path(), script)
                      .toUtf8(),
                  true);
    }

    void cut() {
        kill(-m_relay, SIGKILL);
        waitpid(std::exchange(m_relay, 0), nullptr, 0);
        EVENTUALLY_EQUAL(native("ss -Hltn sport = :7000 or sport = :7001"), "");
    }

    /// The connections stay open, and carry nothing.
    void setFrozen(bool frozen) const { QCOMPARE(kill(-m_relay, frozen ? SIGSTOP : SIGCONT), 0); }

    void restore() {
        const QMap<QString, int> ports{{"ssh", 2200}, {"slurm", 6817}, {"kubernetes", 6443}, {"ray", 8265}};
        // Port 7001 is for a test that has an SSH host beside its engine.
        const char* script =
            R"(relay() { socat "TCP-LISTEN:$1,bind=127.0.0.1,fork,reuseaddr,backlog=64" "TCP:127.0.0.1:$2"; }
relay 7001 2200 & relay 7000 "$0")";
        m_relay = spawn({"/bin/sh", {"sh", "-c", script, std::to_string(ports.value(engine, 1))}, {"PATH=/usr/bin"}})
                      .orThrow();
        EVENTUALLY_EQUAL(native("ss -Hltn sport = :7000 or sport = :7001 | wc -l"), "2");
    }

private:
    int m_relay = 0;
    QStringList m_homes;
};

} // namespace pitwall::test
