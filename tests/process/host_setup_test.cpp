#include "core/process/cgroup.h"
#include "core/process/desktop_environment.h"
#include "core/process/logout.h"
#include "core/process/process_table.h"
#include "core/process/python_environment.h"
#include "tests/support/sandbox.h"

#include <csignal>

using namespace pitwall;
using namespace pitwall::test;

class HostSetupTest : public QObject {
    Q_OBJECT

private slots:
    void aReusedPidIsNotSignalled() {
        QProcess process;
        process.start(program("unruly"), QStringList());
        QVERIFY(process.waitForStarted());
        ProcessInfo identity = readProcess(static_cast<int>(process.processId())).value();
        signalProcess({.pid = identity.pid, .startTicks = identity.startTicks - 1}, SIGKILL);
        signalProcess(identity, SIGTERM);
        QVERIFY(process.waitForFinished(patienceMs));
        QCOMPARE(process.exitCode(), SIGTERM);
    }

    void warnsWhereLogoutEndsJobs() {
        const QTemporaryDir root;
        const auto warning = [&] { return logoutWarning("researcher", root.path().toStdString()).value_or(""); };
        writeFile(root.filePath("proc/self/cgroup"), "0::/user.slice/user-1000.slice/session-4.scope\n");
        writeFile(root.filePath("etc/systemd/logind.conf"), "[Login]\n#KillUserProcesses=no\n");
        QCOMPARE(warning(), "");
        writeFile(root.filePath("etc/systemd/logind.conf.d/site.conf"), "[Login]\nKillUserProcesses = yes\n");
        VERIFY_CONTAINS(warning(), "KillUserProcesses");

        writeFile(root.filePath("proc/self/cgroup"),
                  "0::/user.slice/user-1000.slice/user@1000.service/app.slice/a.scope\n");
        VERIFY_CONTAINS(warning(), "enable-linger");
        writeFile(root.filePath("var/lib/systemd/linger/researcher"), "");
        QCOMPARE(warning(), "");
    }

    void findsAndActivatesEnvironments() {
        Sandbox box("gpu:1");
        writeFile(box.path(".venv/pyvenv.cfg"), "");
        writeFile(box.path(".venv/bin/python"), "#!/bin/sh\necho venv $VIRTUAL_ENV\n", true);
        writeFile(box.path("miniconda3/envs/torch/conda-meta/history"), "");
        writeFile(box.path("miniconda3/envs/torch/bin/python"),
                  "#!/bin/sh\necho \"$HOOKED $CUDA_VISIBLE_DEVICES $1\"\n", true);
        writeFile(box.path("miniconda3/etc/profile.d/conda.sh"),
                  "conda() { export HOOKED=${2##*/} CUDA_VISIBLE_DEVICES=7; }\n");

        const auto found = findPythonEnvironments({"HOME=" + box.environment.value("HOME").toStdString()},
                                                  box.path("sub/dir").toStdString());
        QCOMPARE(std::ranges::count(found, ".venv", &PythonEnvironment::name) +
                     std::ranges::count(found, "torch", &PythonEnvironment::name),
                 2);
        QCOMPARE(box.log(box.submit({"--wait", "--python-env", ".venv", "--", "python"})),
                 "venv " + box.path(".venv").toUtf8() + '\n');
        QCOMPARE(box.log(box.submit({"--wait", "--gpus", "1", "--python-env", "torch", "--", "python", "a  b"})),
                 "torch 0 a  b\n");
        VERIFY_CONTAINS(box.pitwall({"run", "--python-env", "jax", "--", "python"}).err, "found: .venv");
    }

    void takesThePathOfTheLoginShell() {
        const QTemporaryDir home;
        writeFile(home.filePath(".bash_profile"), "echo Welcome; PATH=/opt/tools:/bin\n");
        const Environment desktop{"SHELL=/bin/bash", "HOME=" + home.path().toStdString(), "PATH=/usr/bin:/bin"};
        QCOMPARE(lookUp(withLoginPath(desktop), "PATH"), "/opt/tools:/bin:/usr/bin");
        QCOMPARE(withLoginPath({"SHELL=/bin/false", "PATH=/bin"}), (Environment{"SHELL=/bin/false", "PATH=/bin"}));
    }

    void dividesOnlyACgroupThatIsOurs() {
        const QTemporaryDir group;
        const auto prepare = [&] { return prepareJobCgroups(group.path().toStdString()); };
        writeFile(group.filePath("cgroup.controllers"), "cpuset memory pids\n");
        writeFile(group.filePath("cgroup.subtree_control"), "");
        writeFile(group.filePath("pitwall-services/cgroup.procs"), "");
        const QByteArray ownPid = QByteArray::number(QCoreApplication::applicationPid()) + '\n';
        writeFile(group.filePath("cgroup.procs"), ownPid + "1\n");
        VERIFY_CONTAINS(prepare().error().message, "not delegated");
        writeFile(group.filePath("cgroup.controllers"), "cpu memory pids\n");
        VERIFY_CONTAINS(prepare().error().message, "shares its cgroup");

        writeFile(group.filePath("cgroup.procs"), ownPid);
        QCOMPARE(prepare().orThrow(), group.path().toStdString());
        QCOMPARE(fileContent(group.filePath("pitwall-services/cgroup.procs")), "0");
        QCOMPARE(fileContent(group.filePath("cgroup.subtree_control")), "+cpu +memory");
    }
};

PITWALL_SUITE(HostSetupTest, engine)
#include "host_setup_test.moc"
