#include "core/base/json.h"
#include "core/bench/comparison.h"
#include "core/bench/report_file.h"
#include "core/bench/statistics.h"
#include "tests/support/sandbox.h"

#include <QJsonDocument>
#include <random>

using namespace pitwall;
using namespace pitwall::test;

class ReportsTest : public QObject {
    Q_OBJECT

    static BenchReport reportOf(std::vector<double> samples) {
        return {.measurements = {
                    Measurement{.name = "Throughput", .unit = "work/s", .samples = std::move(samples)}.summarized()}};
    }

    static QString changeBetween(std::vector<double> before, std::vector<double> after) {
        return textOf(std::string(
            nameOf(compareReports(reportOf(std::move(before)), reportOf(std::move(after)))->differences.at(0).change)));
    }

    static QByteArray rayResult(double runtime) {
        return QString(
                   R"({"total_num_task": 100, "num_cpu_per_task": 1, "task_duration_s": 0, "total_num_actors": 10, "num_actors_per_nodes": 10,
            "num_nodes": 1, "total_cpus": 2.0, "submission_cost": 0.1, "ready_cost": 0.9, "actor_job_cost": %1, "_runtime": %2})")
            .arg(runtime - 1)
            .arg(runtime)
            .toUtf8();
    }

private slots:
    void aRealChangeIsToldFromNoise() {
        QCOMPARE(changeBetween({100, 101, 99, 100, 102}, {90, 91, 89, 92, 90}), "worse");
        QCOMPARE(changeBetween({90, 91, 89, 92}, {100, 101, 99, 100}), "better");
        QCOMPARE(changeBetween({100, 130, 70, 110, 85}, {90, 120, 65, 95, 80}), "same");
        QCOMPARE(changeBetween({100, 100.1, 100.2, 100.3}, {99, 99.1, 99.2, 99.3}), "same");
        QCOMPARE(changeBetween({100}, {90}), "unclear");
        QCOMPARE(changeBetween({100}, {50}), "worse");
        QCOMPARE(changeBetween({0}, {0}), "same");
    }

    void noiseAloneIsSeldomCalledAChange() {
        std::mt19937 random(7);
        const auto noisy = [&] {
            std::vector<double> samples(10);
            std::ranges::generate(samples, [&] { return std::normal_distribution(100.0, 15.0)(random); });
            return samples;
        };
        int alarms = 0;
        for (int trial = 0; trial < 1000; ++trial)
            alarms += chanceOfDifference(noisy(), noisy()) < 0.05 ? 1 : 0;
        QVERIFY2(alarms > 20, qPrintable(QString::number(alarms)));
        QVERIFY2(alarms < 65, qPrintable(QString::number(alarms)));
    }

    void differentSetUpsAndFailuresAreNamed() {
        BenchReport before = reportOf({1});
        BenchReport after = before;
        QVERIFY(compareReports(before, after)->warnings.empty());
        before.driverVersion = "550";
        after.driverVersion = "560";
        after.disturbances = {"It was hot."};
        QCOMPARE(join(compareReports(before, after)->warnings, " "),
                 "The driver differs: 550, then 560. The second was disturbed: It was hot.");
        after.error = "It crashed.";
        QVERIFY(compareReports(before, after)->regression);
        QVERIFY(!compareReports(after, before));
        QVERIFY(!compareReports(before, {.kind = BenchKind::Device}));
    }

    void aBadFileIsRefusedWithItsCause_data() {
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<QString>("cause");
        const QByteArray good = QByteArray::fromStdString(encode(reportOf({7})));
        const auto add = [](const char* cause, const QByteArray& bytes) { QTest::newRow(cause) << bytes << cause; };
        add("empty", "");
        add("cut short", good.left(80));
        add("neither", "[1]");
        add("export of jobs", R"({"schema_version": 1, "exported_at": ""})");
        add("newer Pitwall", QByteArray(good).replace(R"("schema_version":1)", R"("schema_version":2)"));
        add("damaged at 'measurements'", QByteArray(good).replace("[7.0]", R"(["7"])"));
        add("no samples", QByteArray(good).replace("[7.0]", "[]"));
        add("no 'ready_cost'", rayResult(4).replace("ready", "other"));
    }

    void aBadFileIsRefusedWithItsCause() {
        QFETCH(QByteArray, bytes);
        QFETCH(QString, cause);
        const auto report = parseReport(bytes.toStdString());
        QVERIFY(!report);
        VERIFY_CONTAINS(report.error().message, cause);
    }

    void formatOneStillOpensWhole() {
        const std::string path = PITWALL_SOURCE_DIR "/tests/bench/report-format-1.json";
        QCOMPARE(QJsonDocument::fromJson(QByteArray::fromStdString(displayJson(readReport(path).orThrow()))),
                 QJsonDocument::fromJson(fileContent(textOf(path))));
    }

    void theCommandLineImportsAndComparesRaysResults() {
        const Sandbox box;
        writeFile(box.path("a.json"), rayResult(4));
        writeFile(box.path("b.json"), rayResult(8));
        const QString id = box.pitwall({"bench", "import", "a.json"}).out.trimmed();
        QCOMPARE(box.pitwall({"bench", "import", "a.json"}).out.trimmed(), id);
        QCOMPARE(QJsonDocument::fromJson(box.pitwall({"bench", "show", id, "--json"}).out)["tasks_run"], 1000);
        VERIFY_CONTAINS(box.pitwall({"bench", "compare", id, "b.json"}).out, "Slower: Runtime rose by ");
        QCOMPARE(box.pitwall({"bench", "compare", id, "b.json"}).status, 0);
        QCOMPARE(box.pitwall({"bench", "compare", "--fail-on-regression", id, "b.json"}).status, 1);
        QCOMPARE(box.pitwall({"bench", "compare", "--fail-on-regression", "b.json", id}).status, 0);
        QCOMPARE(box.pitwall({"bench", "remove", id}).status, 0);
        QCOMPARE(box.pitwall({"bench", "show", id}).status, 2);
    }
};

PITWALL_SUITE(ReportsTest, engine)
#include "reports_test.moc"
