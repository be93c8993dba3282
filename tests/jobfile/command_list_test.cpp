#include "core/input/command_list.h"
#include "core/input/job_warnings.h"
#include "core/input/parameter_text.h"
#include "core/model/sweep.h"
#include "tests/support/checks.h"

using namespace pitwall;
using namespace pitwall::test;

class CommandListTest : public QObject {
    Q_OBJECT

    static QString warningsOf(const std::string& command, const std::string& gpus = "1") {
        return textOf(join(warningsFor(applyEdit({}, {{{"command", command}, {"gpus", gpus}}}).orThrow()), "\n"));
    }

private slots:
    void isCutWhereBashCutsIt_data() {
        QTest::addColumn<QString>("list");
        QTest::addColumn<QStringList>("scripts");
        const auto add = [](const char* name, const QString& list, const QStringList& scripts) {
            QTest::newRow(name) << list << scripts;
        };
        add("after &&", "cd a &&\n\n  train\nnext", {"cd a &&\n\n  train", "next"});
        add("after a pipe", "train |\n tee log\nnext", {"train |\n tee log", "next"});
        add("a comment's backslash", "a # --old \\\nb", {"a # --old \\", "b"});
        add("blanks after a backslash", "a \\ \n --x\nb", {"a  --x", "b"});
        add("a loop", "for s in 1 2\ndo\n train $s\ndone\nb", {"for s in 1 2\ndo\n train $s\ndone", "b"});
        add("arithmetic", "for ((i=0; i<2; i++)); do\na; done\nb", {"for ((i=0; i<2; i++)); do\na; done", "b"});
        add("tight keywords", "for((;;)); do\ntime {\na\n}; done\nb", {"for((;;)); do\ntime {\na\n}; done", "b"});
        add("a case", "case $x in\n done|a) b;;\n (c) d\nesac\ne", {"case $x in\n done|a) b;;\n (c) d\nesac", "e"});
        add("a here-document", "python - <<'E'\nit's (\nE\nb", {"python - <<'E'\nit's (\nE", "b"});
        add("quotes", "a 'x\ny' \"$(b \")\")\"\nc", {"a 'x\ny' \"$(b \")\")\"", "c"});
        add("keywords as arguments", "echo done if {\nb {lr} ${#x}", {"echo done if {", "b {lr} ${#x}"});
        add("set-up", "#!/bin/bash\nexport A=1 # why\na\ncd src\nsource env.sh\nb\ncd ..",
            {"export A=1; a", "export A=1; cd src || exit; source env.sh; b"});
        add("conda", "eval \"$(conda shell.bash hook)\"\nconda activate x\nA=(1 2)\nb",
            {"eval \"$(conda shell.bash hook)\"; conda activate x; A=(1 2); b"});
        add("a function", "go()\n{\n train $1\n}\ngo 1\ngo 2",
            {"go()\n{\n train $1\n}; go 1", "go()\n{\n train $1\n}; go 2"});
        add("a line's own cd", "cd a && b\nc", {"cd a && b", "c"});
        add("a final wait", "a &\nb &\nwait;", {"a &", "b &"});
        add("a loop and its wait", "for s in 1; do a & done # x\nwait", {"for s in 1; do a & done; wait # x"});
    }

    void isCutWhereBashCutsIt() {
        QFETCH(QString, list);
        QFETCH(QStringList, scripts);
        QCOMPARE(textOf(join(parseCommandList(list.toStdString()).orThrow(), "¶")), scripts.join("¶"));
    }

    void whatCannotBeCutIsRefusedWithItsLine() {
        const std::map<std::string, QString> table{
            {"a &\nwait\nb", "line 2: the jobs of a list start side by side"},
            {"a\nfor s in 1; do\nb", "line 2: there is no 'done'"},
            {"a\nfi", "line 2: 'fi' closes nothing"},
            {"a\nb &&\n", "line 2: the command is cut off"},
            {"a \\\n# --x \\\n --y", "line 3: it starts with an option"},
            {"a\nsource run.sh", "line 2: it sets up the shell"},
            {"a\nexit\nb", "line 2: bash would stop here"},
            {"for\u00A0s in 1; do\na\ndone", "line 1: there is a no-break space"},
            {"a $(b", "line 1: a ( is never closed"},
            {join(std::vector<std::string>(999, "{"), " "), "nested more than"}};
        for (const auto& [list, message] : table) {
            QVERIFY2(!parseCommandList(list), list.c_str());
            VERIFY_CONTAINS(parseCommandList(list).error().message, message);
        }
    }

    void eachRunIsNamedFromItsOwnLine() {
        const JobSpec spec{.lines = parseCommandList(". env.sh\npython lit.py\nA=1 nohup ./ker --x &").orThrow()};
        QCOMPARE(SweepPoint(spec, 0).name(), "lit.py 1");
        QCOMPARE(SweepPoint(spec, 1).name(), "ker 2");
    }

