#include "core/client/job_documents.h"
#include "core/input/job_warnings.h"
#include "core/model/script_command.h"
#include "tests/support/checks.h"

#include <QProcess>

using namespace pitwall;
using namespace pitwall::test;

class BatchScriptTest : public QObject {
    Q_OBJECT

    static Result<JobSpec> specFrom(const std::string& script, JobEdit edit = {}) {
        edit.values["script"] = script;
        return applyEdit({}, edit);
    }

    static std::string optionsIn(const std::vector<std::string>& typed) {
        const auto options = tryCall([&] { return extraSbatchOptions(typed); });
        std::string text = options ? "" : options.error().message;
        for (const SbatchOption& option : options.valueOr({}))
            text += '[' + option.text() + ']';
        return text;
    }

    /// Of the last run, as job 7.
    static QByteArray outputOf(const JobSpec& spec) {
        QStringList words{"PITWALL_JOB_ID=7", "PITWALL_ATTEMPT=1"};
        for (const std::string& word : SweepPoint(spec, runCount(spec) - 1).arguments())
            words += textOf(word);
        QProcess process;
        process.setProcessChannelMode(QProcess::MergedChannels);
        process.start("env", words);
        process.waitForFinished(patienceMs);
        return process.readAll() + "status " + QByteArray::number(process.exitCode());
    }

private slots:
    void optionsAreReadInEverySpelling() {
        QCOMPARE(
            optionsIn({"-w n1", "-xn2", "--exclusive", "--mem 0", "--mail-user=a b #c", "--nice", "5", "-OH"}),
            "[--nodelist=n1][--exclude=n2][--exclusive][--mem=0][--mail-user=a b #c][--nice=5][--overcommit][--hold]");
        QCOMPARE(optionsIn({"--wait-all-nodes=1", "--export=NONE"}), "[--wait-all-nodes=1][--export=NONE]");
        VERIFY_CONTAINS(optionsIn({"script.sh"}), "is not an option");
        VERIFY_CONTAINS(optionsIn({"--x=a\n#SBATCH --hold"}), "control character");
    }

    void bookkeepingIsRefusedByNameHoweverItIsSpelt() {
        for (const auto& [typed, name] :
             {std::pair("--output=x", "--output"), std::pair("--out x", "--output"), std::pair("-ox", "--output"),
              std::pair("-Hox", "--output"), std::pair("--exclusive -a 1-3", "--array"),
              std::pair("--comm=x", "--comment"), std::pair("-W", "--wait"), std::pair("--wr=ls", "--wrap"),
              std::pair("-D/x", "--chdir"), std::pair("--cluster=b", "--clusters"),
              std::pair("--open-m=truncate", "--open-mode")})
            QVERIFY2(optionsIn({typed}).starts_with(std::string(name) + " cannot be passed on"), typed);
    }

    void aDirectiveIsReadBackAsItWasWritten() {
        const SbatchOption option{"mail-user", "a b \"c\" 'd' \\ #e $(f)"};
        QCOMPARE(directivesIn(directiveLine(option)).valueOf("mail-user").value(), *option.value);
    }

