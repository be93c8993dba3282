#include "core/input/target_fields.h"
#include "core/targets/cluster/room_plan.h"
#include "core/targets/cluster/shell.h"
#include "core/targets/cluster/submit_limit.h"
#include "core/targets/kubernetes/run_state.h"
#include "core/targets/registry/target_types.h"
#include "core/targets/slurm/node_text.h"
#include "tests/support/checks.h"

#include <QDir>

#include <fmt/ranges.h>

using namespace pitwall;
using namespace pitwall::test;
using namespace std::chrono_literals;

/// What sites differ in, where no real one can be had here.
class SiteRulesTest : public QObject {
    Q_OBJECT

    static std::string scriptFor(const JobSpec& spec, const TargetEdit& settings = {}) {
        const Target target = makeTarget("uni", TargetKind::Slurm, settings, {}).orThrow();
        const TargetType& type = targetType(target.kind);
        return type.describe({target}, {"pitwall-a-b", specOn(type, target, spec, {}, {}), {{}}});
    }

private slots:
    void eachNewerSlurmIsRead_data() {
        QTest::addColumn<QString>("path");
        for (const QFileInfo& file :
             QDir(PITWALL_SOURCE_DIR "/tests/clusters/slurm_samples").entryInfoList(QDir::Files))
            QTest::newRow(qPrintable(file.completeBaseName())) << file.filePath();
    }

    void eachNewerSlurmIsRead() {
        QFETCH(QString, path);
        const std::string text = join(split(fileContent(path).toStdString(), '|'), slurmSeparator());
        const auto jobs = parseQueue({}, text);
        QCOMPARE(jobs.size(), 6U);
        QCOMPARE(
            fmt::format("{} {} {}", jobs[0].job.resources.gpus, jobs[1].job.resources.gpus, jobs[2].job.resources.gpus),
            "2 4 6");
        QVERIFY(jobs[3].job.progress.signal == 9 && !jobs[3].job.progress.cause);
        QVERIFY(jobs[4].job.progress.causeKind == CauseKind::MemoryLimit && !jobs[4].job.progress.signal);
        QCOMPARE(jobs[5].job.state, JobState::Queued);

        auto nodes = parseNodes({}, text.substr(text.find("\nn1")));
        QVERIFY(nodes.devices["n1"].at(0).schedulable);
        QCOMPARE(nodes.devices["n2"].at(0).health, Health::Healthy);
        QVERIFY(!nodes.devices["n3"].at(0).schedulable);
        QCOMPARE(nodes.devices["n3"].at(1).schedulable, !path.contains("23.02"));
        QCOMPARE(fmt::format("{}", fmt::join(nodes.features, " ")), "a100 ib");
    }

    void gpusAreAskedForInTheSitesSpelling() {
        const JobSpec spec{
            .command = {"x"}, .resources = {.gpus = 2}, .cluster = {.nodes = 3, .sbatch = {"--gres=tmp:9"}}};
        VERIFY_CONTAINS(scriptFor(spec), "#SBATCH --gres=gpu:2,tmp:9\n");
        VERIFY_CONTAINS(scriptFor(spec, {{"gpu_option", "gpus"}}), "#SBATCH --gpus=6\n");
        VERIFY_CONTAINS(scriptFor(spec, {{"gpu_option", "gpus-per-node"}}), "#SBATCH --gpus-per-node=2\n");
        const std::string whole = scriptFor(spec, {{"gpu_option", "none"}});
        QVERIFY(!mentions(whole.substr(0, whole.find("\nrun=")), "gpu"));
    }

    void aJobsOwnWishesWinOverItsTargetsAndNoGresIsLost() {
        const JobSpec spec{
            .command = {"x"}, .resources = {{{}, gibibyte}, {}, 1}, .script = "#SBATCH --gres=tmp:9 --mail-type=END\n"};
        const std::string script = scriptFor(spec, {{"sbatch", "--mem-per-cpu=2G\n--mail-type=ALL --exclusive"}});
        for (const char* line : {"--gres=gpu:1,tmp:9\n", "--mem=1024M\n", "--mail-type=END\n", "--exclusive\n"})
            VERIFY_CONTAINS(script, line);
        QVERIFY(!mentions(script, "mem-per-cpu"));
    }

