#include "core/base/json.h"
#include "core/input/job_file.h"
#include "core/targets/registry/kind_traits.h"
#include "tests/jobfile/full_spec.h"
#include "tests/support/checks.h"

#include <QJsonDocument>
#include <QJsonObject>

#include <fmt/ranges.h>

using namespace pitwall;
using namespace pitwall::test;

class JobFieldsTest : public QObject {
    Q_OBJECT

    static QJsonObject jsonOf(const JobSpec& spec) {
        return QJsonDocument::fromJson(QByteArray::fromStdString(displayJson(spec))).object();
    }

    /// The paths of the values in which the two are the same.
    static QStringList agreements(const QJsonObject& one, const QJsonObject& other, const QString& prefix = {}) {
        QStringList paths;
        for (const QString& key : one.keys()) {
            if (one[key].isObject())
                paths += agreements(one[key].toObject(), other[key].toObject(), prefix + key + '.');
            else if (one[key] == other[key])
                paths += prefix + key;
        }
        return paths;
    }

    static JobSpec fromFile(const JobSpec& base, std::string_view json) {
        return applyEdit(base, parseJobFile(json).orThrow().at(0).edit).orThrow();
    }

private slots:
    // This makes the round trips below cover a member that is added to JobSpec.
    void theFullSpecsSetEveryMemberThatAUserCan() {
        QStringList neverSet = agreements(jsonOf(fullSpecs().front()), jsonOf({}));
        for (const JobSpec& spec : fullSpecs())
            neverSet.removeIf(
                [&](const QString& path) { return !agreements(jsonOf(spec), jsonOf({})).contains(path); });
        QCOMPARE(neverSet, (QStringList{"dask", "notebook", "snapshot", "terminal"}));
    }

    void anEditMadeFromASpecRebuildsIt() {
        for (const JobSpec& spec : fullSpecs())
            QCOMPARE(displayJson(applyEdit(JobSpec(), editFor(spec)).orThrow()), displayJson(spec));
    }

    void theTableAndTheSchemaListTheSameKeys() {
        const QJsonObject properties = QJsonDocument::fromJson(fileContent(
            PITWALL_SOURCE_DIR "/resources/schemas/job-file.schema.json"))["$defs"]["job"]["properties"]
                                           .toObject();
        QStringList inSchema = properties.keys();
        inSchema.removeOne("$schema");
        inSchema.removeOne("version");
        // The limits also take Kubernetes' names, so the schema has a pattern for them, with the same two members.
        for (const QString& member : properties["requests"]["properties"].toObject().keys())
            inSchema << "requests." + member << "limits." + member;
        QStringList inTable;
        for (const JobField& field : jobFields())
            inTable << field.key;
        inSchema.sort();
        inTable.sort();
        QCOMPARE(inTable, inSchema);
    }

    void aFieldIsBeyondATargetOnlyWhereASpecNeedsIt() {
        QVERIFY(!firstFieldBeyond({}, {.command = {"x"}, .retries = 2, .target = "t", .cluster = {.nodes = 1}}));

        JobFieldKeys taken;
        for (const JobSpec& spec : fullSpecs()) {
            while (const JobField* field = firstFieldBeyond(taken, spec))
                taken.insert(field->key);
        }
        QCOMPARE(
            fmt::format("{}", fmt::join(taken, " ")),
            "account clusters constraint container_runtime freeze gpu_memory gpu_option gpu_uuids gpus grace image "
            "kueue_queue limits.cpu limits.memory log_dir longest_wait mount namespace node_selector nodes on "
            "on_workers partition pod_patch preemptible priority pull_secret python_env qos requeue reservation "
            "restricted sbatch "
            "service_account signal_before stop_signal tasks_per_node toleration tpus wait_background worker_cwd");
    }

    void everyKindOfTargetNamesOnlyFieldsThatATargetMayLack() {
        for (std::size_t kind = 0; kind < enumNames(TargetKind{}).size(); ++kind) {
            const JobSupport takes = traitsOf(static_cast<TargetKind>(kind)).takes;
            QVERIFY(!takes.fields.empty());
            for (const std::string_view key : takes.fields)
                QVERIFY2(findJobField(key) && findJobField(key)->need.what, std::string(key).c_str());
        }
    }

    void aRefusalNamesTheFieldAndTheTarget() {
        const Target ray{.name = "r", .kind = TargetKind::Ray};
        const auto refusal = [&](const JobSpec& spec) {
            return tryCall([&] { return traitsOf(ray.kind).takes.check(spec, ray), Done{}; }).error();
        };
        QCOMPARE(refusal({.priority = 1}).field, "priority");
        QCOMPARE(refusal({.priority = 1}).message, "r (Ray) cannot honour a priority");
        VERIFY_CONTAINS(refusal({.dask = DaskRole()}).message, "a Dask cluster runs on");
    }

    void aTemplatePassesOnNeitherItsHoldNorItsParents() {
        const JobSpec saved{.command = {"x"}, .retries = 3, .held = true, .after = {"1"}};
        QCOMPARE(fromFile(saved, "{}"), saved);
        const JobSpec spec = forAnotherSubmission(saved);
        QCOMPARE(spec, (JobSpec{.command = {"x"}, .retries = 3}));
    }

    void anEmptyMapReplacesTheTemplatesUnlessItPatches() {
        const JobSpec base{.command = {"x"}, .resources = {{1, {}}, {2, {}}, 4}};
        QCOMPARE(fromFile(base, R"({"limits": {}})").resources, (Resources{{1, {}}}));
        QCOMPARE(fromFile(base, R"({"limits": {}, "patch": true})").resources, base.resources);
        VERIFY_CONTAINS(parseJobFile(R"({"limits.cpu": 1})").error().message, "unknown key");
    }

    void theJobsOwnVariablesWinOverThoseInItsCommand() {
        QCOMPARE(fromFile({}, R"({"env": {"A": "own"}, "command": "A=1 B=2 x"})").environment,
                 (Environment{"B=2", "A=own"}));
    }
};

PITWALL_SUITE(JobFieldsTest, unit)
#include "job_fields_test.moc"
