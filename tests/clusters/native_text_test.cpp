#include "core/dask/plan.h"
#include "core/input/target_fields.h"
#include "core/targets/kubernetes/pod_log.h"
#include "core/targets/registry/target_types.h"
#include "core/targets/slurm/slurm_text.h"
#include "tests/support/checks.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

using namespace pitwall;

namespace {

const Target kube = makeTarget("k", TargetKind::Kubernetes, {{"namespace", "team"}}, {}).orThrow();
const Environment v3io{"V3IO_USERNAME=test-user", "V3IO_ACCESS_KEY=1111-2222-3333-4444", "V3IO_API=api"};

QJsonObject json(const QByteArray& text) {
    return QJsonDocument::fromJson(text).object();
}

QJsonValue manifestOf(const JobSpec& typed, const Environment& submitter = {}) {
    const JobSpec spec = specOn(targetType(kube.kind), kube, typed, submitter, {});
    targetType(kube.kind).review(kube, spec);
    return json(targetType(kube.kind).describe({kube}, {"pitwall-a-b", spec, {{}}}).c_str());
}

QJsonValue containerOf(const QJsonValue& job) {
    return job["spec"]["template"]["spec"]["containers"][0];
}

QJsonValue daskItems(const std::map<std::string, std::string>& fields) {
    return manifestOf(planDask({"d", fields, JobEdit{{{"on", "k"}}}, {"--lifetime", "1h"}}, {}, {}).orThrow(),
                      v3io)["items"];
}

std::string gpusIn(std::string_view text) {
    std::string found;
    for (const Gres& gres : parseGpus(text))
        found += fmt::format("{}*{}/{} ", gres.type, gres.count, gres.indices.size());
    return found;
}

std::string row(std::vector<std::string> fields) {
    fields.emplace_back("\n");
    return join(fields, slurmSeparator());
}

/// A line as Kubernetes stamps it, `nanoseconds` into a second.
std::string stamped(int nanoseconds, std::string_view text) {
    return fmt::format("2026-01-31T08:15:00.{:09}Z {}", nanoseconds, text);
}

LogChunk podLogAfter(const LogCursor& cursor, std::string_view output, std::size_t pieceSize = 7) {
    StampedLog log(cursor);
    while (!output.empty() && log.take(output.substr(0, pieceSize)))
        output.remove_prefix(std::min(pieceSize, output.size()));
    return log.finish();
}

} // namespace

/// What goes to clusters and comes from them, with none running.
class NativeTextTest : public QObject {
    Q_OBJECT

private slots:
    void aJobHasItsRequestsAndLimits() {
        const QJsonValue job = manifestOf(applyEdit({}, JobEdit{{{"command", "true"},
                                                                 {"requests.cpu", "3"},
                                                                 {"requests.memory", "2"},
                                                                 {"limits.cpu", "4"},
                                                                 {"limits.memory", "2"},
                                                                 {"limits.gpus", "4"},
                                                                 {"limits.gpu_type", "test/gpu"},
                                                                 {"on", "k"},
                                                                 {"image", "i"}}})
                                              .orThrow());
        QCOMPARE(job["metadata"]["labels"]["pitwall/class"], "job");
        QCOMPARE(containerOf(job)["resources"],
                 json(R"({"requests":{"cpu":"3","memory":"2"},"limits":{"cpu":"4","memory":"2","test/gpu":"4"}})"));
        QVERIFY(containerOf(job)["env"].toArray().contains(json(R"({"name":"PITWALL_NAMESPACE","value":"team"})")));
        QCOMPARE(job["spec"]["template"]["spec"]["volumes"][0],
                 json(R"({"name":"shm","emptyDir":{"medium":"Memory"}})"));
    }

    void daskGetsItsRequestsAndV3io() {
        const QJsonValue items = daskItems({{"mem", "2G"}, {"cpu", "3"}});
        QCOMPARE(items[1]["kind"], "Service");
        const QJsonValue worker = containerOf(items[2]);
        QCOMPARE(worker["image"], "ghcr.io/dask/dask:latest");
        QCOMPARE(worker["resources"], json(R"({"requests":{"cpu":"3","memory":"2G"}})"));
        QCOMPARE(worker["volumeMounts"][1], json(R"({"name":"v3io","mountPath":"/User","subPath":"users/test-user"})"));
        QCOMPARE(items[2]["spec"]["template"]["spec"]["volumes"][0]["flexVolume"],
                 json(R"({"driver":"v3io/fuse","options":{"accessKey":"1111-2222-3333-4444"}})"));
    }

