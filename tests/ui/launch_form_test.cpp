#include "core/targets/registry/kind_traits.h"
#include "tests/jobfile/full_spec.h"
#include "tests/ui/window_rig.h"
#include "ui/launch/job_form.h"

#include <QComboBox>
#include <QInputDialog>
#include <QMenu>
#include <QTabWidget>

using namespace pitwall;
using namespace pitwall::test;

class LaunchFormTest : public QObject {
    Q_OBJECT

    static void choose(const WindowRig& rig, const QString& button, const QString& start) {
        const auto entry = [&]() -> QAction* {
            for (QAction* action : rig.find<QPushButton>(button)->menu()->actions()) {
                if (action->text().startsWith(start))
                    return action;
            }
            return nullptr;
        };
        EVENTUALLY(entry());
        entry()->trigger();
    }

private slots:
    void worksByKeyboardAndLiftsPastedVariables() {
        const Sandbox box("gpu:4");
        WindowRig rig(box);
        rig.press({"Ctrl+N"});
        QCOMPARE(QApplication::activeModalWidget()->focusWidget()->objectName(), "command");
        rig.fill("command", "CUDA_VISIBLE_DEVICES=3 printenv \\\n CUDA_VISIBLE_DEVICES");
        rig.press({"Ctrl+Return"});
        EVENTUALLY_EQUAL(rig.text("log"), "3");
        QCOMPARE(box.job("1")["devices"].toArray(), QJsonArray{"GPU-simulated-0003"});
    }

    void showsEachErrorBesideItsField() {
        const Sandbox box("gpu:2");
        const WindowRig rig(box);
        rig.click("launchJob");
        rig.click("launch");
        VERIFY_CONTAINS(rig.text("command.error"), "no command");
        rig.fill("command", "true");
        rig.fill("gpus", "3");
        EVENTUALLY(rig.text("gpus.error").contains("pool has 2"));
        rig.fill("gpus", "1");
        rig.fill("retries", "many");
        rig.click("launch");
        VERIFY_CONTAINS(rig.text("retries.error"), "not a whole number");
        QCOMPARE(box.list("jobs").size(), 0);
    }

    void offersTheRightCommandForALauncher() {
        const Sandbox box("gpu:2");
        const WindowRig rig(box);
        rig.click("launchJob");
        rig.fill("command", "cd . && torchrun --nproc_per_node 2 train.py");
        rig.fill("time", "30");
        EVENTUALLY(rig.text("launchMessage").contains("would start 2 processes, but the job has 1 GPU"));
        VERIFY_CONTAINS(rig.text("launchMessage"), "30m or 30s");
        rig.click("correctCommand");
        QCOMPARE(rig.text("command"), "cd . && torchrun --nproc_per_node=1 train.py");
        EVENTUALLY(!rig.find<QPushButton>("correctCommand"));
    }

    void aScriptOpensAsOneJobWhichCanBeSignalledAndStopped() {
        const Sandbox box;
        WindowRig rig(box);
        rig.click("launchJob");
        const QString script =
            writeFile(box.path("my run.sh"), "#!/bin/bash\n#SBATCH -t 5\ntrap 'echo got' USR1\n"
                                             "trap '' TERM\necho ready\nwhile :; do sleep 0.1; done\n");
        qobject_cast<LaunchDialog*>(QApplication::activeModalWidget())->openFile(script);
        EVENTUALLY_EQUAL(rig.text("command"), fileContent(script));
        QCOMPARE(rig.find<QLineEdit>("time")->text(), "5m");
        rig.fill("grace", "1h");
        rig.click("launch");
        EVENTUALLY_EQUAL(rig.text("log"), "ready");
        QCOMPARE(box.list("jobs").size(), 1);

        rig.awaitAction("signal")->trigger();
        rig.click("confirm");
        EVENTUALLY(rig.text("log").contains("got"));
        rig.click("killButton");
        VERIFY_CONTAINS(rig.find<QLineEdit>("grace")->placeholderText(), "1h");
        rig.fill("grace", "0.1");
        rig.click("confirmKill");
        QCOMPARE(box.finished("1")["signal"], 9);
    }

    void aRowThatIsEmptiedOverrulesTheScript() {
        const Theme theme(ThemeChoice::Light);
        JobForm form;
        form.setCommand("#!/bin/bash\n#SBATCH --gres=gpu:h100:2 -t 5 -c 4\ntrain\n", "train.sh");
        const auto spec = [&] { return applyEdit({}, form.edit().orThrow()).orThrow(); };
        QCOMPARE(spec().resources.gpuType, "h100");
        form.findChild<QComboBox*>("gpu_type")->clearEditText();
        form.findChild<QLineEdit*>("time")->clear();
        QVERIFY(!spec().resources.gpuType && !spec().timeLimit);
        QCOMPARE(spec().resources.gpus, 2);
        QCOMPARE(spec().resources.requests.cpus, 4.0);
    }

    void aTargetIsNotOfferedWhatItCannotTake() {
        const Theme theme(ThemeChoice::Light);
        JobForm form;
        form.offerPlaces({.targets = {{.target = {.name = "uni", .kind = TargetKind::Slurm}}}});
        const auto* chips = form.findChild<QLineEdit*>("tpus");
        QVERIFY(chips->isVisibleTo(&form));
        form.setEdit({{{"on", "uni"}}});
        QVERIFY(!chips->isVisibleTo(&form));
        form.setEdit({{{"on", "uni"}, {"tpus", "4"}}});
        QVERIFY(chips->isVisibleTo(&form));
    }