    void aJobThatIsOverHasEndedWhicheverOfItsPodsAreLeft() {
        const auto runWith = [](const char* phase, int exitCode, const char* verdict, Json spec) {
            KubernetesRun run{.job = {{"spec", std::move(spec)}, {"status", {{"failed", 1}}}}};
            run.job["status"]["conditions"][0] = {{"type", verdict}, {"status", "True"}};
            Json& pod = run.pods.emplace_back(Json{{"status", {{"phase", phase}}}});
            pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] = exitCode;
            return readRun({}, run, {});
        };
        const Job retried = runWith("Failed", 3, "Complete", {{"backoffLimit", 1}});
        QCOMPARE(retried.state, JobState::Succeeded);
        QCOMPARE(retried.progress.attempt, 2);
        QVERIFY(retried.attempts->at(0).exitCode == 3);
        QCOMPARE(runWith("Succeeded", 0, "Failed", {{"completions", 2}}).state, JobState::Failed);
    }

    void aContainerIsStartedByPyxisOrApptainer() {
        JobSpec spec{.command = {"x"},
                     .environment = {"A=1"},
                     .resources = {.gpus = 1},
                     .cluster = {.image = "site#team/torch:2", .mounts = {"host:/my data:/data:ro"}}};
        VERIFY_CONTAINS(scriptFor(spec), "--container-image='site#team/torch:2' ");
        VERIFY_CONTAINS(scriptFor(spec), "',/my data:/data:ro' --container-env=A ");
        spec.cluster.image = "~/torch.sif";
        VERIFY_CONTAINS(scriptFor(spec), "apptainer exec --nv ");
        VERIFY_CONTAINS(scriptFor(spec), "',/my data:/data:ro' ~/torch.sif x\n");
    }

    void aSubmitLimitIsFoundInFewRefusalsAndFollowedWhenItIsLifted() {
        for (const int limit : {0, 1, 5, 37, 999}) {
            SubmitLimit found;
            int held = 0;
            const auto fill = [&](int allowed, Duration now) {
                int refusals = 0;
                for (int offered = 0; (offered = std::min(found.room(held, now), 1000 - held)) > 0;) {
                    if (held + offered <= allowed)
                        found.noteTaken(held += offered);
                    else
                        found.noteRefused(held, offered, now, 1min), ++refusals;
                }
                return refusals;
            };
            QVERIFY(fill(limit, 0s) <= 11);
            QCOMPARE(held, limit);
            held = 0;
            QCOMPARE(fill(limit, 1s), 0);
            int refusalsInAnHour = 0;
            for (Duration now = 1s; now < 1h; now += 1s)
                refusalsInAnHour += fill(limit, now);
            QVERIFY(refusalsInAnHour <= 9);
            fill(1000, 2h);
            QCOMPARE(held, 1000);
        }
    }

    void aLargeJobIsNotPassedForEverAndAnAutoscalerHearsOfOneJob() {
        const auto admitted = [](bool autoscales, std::initializer_list<int> gpus) {
            RoomPlan plan({.room = {{{"n", "", {8, 4}, {8, 2}}}}, .autoscales = autoscales});
            std::string answers;
            for (const int count : gpus)
                answers += plan.admit({.resources = {.gpus = count}}) ? 'y' : 'n';
            return answers;
        };
        QCOMPARE(admitted(false, {1, 4, 1, 0}), "ynny");
        QCOMPARE(admitted(false, {8, 1, 1, 1}), "nyyn");
        QCOMPARE(admitted(true, {8, 8, 2, 1}), "ynyn");
    }

    void onlyTheNetworksTroublesAreTriedAgain() {
        for (const auto& [said, tries] :
             {std::pair("Received disconnect from h port 22:2: Too many authentication failures", 1),
              std::pair("Ihr Konto ist gesperrt", 1), std::pair("me@h: Permission denied (publickey).", 1),
              std::pair("ssh: connect to host h port 22: No route to host", 3)}) {
            const QTemporaryDir folder;
            const QString stand =
                "#!/bin/sh\ncase $* in *-G*|*-Ocheck*) exit 255; esac\necho >>%1/tries; echo '%2' >&2; exit 255\n";
            writeFile(folder.filePath("ssh"), stand.arg(folder.path(), said).toUtf8(), true);
            Shell shell(
                {.target = {.host = "h"}, .environment = {"PATH=" + folder.path().toStdString() + ":/usr/bin:/bin"}});
            for (int count = 0; count < 3; ++count)
                VERIFY_CONTAINS(tryCall([&] { return shell.run("true"); }).error().message, said);
            QCOMPARE(fileContent(folder.filePath("tries")).size(), tries);
        }
    }

    void aPodThatItsNodeShutDownHasNotSucceeded() {
        const auto stateOf = [](const Json& more) {
            Json pod{{"status", {{"phase", "Succeeded"}}}};
            pod["status"]["containerStatuses"][0]["state"]["terminated"] = {{"exitCode", 0},
                                                                            {"finishedAt", "2026-01-31T08:15:00Z"}};
            pod["status"].update(more);
            return readRun({}, {.pods = std::vector<Json>(1, pod)}, {}).state;
        };
        QCOMPARE(stateOf(Json::object()), JobState::Succeeded);
        QCOMPARE(stateOf({{"reason", "Terminated"}}), JobState::Failed);
        QCOMPARE(stateOf({{"conditions", Json::array({{{"type", "DisruptionTarget"},
                                                       {"status", "True"},
                                                       {"reason", "TerminationByKubelet"},
                                                       {"lastTransitionTime", "2026-01-31T08:15:02Z"}}})}}),
                 JobState::Failed);
    }

    void eachVendorsDevicesAreCountedOnce() {
        const auto namesOn = [](const Json& capacity, const Json& labels) {
            std::string names;
            for (const auto& [resource, devices] :
                 readNode({}, {{"metadata", {{"labels", labels}}}, {"status", {{"capacity", capacity}}}}))
                names += fmt::format("{}*{};", devices.front().name, devices.size());
            return names;
        };
        QCOMPARE(
            namesOn({{"aws.amazon.com/neuron", "2"}, {"aws.amazon.com/neuroncore", "4"}, {"gpu.intel.com/xe", "1"}},
                    {}),
            "aws.amazon.com/neuron*2;gpu.intel.com/xe*1;");
        QCOMPARE(namesOn({{"nvidia.com/gpu", "4"}}, {{"nvidia.com/gpu.replicas", "4"}, {"gpu.nvidia.com/class", "T4"}}),
                 "1/4 of T4*4;");
    }
};

PITWALL_SUITE(SiteRulesTest, unit)
#include "site_rules_test.moc"
