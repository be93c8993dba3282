#include "core/base/text.h"
#include "core/input/command_list.h"
#include "core/input/job_file.h"
#include "core/model/sweep.h"
#include "tests/support/checks.h"

#include <QJsonDocument>
#include <QJsonObject>
#include <QStringEncoder>

using namespace pitwall;
using namespace pitwall::test;

class JobFileTest : public QObject {
    Q_OBJECT

    static QByteArray resource(const QString& name) { return fileContent(PITWALL_SOURCE_DIR "/resources/" + name); }

    static std::vector<JobSpec> specsOf(const QByteArray& file) {
        std::vector<JobSpec> specs;
        for (const JobFileEntry& entry : parseJobFile(file.toStdString()).orThrow())
            specs.push_back(applyEdit({}, entry.edit).orThrow());
        return specs;
    }

    static QList<QByteArray> asEditorsSaveIt(const QByteArray& clean) {
        const QString windows = QString(clean).replace("\n", "\r\n");
        const auto in = [&](QStringEncoder::Encoding encoding, QStringEncoder::Flags flags) {
            return QByteArray(QStringEncoder(encoding, flags)(windows));
        };
        return {"\xEF\xBB\xBF" + clean,
                windows.toUtf8(),
                QByteArray(clean).replace('\n', '\r'),
                "\n\n" + clean.trimmed(),
                "# 📝 note\n" + clean,
                in(QStringEncoder::Utf16LE, QStringEncoder::Flag::WriteBom),
                in(QStringEncoder::Utf16BE, QStringEncoder::Flag::WriteBom),
                in(QStringEncoder::Utf16LE, {})};
    }

private slots:
    void readsTheExamples() {
        QCOMPARE(specsOf(resource("examples/train.json")).at(0).resources,
                 (Resources{{16, 128 * gibibyte}, {{}, 200 * gibibyte}, 4}));
        const auto sweep = specsOf(resource("examples/sweep.json"));
        QCOMPARE(runCount(sweep.at(0)), 60);
        QCOMPARE(join(SweepPoint(sweep.at(0), 20).arguments(), " "), "python train.py --lr 3e-4 --seed 1 --epochs 10");
        QVERIFY(sweep.at(1).shell);
        QCOMPARE(parseCommandList(resource("examples/commands.txt").toStdString())->at(1),
                 "python eval.py --split test     --batch-size 64");
    }

    void theSchemaAndTheReaderKnowTheSameKeys() {
        QStringList keys =
            QJsonDocument::fromJson(resource("schemas/job-file.schema.json"))["$defs"]["job"]["properties"]
                .toObject()
                .keys();
        keys.removeOne("$schema");
        keys.removeOne("version");
        QCOMPARE(textOf(parseJobFile(R"({"typo": 1})").error().message),
                 "line 1: typo: unknown key; a job has " + keys.join(", "));
    }

    void filesReadTheSameHoweverTheyWereSaved() {
        const QByteArray json = resource("examples/sweep.json");
        for (const QByteArray& variant : asEditorsSaveIt(json))
            QCOMPARE(specsOf(variant), specsOf(json));
        const QByteArray list = resource("examples/commands.txt");
        for (const QByteArray& variant : asEditorsSaveIt(list))
            QCOMPARE(parseCommandList(variant.toStdString()).orThrow(), parseCommandList(list.toStdString()).orThrow());
    }

    void commentsAndTrailingCommasAreAllowed() {
        const auto specs = specsOf("/* a */ [{\"command\": [\"a // b,]\", \"#\\\"\",], // c\n},]");
        QCOMPARE(specs.at(0).command, (std::vector<std::string>{"a // b,]", "#\""}));
    }

    void aCountMayEndInPointZero() {
        QCOMPARE(specsOf(R"({"version": 1.0, "command": "x", "gpus": 4.0})").at(0).resources.gpus, 4);
    }

    void faultsAreReportedWithTheirLine() {
        const std::map<std::string, QString> table{{"{\n\"a\": 1\n\"b\": 2}", "line 3: unexpected string"},
                                                   {"{\n\"gpus\": 1,\n\"gpus\": 2}", "line 3: 'gpus' is given twice"},
                                                   {"{\n“name”: 1}", "line 2: JSON needs straight double quotes"},
                                                   {"{\n\n\"name\": \"caf\xe9\"}", "line 3: this is not UTF-8"},
                                                   {"{\"env\": [\n1]}", "line 1: env: expected an object"},
                                                   {R"({"version": 2})", "newer Pitwall"},
                                                   {std::string(10'000, '['), "nests deeper"},
                                                   {"// nothing\n", "empty"}};
        for (const auto& [text, message] : table)
            VERIFY_CONTAINS(parseJobFile(text).error().message, message);
        VERIFY_CONTAINS(parseCommandList("true\n\necho 'oops\n").error().message, "line 3: a single quote");

        const JobFileEntry entry = parseJobFile("{\"command\": \"x\",\n\"limits\": {\n\"memory\": \"500m\"\n}}")->at(0);
        VERIFY_CONTAINS(entry.locate(applyEdit({}, entry.edit).error()).message, "line 3: limits.memory: '500m'");
    }
};

PITWALL_SUITE(JobFileTest, unit)
#include "job_file_test.moc"