    void hydrasInterpolationIsNoPlaceholder() {
        JobSpec spec{.command = {"echo", "{k}/${k}"}, .environment = {"A=${k}"}, .parameters = {{"k", {"7"}}}};
        QCOMPARE(SweepPoint(spec, 0).arguments().back(), "7/${k}");
        QCOMPARE(SweepPoint(spec, 0).variables().front(), "A=${k}");
        spec.command = {"echo '{k}/${k}'"};
        spec.shell = true;
        QCOMPARE(SweepPoint(spec, 0).arguments().back(), "echo '7/${k}'");
    }

    void rangesTakeAStepAndValuesAComma() {
        const std::map<std::string, std::string> table{
            {"0..10..5", "0|5|10"},           {"1..6:2", "1|3|5"},       {"-0.5..0.25..0.25", "-0.5|-0.25|0.0|0.25"},
            {"0.1..0.3..0.1", "0.1|0.2|0.3"}, {"08..12..2", "08|10|12"}, {R"(0\,1,2\,3,[4,5])", "0,1|2,3|[4,5]"}};
        for (const auto& [text, values] : table) {
            const Parameter axis = parseSweepAxis("x=" + text).orThrow();
            QCOMPARE(join(axis.values, "|"), values);
            QCOMPARE(parseSweepAxis(sweepAxisText(axis))->values, axis.values);
        }
        VERIFY_CONTAINS(parseSweepValues("1..5..0").error().message, "step above zero");
        VERIFY_CONTAINS(parseSweepValues("0..1..0.0000001").error().message, "more values than the limit");
    }

    void slurmsTimesAreRead() {
        for (const char* text : {"1-12:00:00", "1-12", "1-12:00", "36hr", "1d 12hrs"})
            QCOMPARE(durationText(parseDuration(text).orThrow()), "1d12h");
        QCOMPARE(durationText(parseDuration("1w").orThrow()), "7d");
        for (const char* text : {"-5", "1-", "1-2-3", "1-00:60", "1-0:0:0:0"})
            QVERIFY2(!parseDuration(text), text);
    }

    void likelySlipsDrawTheRightSpelling() {
        VERIFY_CONTAINS(warningsOf("train --lr {lr}"), "--param lr=VALUE");
        VERIFY_CONTAINS(warningsOf("train --tag “a b”"), "curly quotes");
        VERIFY_CONTAINS(warningsOf("train –lr 3"), "typographic dash");
        VERIFY_CONTAINS(warningsOf("train --lr\u00A03"), "no-break");
        VERIFY_CONTAINS(warningsOf("bash -s"), "is given no script");
        VERIFY_CONTAINS(warningsOf("sh -c 'train | tee log'"), "status of tee");
        for (const char* sound :
             {"ls | awk '{print}'", "python -c 'print(f\"{x}\")'", "train 'a=${b}' --say 'he said “no”'",
              "bash < run.sh", "curl -w %{http_code} x", "CUDA_VISIBLE_DEVICES= a | b"})
            QCOMPARE(warningsOf(sound), "");

        JobEdit edit{{{"time", "30"}}};
        edit.addItems(*findJobField("sweep"), {"x={1..5}", "y=1,2"});
        const auto warnings = warningsFor(edit);
        QCOMPARE(warnings.size(), 2U);
        VERIFY_CONTAINS(warnings[0], "x=1..5");
        VERIFY_CONTAINS(warnings[1], "30m or 30s");
    }

    void aLauncherThatWouldLeaveItsPlaceIsCorrected() {
        const std::string port = "\"$MASTER_PORT\"";
        const std::map<std::string, std::string> table{
            {"deepspeed --num_gpus 1 a.py --num_gpus 1", "deepspeed --master_port " + port + " a.py --num_gpus 1"},
            {"deepspeed --include=localhost:0 --master_port=1 a.py", "deepspeed --master_port " + port + " a.py"},
            {"accelerate launch --multi_gpu --gpu_ids 0,1 a.py",
             "accelerate launch --main_process_port " + port + " --multi_gpu a.py"},
            {"cd x && uv run torchrun --nproc_per_node 8 a.py", "cd x && uv run torchrun --nproc_per_node=2 a.py"},
            {"python -m torch.distributed.run --master-port 29500 a.py",
             "python -m torch.distributed.run --master_port " + port + " a.py"},
            {"torchrun --rdzv_endpoint=localhost:29400 a.py", "torchrun --rdzv_endpoint=localhost:" + port + " a.py"},
            {"python a.py fit --trainer.devices 4", "python a.py fit --trainer.devices=2"},
            {"CUDA_VISIBLE_DEVICES=0,1 python a.py > log", "python a.py > log"}};
        for (const auto& [command, right] : table) {
            const JobSpec spec = applyEdit({}, {{{"command", command}, {"gpus", "2"}}}).orThrow();
            QCOMPARE(correctedCommand(spec).value_or("nothing"), right);
            VERIFY_CONTAINS(warningsOf(command, "2"), textOf(right));
            QCOMPARE(warningsOf(right, "2"), "");
        }
    }
};

PITWALL_SUITE(CommandListTest, unit)
#include "command_list_test.moc"
