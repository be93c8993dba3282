#include "core/engine/server/router.h"
#include "core/protocol/job_messages.h"
#include "core/system/unix_socket.h"
#include "tests/support/run_until.h"

#include <QTemporaryDir>

using namespace pitwall;
using namespace pitwall::test;

class RouterTest : public QObject {
    Q_OBJECT

    /// A router on a real socket, and one client of it.
    struct Line {
        Line() {
            server.listen().orThrow();
            client.emplace(
                loop, connectTo(address), [this](const Frame& frame) { received.push_back(frame.kind + frame.body); },
                [] {});
            client->send(frameText(Hello{}));
        }
        [[nodiscard]] bool await(std::size_t count) {
            return runUntil(loop, [&] { return received.size() >= count; });
        }

        QTemporaryDir folder;
        std::string address = folder.filePath("socket").toStdString();
        EventLoop loop;
        Server server{loop, address, [this](ClientId from, const Frame& frame) { router.receive(from, frame); },
                      [](ClientId) {}};
        Router router{loop, server};
        std::optional<Channel> client;
        std::vector<std::string> received;
    };

private slots:
    void repliesComeInTheOrderOfTheRequestsButNoneWaitsForAWait() {
        Line line;
        std::optional<Reply<Affected>> slow;
        std::optional<Reply<WaitOutcome>> waiting;
        line.router.on<WaitRequest>([&](const WaitRequest&, const Reply<WaitOutcome>& reply) { waiting = reply; },
                                    Router::Pace::Patient);
        line.router.on<ClearRequest>([&](const ClearRequest&, const Reply<Affected>& reply) { slow = reply; });
        line.router.on<UnfinishedRequest>(
            [](const UnfinishedRequest&, const Reply<Affected>& reply) { reply(Affected{{JobId{2}}}); },
            Router::Pace::Bulky);

        line.client->send(frameText(WaitRequest{}) + frameText(ClearRequest{}) + frameText(UnfinishedRequest{}));
        QVERIFY(runUntil(line.loop, [&] { return slow.has_value(); }));
        (*slow)(Affected{{JobId{1}}});
        (*slow)(Affected{{JobId{9}}});
        QVERIFY(line.await(2));
        QCOMPARE(line.received[0] + '\n', frameText(replyKind, Affected{{JobId{1}}}));
        QCOMPARE(line.received[1] + '\n', frameText(replyKind, Affected{{JobId{2}}}));
    }

    void aHandlerThatThrowsOrForgetsStillAnswers() {
        Line line;
        logTo(line.folder.filePath("engine.log").toStdString());
        line.router.on<ClearRequest>(
            [](const ClearRequest&, const Reply<Affected>&) { throw std::logic_error("a slip"); });
        line.router.on<UnfinishedRequest>([](const UnfinishedRequest&, const Reply<Affected>&) {});

        line.client->send(frameText(ClearRequest{}) + frameText(UnfinishedRequest{}) + "dance {}\nclear [\n");
        QVERIFY(line.await(4));
        VERIFY_CONTAINS(line.received[0], "An internal error came up while answering a request: a slip");
        VERIFY_CONTAINS(line.received[1], "was given up");
        VERIFY_CONTAINS(line.received[2], "no request 'dance'");
        QVERIFY(line.received[3].starts_with("error "));
        VERIFY_CONTAINS(fileContent(line.folder.filePath("engine.log")), "a slip");
    }
};

PITWALL_SUITE(RouterTest, engine, threaded)
#include "router_test.moc"
