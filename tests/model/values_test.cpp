
#include "core/base/json.h"
#include "core/base/shell_words.h"
#include "core/input/job_warnings.h"
#include "core/input/parameter_text.h"
#include "core/input/resource_edit.h"
#include "core/model/sweep.h"
#include "tests/support/checks.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

using namespace pitwall;
using namespace pitwall::test;
using namespace std::chrono_literals;
using Words = std::vector<std::string>;

class ValuesTest : public QObject {
    Q_OBJECT

    static Resources edited(const Resources& base, const ResourceEdit& edit) { return applyEdit(base, edit).orThrow(); }

private slots:
    void readsSizes() {
        const std::map<std::string, Bytes> table{{"2", 2},
                                                 {"2G", 2'000'000'000},
                                                 {"2Gi", 2'147'483'648},
                                                 {"1.5Gi", 1'610'612'736},
                                                 {"5.", 5},
                                                 {"1k", 1000},
                                                 {"1e3", 1000},
                                                 {"1E3", 1000},
                                                 {"1Ki", 1024},
                                                 {"1E", Bytes{1'000'000'000} * 1'000'000'000},
                                                 {"8Ei", INT64_MAX},
                                                 {"0.5", 1},
                                                 {"2GB", 2'000'000'000},
                                                 {"2 GiB", 2 * gibibyte},
                                                 {"16g", 16'000'000'000},
                                                 {"1e99", INT64_MAX}};
        for (const auto& [text, bytes] : table) {
            QCOMPARE(parseBytes(text).orThrow(), bytes);
            QCOMPARE(parseBytes(bytesText(bytes)).orThrow(), bytes);
        }
        for (const char* text : {"1.2.3", "1Gi5", "1ee", "1e1.5", "abc", "-1", ".", "", "1e"})
            QVERIFY2(!parseBytes(text), text);
        VERIFY_CONTAINS(parseBytes("500m").error().message, "500M or 500Mi");
        VERIFY_CONTAINS(parseBytes("1,5G").error().message, "1.5G or 15G");
    }

    void readsCpus() {
        for (const auto& [text, cpus] :
             std::map<std::string, double>{{"500m", 0.5}, {".5", 0.5}, {"12e-3", 0.012}, {"0.07", 0.07}, {"1n", 0.001}})
            QCOMPARE(parseCpus(text).orThrow(), cpus);
    }

    void readsDurations() {
        const std::map<std::string, Duration> table{{"90", 90s},       {"90s", 90s},       {"15m", 15min},
                                                    {"2h30m", 150min}, {"1:30:00", 90min}, {"0.25", 250ms},
                                                    {"2 days", 48h}};
        for (const auto& [text, duration] : table) {
            QCOMPARE(parseDuration(text).orThrow(), duration);
            QCOMPARE(parseDuration(durationText(duration)).orThrow(), duration);
        }
        for (const char* text : {"", "-5", "1h30", "30m1h", "1:99:00", "nan", "1e9", "99999999d"})
            QVERIFY2(!parseDuration(text), text);
        VERIFY_CONTAINS(parseDuration("1:30").error().message, "1h30m or 1m30s");
    }

    void requestsAndLimitsAreKeptAsGiven() {
        const Resources resources =
            edited({}, {.requests = ResourceMap{"3", "2"}, .limits = ResourceMap{"4", "2", "4", "test/gpu"}});
        QCOMPARE(resources, (Resources{{3, 2}, {4, 2}, 4, "test/gpu"}));
        VERIFY_CONTAINS(warningsFor({.resources = resources}).at(0), "2 bytes");
    }

    void limitsReplaceTheGpusUnlessPatched() {
        const Resources base = edited({}, {.limits = ResourceMap{.cpu = "8"}, .gpus = "2", .gpuType = "A100"});
        QCOMPARE(edited(base, {.limits = ResourceMap{"5", "4G"}}), (Resources{.limits = {5, 4'000'000'000}}));
        QCOMPARE(edited(base, {.limits = ResourceMap{.memory = "4G"}, .patch = true}),
                 (Resources{{}, {8, 4'000'000'000}, 2, "A100"}));
        QCOMPARE(edited(base, {.limits = ResourceMap{.cpu = "0"}, .patch = true}).limits, HostAmounts{});
    }

    void errorsNameTheField() {
        const auto fieldOf = [](const ResourceEdit& edit) { return applyEdit(Resources(), edit).error().field; };
        QCOMPARE(fieldOf({.limits = ResourceMap{.memory = "lots"}}), "limits.memory");
        QCOMPARE(fieldOf({.requests = ResourceMap{"4"}, .limits = ResourceMap{"2"}}), "requests.cpu");
        QCOMPARE(fieldOf({.gpus = "1.5"}), "gpus");
        QCOMPARE(fieldOf({.gpus = "0", .gpuMemory = "1G"}), "gpu_memory");
    }

    void splitsAPastedCommand() {
        const CommandLine line =
            parseCommandLine("A='1 2' python t.py \\\n  --name \"a b\" x\\ y {lr} '' # note\n").orThrow();
        QVERIFY(!line.needsShell);
        QCOMPARE(line.assignments, Words{"A=1 2"});
        QCOMPARE(line.words, (Words{"python", "t.py", "--name", "a b", "x y", "{lr}", ""}));
        for (const char* text :
             {"a | b", "a && b", "a > f", "echo \"$HOME\"", "ls *.py", "a\nb", "cd x", "ls ~/x", "echo {a,b}"})
            QVERIFY2(parseCommandLine(text)->needsShell, text);
        QVERIFY(!parseCommandLine("echo 'oops"));
    }

    void aCommandSurvivesBeingShownAndReadBack() {
        const Words command{"A=b", "it's", "$HOME", "", "a b", "{x,y}", "\xff", "#", "~"};
        QCOMPARE(parseCommandLine(commandText(command, false))->words, command);
    }

    void expandsAGrid() {
        const JobSpec spec{
            .name = "t",
            .command = {"run", "--lr={lr}", "{seed}", "{other}"},
            .parameters = {parseSweepAxis("lr=1e-3, {seed}").orThrow(), parseSweepAxis("seed=08..10").orThrow()}};
        QCOMPARE(runCount(spec), 6);
        QCOMPARE(SweepPoint(spec, 1).arguments(), (Words{"run", "--lr=1e-3", "09", "{other}"}));
        QCOMPARE(SweepPoint(spec, 5).arguments(), (Words{"run", "--lr={seed}", "10", "{other}"}));
        QCOMPARE(SweepPoint(spec, 5).name(), "t 6");
        QCOMPARE(parseSweepValues(R"([1,2],"a,b",../x)").orThrow(), (Words{"[1,2]", "\"a,b\"", "../x"}));
        QCOMPARE(sweepAxisText(parseSweepAxis("n=0,2..9,x").orThrow()), "n=0,2..9,x");
        for (const char* text : {"a", "a=", "a=1,,2", "a=5..1", "a=0.1..0.5", "a=1..9223372036854775807"})
            QVERIFY2(!parseSweepAxis(text), text);
    }

    void anotherParserReadsEveryCharacterAndNumberThatIsWritten() {
        QString text = "é€😀";
        for (char16_t character = 0; character < 0x100; ++character)
            text += QChar(character);
        for (const double cpus : {2.0, 0.1, 1e-7, 1e21, -123456.789}) {
            const JobSpec spec{.command = {text.toStdString(), ""}, .resources = {.requests = {cpus}}};
            for (const std::string& json : {encode(spec), displayJson(spec)}) {
                const QJsonObject read = QJsonDocument::fromJson(QByteArray::fromStdString(json)).object();
                QCOMPARE(read["command"].toArray(), QJsonArray({text, ""}));
                QCOMPARE(read["resources"]["requests"]["cpu"].toDouble(), cpus);
                QCOMPARE(decode<JobSpec>(json).orThrow(), spec);
            }
        }
        const std::string shown = displayJson(JobSpec{.command = {"a"}, .timeLimit = 2s});
        VERIFY_CONTAINS(
            shown, "{\n  \"name\": null,\n  \"command\": [\n    \"a\"\n  ],\n  \"shell\": false,\n  \"lines\": [],\n");
        VERIFY_CONTAINS(shown, "\"time_limit_s\": 2.0,");
    }

    void jsonKeepsBytesThatAreNotText() {
        const JobSpec spec{.command = {"caf\xe9", "\xed\xa0\x80", "é"}};
        QCOMPARE(decode<JobSpec>(encode(spec)).orThrow(), spec);
        VERIFY_CONTAINS(displayJson(spec), "caf\uFFFD");
        QVERIFY(!decode<JobSpec>(std::string(100'000, '[')));
        QVERIFY(!decode<JobSpec>(R"({"priority": 1e99})"));
    }
};

PITWALL_SUITE(ValuesTest, unit)
#include "values_test.moc"