    void bothRolesGetWhatIsGivenForNeither() {
        const QJsonValue items =
            daskItems({{"mem", "2G"}, {"cpu", "3"}, {"mem_limit", "4G"}, {"cpu_limit", "5"}, {"gpus", "2"}});
        for (const int role : {0, 2})
            QCOMPARE(
                containerOf(items[role])["resources"],
                json(
                    R"({"requests":{"cpu":"3","memory":"2G"},"limits":{"cpu":"5","memory":"4G","nvidia.com/gpu":"2"}})"));
        QCOMPARE(containerOf(items[0])["args"], (QJsonArray{"dask", "scheduler"}));
        QCOMPARE(containerOf(items[2])["args"],
                 (QJsonArray{"dask", "worker", "--nthreads", "1", "--memory-limit", "4G", "--lifetime", "1h"}));
    }

    void aRoleReplacesOrPatches() {
        std::map<std::string, std::string> fields{{"mem", "2G"},          {"cpu", "3"},
                                                  {"mem_limit", "4G"},    {"cpu_limit", "5"},
                                                  {"gpus", "2"},          {"scheduler_gpus", "3"},
                                                  {"scheduler_cpu", "4"}, {"worker_cpu_limit", "10"},
                                                  {"worker_mem", "3G"}};
        const QJsonValue patched = daskItems(fields);
        QCOMPARE(containerOf(patched[0])["resources"]["requests"], json(R"({"cpu":"4","memory":"2G"})"));
        QCOMPARE(containerOf(patched[2])["resources"]["limits"],
                 json(R"({"cpu":"10","memory":"4G","nvidia.com/gpu":"2"})"));
        fields["replace"] = "yes";
        const QJsonValue replaced = daskItems(fields);
        QCOMPARE(containerOf(replaced[0])["resources"]["limits"], json(R"({"nvidia.com/gpu":"3"})"));
        QCOMPARE(containerOf(replaced[2])["resources"], json(R"({"requests":{"memory":"3G"},"limits":{"cpu":"10"}})"));
    }

    void ioTakesASecretAndNeedsAUser() {
        const JobSpec spec{.command = {"true"}, .cluster = {.image = "i", .mounts = {"v3io:keys"}}};
        const QByteArray manifest = QJsonDocument(manifestOf(spec, v3io).toObject()).toJson();
        QVERIFY(manifest.contains("secretRef"));
        QVERIFY(!manifest.contains("V3IO_"));
        QVERIFY(!manifest.contains("1111"));
        QVERIFY_THROWS_EXCEPTION(ErrorException, manifestOf(spec));
    }

    void daskGrowsWithItsTasksAndShrinksOnlyWhenItHasNone() {
        const Duration minute = std::chrono::minutes(1);
        QCOMPARE(wantedDaskWorkers({0, 16}, 2, 1, DaskCounts{1, 9, 7}, {}), 4);
        QCOMPARE(wantedDaskWorkers({0, 16}, 1, 1, DaskCounts{1, 900, 900}, {}), 16);
        QCOMPARE(wantedDaskWorkers({1, 16}, 1, 4, DaskCounts{4, 3, 0}, minute), 4);
        QCOMPARE(wantedDaskWorkers({1, 16}, 1, 4, std::nullopt, minute), 4);
        QCOMPARE(wantedDaskWorkers({1, 16}, 1, 4, DaskCounts{4, 0, 0}, minute), 1);
    }