    void everyRowGivesBackWhatItWasFilledWith() {
        const Theme theme(ThemeChoice::Light);
        for (const TargetKind kind : {TargetKind::Slurm, TargetKind::Kubernetes, TargetKind::CloudTpu}) {
            JobForm form;
            form.offerPlaces({.targets = {{.target = {.name = "far", .kind = kind}}}});
            for (JobSpec spec : fullSpecs()) {
                form.setEdit(editFor(spec));
                // What the target does not take is left behind.
                JobEdit kept = editFor(spec);
                kept.values.erase("clusters");
                for (const JobField& field : jobFields()) {
                    if (field.row.tab == JobField::Tab::Target && !traitsOf(kind).takes.fields.contains(field.key))
                        kept.values.erase(field.key);
                }
                spec = applyEdit({}, kept).orThrow();
                QCOMPARE(displayJson(applyEdit({}, form.edit().orThrow()).orThrow()), displayJson(spec));
            }
        }
    }

    void previewsASweepAndItsWorkloadAsOneTypes() {
        const Sandbox box("gpu:2");
        const WindowRig rig(box);
        rig.click("launchJob");
        rig.find<QTabWidget>()->setCurrentIndex(1);
        rig.fill("command", "echo {lr} {seed}");
        rig.fill("params", "a=[1,2,3]\nb=[4,5]");
        rig.fill("workload", "len(a) * len(b)");
        rig.fill("sweep", "lr=1e-3,1e-4,1e-5\nseed=1..20");
        EVENTUALLY_EQUAL(rig.text("workloadHint"), "= 6");
        QVERIFY(rig.text("runs").startsWith("echo 1e-3 1\necho 1e-3 2\n"));
        QCOMPARE(rig.find<QPushButton>("launch")->text(), "Launch 60 runs");
        rig.click("launch");
        EVENTUALLY(rig.cells(JobTableModel::Note).startsWith("60 of 60 done."));
    }

    void offersEnvironmentsAndNamesThePython() {
        const Sandbox box;
        writeFile(box.path("project/.venv/pyvenv.cfg"), "");
        const QString python = writeFile(box.path("project/.venv/bin/python"), "#!/bin/sh\n", true);
        const WindowRig rig(box);
        rig.click("launchJob");
        rig.fill("cwd", box.path("project"));
        EVENTUALLY(rig.find<QComboBox>("python_env")->findText(box.path("project/.venv")) > 0);
        rig.find<QComboBox>("python_env")->setCurrentText(box.path("project/.venv"));
        EVENTUALLY(rig.text("pythonHint").endsWith(python));
    }

    void editAndRerunKeepsTheOriginalEnvironment() {
        Sandbox box;
        WindowRig rig(box);
        box.environment.insert("FROM_TERMINAL", "kept");
        box.submit({"--wait", "--time", "90m", "--", "echo", "a b"});
        EVENTUALLY_EQUAL(rig.text("log"), "a b");
        rig.press({"Ctrl+E"});
        EVENTUALLY_EQUAL(rig.text("command"), "echo 'a b'");
        QCOMPARE(rig.find<QLineEdit>("time")->text(), "1h30m");
        rig.fill("command", "printenv FROM_TERMINAL");
        rig.click("launch");
        EVENTUALLY_EQUAL(rig.text("log"), "kept");
        rig.click("rerunButton");
        EVENTUALLY_EQUAL(box.log("3"), "kept\n");
    }

    void remembersLaunchesAndSavesTemplates() {
        const Sandbox box;
        const WindowRig rig(box);
        box.submit({"--wait", "--", "echo", "earlier"});
        rig.click("launchJob");
        EVENTUALLY_EQUAL(rig.find<QLineEdit>("cwd")->text(), box.environment.value("HOME"));
        choose(rig, "recent", "echo earlier");
        choose(rig, "templates", "Save");
        auto* question = qobject_cast<QInputDialog*>(QApplication::activeModalWidget());
        question->setTextValue("mine");
        question->accept();
        rig.fill("command", "");
        choose(rig, "templates", "mine");
        QCOMPARE(rig.text("command"), "echo earlier");
        QCOMPARE(box.log(box.submit({"--wait", "--template", "mine"})), "earlier\n");
    }

    void opensJobFilesAndCommandLists() {
        const Sandbox box;
        const WindowRig rig(box);
        rig.click("launchJob");
        auto* dialog = qobject_cast<LaunchDialog*>(QApplication::activeModalWidget());
        dialog->openFile(writeFile(box.path("job.json"), R"({"command": "echo from file", "name": "n"})"));
        EVENTUALLY_EQUAL(rig.text("command"), "echo from file");
        dialog->openFile(writeFile(box.path("list.txt"), "echo a\necho b\n"));
        EVENTUALLY_EQUAL(rig.find<QPushButton>("launch")->text(), "Launch 2 runs");
    }
};

PITWALL_SUITE(LaunchFormTest, window, threaded)
#include "launch_form_test.moc"
