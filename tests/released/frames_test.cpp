#include "core/process/attempt_record.h"
#include "core/protocol/cluster_messages.h"
#include "core/protocol/engine_messages.h"
#include "core/protocol/health_messages.h"
#include "core/protocol/job_messages.h"
#include "core/protocol/machine_messages.h"
#include "core/protocol/submission_messages.h"
#include "core/system/frame.h"
#include "tests/support/checks.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

using namespace pitwall;
using namespace pitwall::test;

/// Every frame that the last release's programs were seen to exchange is read, and written back with nothing lost.
class ReleasedFramesTest : public QObject {
    Q_OBJECT

    using Rewrite = Result<std::string> (*)(std::string_view);
    using RewritesByKind = std::map<std::string_view, Rewrite>;

    template <class Message>
    static Result<std::string> rewrite(std::string_view body) {
        const auto message = decode<Message>(body);
        return message ? Result(encode(*message)) : message.error();
    }

    template <class... Messages>
    struct Kinds {
        static RewritesByKind bodies() { return {{Messages::kind, rewrite<Messages>}...}; }
        static RewritesByKind replies() { return {{Messages::kind, rewrite<typename Messages::Reply>}...}; }
    };

    using Requests =
        Kinds<AcknowledgeRequest, ClearRequest, ConfigureRequest, ControlRequest, CorruptionRequest, EndProcessRequest,
              EventsRequest, FollowLogRequest, ForeignJobsRequest, HistoryRequest, LibraryRequest, ListRequest,
              MachineRequest, NodeChangeRequest, PreviewRequest, ReadLogRequest, RerunRequest, ReturnRequest,
              ScaleDaskRequest, ScoreRequest, ShowRequest, SpecRequest, StatusRequest, StopRequest, SubmitRequest,
              TargetRequest, TemplateRequest, UnfinishedRequest, WaitRequest, WatchRequest>;
    using Notices = Kinds<BridgeGreeting, EventList, JobList, MachineUpdate, Stopped>;
    using SupervisorFrames = Kinds<AttemptRecord, Farewell, LaunchOrder, StopOrder>;

    static QString golden(const QString& name) { return PITWALL_SOURCE_DIR "/tests/released/golden/" + name; }

    /// Those of the lines that begin with one of the marks.
    static std::vector<Frame> framesIn(const QString& name, const QByteArray& marks) {
        FrameReader reader;
        for (const QByteArray& line : fileContent(golden(name)).split('\n')) {
            if (!line.isEmpty() && marks.contains(line[0]))
                reader.append(line.mid(2).toStdString() + '\n');
        }
        std::vector<Frame> frames;
        while (const auto frame = reader.next())
            frames.push_back(*frame);
        return frames;
    }

    static QJsonValue parsed(const std::string& json) {
        return QJsonDocument::fromJson(QByteArray::fromStdString('[' + json + ']'))[0];
    }

    /// The paths at which `written` lacks or changes something of `pinned`.
    static QStringList losses(const QJsonValue& pinned, const QJsonValue& written, const QString& path) {
        QStringList found;
        if (pinned.isObject() && written.isObject()) {
            for (const QString& key : pinned.toObject().keys())
                found += losses(pinned[key], written[key], path + '.' + key);
        } else if (pinned.isArray() && written.isArray() && pinned.toArray().size() == written.toArray().size()) {
            for (qsizetype index = 0; index < pinned.toArray().size(); ++index)
                found += losses(pinned[index], written[index], path + "[]");
        } else if (pinned != written) {
            found += path;
        }
        return found;
    }

    static void verifyKept(const Frame& frame, Rewrite rewritten) {
        QVERIFY(!parsed(frame.body).isUndefined());
        const auto written = rewritten(frame.body);
        QVERIFY2(written, written ? "" : (frame.kind + ": " + written.error().message).c_str());
        QCOMPARE(losses(parsed(frame.body), parsed(*written), textOf(frame.kind)).join(' '), "");
    }

    /// Each of the kinds must be among the frames.
    static void verifyAllKept(const std::vector<Frame>& frames, const RewritesByKind& kinds) {
        std::set<std::string_view> seen;
        for (const Frame& frame : frames) {
            QVERIFY2(kinds.contains(frame.kind), frame.kind.c_str());
            verifyKept(frame, kinds.at(frame.kind));
            seen.insert(frame.kind);
        }
        QCOMPARE(seen.size(), kinds.size());
    }

private slots:
    void requests() {
        RewritesByKind kinds = Requests::bodies();
        kinds.merge(Kinds<Hello>::bodies());
        verifyAllKept(framesIn("engine.frames", ">"), kinds);
    }

    void replies() {
        const std::vector<Frame> frames = framesIn("engine.frames", "<>");
        QVERIFY(frames.size() > 2 * Requests::replies().size());
        // The first is the greeting, which has none.
        for (std::size_t index = 1; index < frames.size(); index += 2) {
            const Frame& reply = frames.at(index + 1);
            verifyKept(reply,
                       reply.kind == Refusal::kind ? rewrite<Refusal> : Requests::replies().at(frames[index].kind));
        }
    }

    void notices() {
        std::vector<Frame> frames = framesIn("engine.frames", "!");
        frames.push_back(framesIn("bridge.frames", "!").at(0));
        verifyAllKept(frames, Notices::bodies());
    }

    void supervisorFrames() { verifyAllKept(framesIn("supervisor.frames", "<>"), SupervisorFrames::bodies()); }

    void anAttemptsRecordFile() {
        const QTemporaryDir folder;
        const QString path = writeFile(folder.filePath("1.1"), fileContent(golden("attempt.record")));
        const QJsonValue last = parsed(framesIn("supervisor.frames", "<").back().body);
        QCOMPARE(losses(last, parsed(encode(readAttemptRecord(path.toStdString()).value())), "record").join(' '), "");
    }
};

PITWALL_SUITE(ReleasedFramesTest, unit)
#include "frames_test.moc"