    void gresIsReadInEveryForm() {
        QCOMPARE(gpusIn("gpu:a100:4(S:0-1),gpu:1g.10gb:7(S:0,1),shard:8"), "a100*4/0 1g.10gb*7/0 ");
        QCOMPARE(gpusIn("gpu:(null):3(IDX:0,2-3),gpu:h100:0(IDX:N/A)"), "*3/3 h100*0/0 ");
        QCOMPARE(gpusIn("gres:gpu:2") + gpusIn("gres/gpu:v100") + gpusIn("gres/gpu"), "*2/0 v100*1/0 *1/0 ");
        QCOMPARE(gpusIn("cpu=4,gres/gpu=2,gres/gpu:a100=2,gres/gpumem=80G"), "a100*2/0 ");
        QCOMPARE(gpusIn("(null)") + gpusIn("N/A") + gpusIn(""), "");
    }

    void hostListsAreExpandedWithinBounds() {
        QCOMPARE(join(expandHostList("n[08-10,3],r[1-2]c[1-2],login"), " "),
                 "n08 n09 n10 n3 r1c1 r1c2 r2c1 r2c2 login");
        QCOMPARE(expandHostList("a[1-99999999999]b[1-99999999]").size(), 20'000U);
    }

    void aStateThatIsNotKnownEndsNothing() {
        const auto line = [](const char* state, const char* exit) {
            return row({"7_1", "8",          state, "None", exit,     "ada",    "100",      "200",
                        "300", "gres/gpu:2", "n1",  "/w",   "(null)", "a|b",    "0",        "",
                        "",    "",           "1",   "1",    "gpu",    "(null)", "UNLIMITED"});
        };
        const auto jobs =
            parseQueue(kube, "a banner\n" + line("LEVITATING", "0") + line("FAILED", "768") +
                                 line("CANCELLED", "0:15") + line("TIMEOUT", "0") + line("FAILED", "4:0"));
        QCOMPARE(jobs.size(), 5U);
        QVERIFY(jobs[4].job.progress.exitCode == 4);
        QVERIFY(jobs[0].job.state == JobState::Unknown);
        QCOMPARE(jobs[1].job.progress.exitCode, 3);
        QCOMPARE(jobs[1].job.name, "a|b");
        QCOMPARE(jobs[2].job.state, JobState::Killed);
        QCOMPARE(jobs[2].job.progress.signal, 15);
        QCOMPARE(jobs[3].job.progress.causeKind, CauseKind::TimeLimit);
        QVERIFY(!jobs[3].job.progress.exitCode);
    }

    void aPodsLogGoesOnWithinASecondAndWithinALine() {
        std::string output = stamped(1, "one\n") + stamped(5, "two\n") + stamped(5, "\n") + stamped(4, "thr");
        const LogChunk first = podLogAfter({}, output);
        QCOMPARE(first.bytes, "one\ntwo\n\nthr");
        QCOMPARE(podLogAfter(first.next, output).bytes, "");

        output += "ee\n" + stamped(9, "four and five\n");
        const LogChunk second = podLogAfter(first.next, "the end of an earlier line\n" + output);
        QCOMPARE(second.bytes, "ee\nfour and five\n");
        QVERIFY(!second.wasRotated);
        // A copy that has no anchor yet goes by its size.
        QCOMPARE(podLogAfter({6}, output).bytes, "o\n\nthree\nfour and five\n");
    }

    void aPodsLogIsCutIntoChunks() {
        const std::string line = std::string(5 * mebibyte, 'x') + '\n';
        const std::string output = stamped(1, "one\n") + stamped(2, line) + stamped(3, "two\n");
        const LogChunk first = podLogAfter({}, output, 16384);
        QCOMPARE(std::ssize(first.bytes), LogChunk::mostBytes);
        QVERIFY(first.hasMore);
        const LogChunk second = podLogAfter(first.next, output, 16384);
        QVERIFY(!second.hasMore);
        QVERIFY(first.bytes + second.bytes == "one\n" + line + "two\n");
    }

    void aPodsRotatedLogIsPickedUp() {
        const LogCursor cursor = podLogAfter({}, stamped(1, "a long first line\n")).next;
        const LogChunk rotated = podLogAfter(cursor, stamped(8, "later\n"));
        QCOMPARE(rotated.bytes, "later\n");
        QVERIFY(rotated.wasRotated);
        QCOMPARE(podLogAfter(cursor, "unable to retrieve container logs for containerd://1").bytes, "");
    }
};

PITWALL_SUITE(NativeTextTest, unit)
#include "native_text_test.moc"