    void resourcesAreWorkedOutForOneNode() {
        const auto resources = [](const std::string& options) { return specFrom("#SBATCH " + options)->resources; };
        QCOMPARE(resources("--gres=tmp:5,gpu:a100:2 -c 4 --mem 2G"), (Resources{{4, 2 * gibibyte}, {}, 2, "a100"}));
        QCOMPARE(resources("-N2 -G 8 --cpus-per-gpu=2 --mem-per-gpu=10"), (Resources{{8, 40 * mebibyte}, {}, 4}));
        QCOMPARE(resources("-n 3 --gpus-per-task=1 -c2 --mem-per-cpu=1gb"), (Resources{{6, 6 * gibibyte}, {}, 3}));
        QCOMPARE(resources("--gres gpu --mem=0"), Resources{.gpus = 1});
        for (const auto& [text, seconds] :
             {std::pair("30", 1800), std::pair("1:30", 90), std::pair("1:00:05", 3605), std::pair("1-2", 93'600),
              std::pair("1-0:30", 88'200), std::pair("UNLIMITED", 0)})
            QCOMPARE(toSeconds(specFrom(std::string("#SBATCH -t ") + text)->timeLimit.value_or(Duration())), seconds);
    }

    void anArrayIsASweepAndFlagsWinOverTheScript() {
        const JobSpec spec = specFrom("#SBATCH -J fit -a 9,0-4:2%2 -G 2 -c 3", {{{"gpus", "1"}}}).orThrow();
        QCOMPARE(join(spec.parameters.at(0).values, " "), "0 2 4 9");
        QCOMPARE(spec.maxParallel, 2);
        QCOMPARE(spec.resources, (Resources{{3, {}}, {}, 1}));
        QCOMPARE(batchName(spec), "fit");
    }

    void whatCannotBeReadIsRefusedWithItsLine() {
        for (const char* line :
             {"#SBATCH --mem=1.5G", "#SBATCH -t soon", "#SBATCH -a 5-1", "#SBATCH -a 0-99999999", "#SBATCH -J 'open",
              "#SBATCH hetjob", "#SBATCH –-time=5", "#SBATCH --time = 5", "#SBATCH -G $N"})
            VERIFY_CONTAINS(specFrom(std::string("#!/bin/sh\n\n") + line).error().message, "line 3: ");
        VERIFY_CONTAINS(specFrom("#!\n").error().message, "line 1: ");
    }

    void noLineIsDroppedInSilence() {
        const std::string script =
            "#!/bin/sh\n#SBATCH -p gpu -t 5\n #SBATCH -c 2\n##SBATCH -c 3\nls\n#SBATCH --mem 1G\n";
        VERIFY_CONTAINS(warningsAwayFromSlurm(script).at(0), ": line 2 (--partition=gpu).");
        VERIFY_CONTAINS(warningsFor(specFrom(script).orThrow()).at(0), "line 3, 6.");
        VERIFY_CONTAINS(warningsFor(JobSpec{.command = {script}, .shell = true}).at(0), "--script");

        const QTemporaryDir folder;
        writeFile(folder.filePath("own.sh"), QByteArray::fromStdString(script));
        const std::string directory = folder.path().toStdString();
        QVERIFY(batchScriptRunBy({.command = {"bash", "own.sh", "x"}, .directory = directory}).value().isAlone);
        QVERIFY(
            !batchScriptRunBy({.command = {"date; ./own.sh"}, .shell = true, .directory = directory}).value().isAlone);
        QVERIFY(!batchScriptRunBy({.command = {"cat", "own.sh"}, .directory = directory}));
    }

    void aScriptThatIsNotForAShellIsRunFromAFile() {
        const JobSpec spec = specFrom("#!/usr/bin/env python3\nimport os, "
                                      "sys\nos.remove(__file__)\nprint(sys.argv[1:], os.environ['SLURM_JOB_ID'])",
                                      {{{"command", std::vector<std::string>{"own.py", "a b"}}}})
                                 .orThrow();
        QCOMPARE(outputOf(spec), "['a b'] 7\nstatus 0");
    }

    void withoutSlurmItHasItsVariablesAndItsSrun() {
        const JobSpec spec =
            specFrom("#!/usr/bin/env bash\n#SBATCH -a 3-4 -c 2 --ntasks-per-node 2 -D /usr\n"
                     "echo $0 $1 $PWD $SLURM_ARRAY_JOB_ID.$SLURM_ARRAY_TASK_ID $SLURM_CPUS_PER_TASK $LINENO\n"
                     "srun --cpu-bind none -l sh -c 'echo $SLURM_PROCID' | sort\n"
                     "scontrol show hostnames $SLURM_JOB_NODELIST\nsrun -n1 sh -c 'exit 5'\n",
                     {{{"command", std::vector<std::string>{"own.sh", "$(x)"}}}})
                .orThrow();
        QCOMPARE(outputOf(spec), "own.sh $(x) /usr 6.4 2 3\n0\n1\nlocalhost\nstatus 5");
    }
};

PITWALL_SUITE(BatchScriptTest, unit)
#include "batch_script_test.moc"
