#include "core/client/job_tables.h"
#include "core/protocol/engine_messages.h"
#include "core/store/store.h"
#include "core/system/unix_socket.h"
#include "tests/support/sandbox.h"

#include <QJsonDocument>

#include <csignal>

using namespace pitwall;
using namespace pitwall::test;

class ListingTest : public QObject {
    Q_OBJECT

    static QString idsIn(const Sandbox& box, const QStringList& flags) {
        QStringList ids;
        for (const QJsonValue& job : QJsonDocument::fromJson(box.output(QStringList{"jobs", "--json"} + flags)).array())
            ids += job["id"].toString();
        return ids.join(' ');
    }

    static QString rowsIn(const Sandbox& box, const QStringList& flags) {
        QStringList ids;
        for (const QString& line : textOf(box.output(QStringList{"jobs"} + flags)).section("\n\n", 0, 0).split('\n'))
            ids += line.section(' ', 0, 0);
        return ids.mid(1).join(' ');
    }

    /// Job 1 failed, 2 to 4 are the sweep s2 whose second run failed, 5 succeeded and 6 is held.
    static void submitMixture(const Sandbox& box) {
        box.finished(box.submit({"--name", "Alpha 100%", "--", "false"}));
        box.submitAll({"--name", "grid", "--sweep", "n=7,8,9", "--", "test", "x{n}", "!=", "x8"});
        box.pitwall({"wait"});
        box.submit({"--wait", "--name", "alpha_two", "--", "echo", "it's", "a\\\"b"});
        box.submit({"--hold", "--", "sleep", "1000"});
    }

    /// Finished jobs named "old", in submissions of `jobsEach`. The first of all failed.
    static void storeOldJobs(const Sandbox& box, int jobs, int jobsEach) {
        box.paths().createDirectories().orThrow();
        Store store(box.paths().database());
        const TimePoint then = wallClock() - std::chrono::days(2);
        JobSpec spec{.name = "old", .command = {"true"}, .directory = "/"};
        spec.parameters.assign(jobsEach > 1 ? 1 : 0, {"n", std::vector<std::string>(std::size_t(jobsEach), "1")});
        store.transaction([&] {
            std::shared_ptr<const Batch> batch;
            for (int number = 0; number < jobs; ++number) {
                if (number % jobsEach == 0)
                    batch = store.addBatch({.spec = spec, .submittedAt = then, .jobCount = jobsEach}, "token");
                JobRecord job{.batch = batch, .position = number % jobsEach};
                job.state = number == 0 ? JobState::Failed : JobState::Succeeded;
                job.editDetail().progress = {.startedAt = then, .finishedAt = then + std::chrono::minutes(5)};
                store.addJob(job);
            }
        });
    }

    /// The runs of a folded sweep are in brackets.
    static QString tableOf(const Sandbox& box, const JobQuery& query) {
        Client client(box.paths());
        client.call(StatusRequest{}).orThrow();
        QStringList ids;
        bool isFolded = false;
        fetchRows(client, query).visitFrom(0, [&](const JobRow& row, std::size_t) {
            isFolded = row.kind == JobRow::Kind::Run ? isFolded : row.kind == JobRow::Kind::FoldedSweep;
            ids += isFolded && !row.isSweep() ? '(' + textOf(row.id()) + ')' : textOf(row.id());
            return true;
        });
        return ids.join(' ');
    }

    static bool isSummarised(const Sandbox& box, std::int64_t job) {
        const ListRequest request{
            JobId{job + 1}, 1, JobFilter(), false, JobId{job - 1}, std::vector<int>{JobColumns::Id}};
        return Client(box.paths()).call(request).orThrow().jobs.empty();
    }

private slots:
    void aTableIsTheSameBeforeAndAfterItsJobsAreSummarised() {
        const Sandbox box;
        submitMixture(box);
        const auto check = [&] {
            QCOMPARE(tableOf(box, {}), "6 5 s2 (4) (3) (2) 1");
            QCOMPARE(tableOf(box, {.scope = JobScope::Unsuccessful}), "s2 (3) 1");
            QCOMPARE(tableOf(box, {.scope = JobScope::Unfinished}), "6");
            QCOMPARE(tableOf(box, {.words = {{"n=8"}}}), "s2 3");
            QCOMPARE(tableOf(box, {.words = {{"alpha"}, {"failed"}}}), "1");
            QCOMPARE(tableOf(box, {.sortColumn = JobColumns::Name, .descending = false, .expanded = {BatchId{2}}}),
                     "1 5 s2 2 3 4 6");
            QCOMPARE(tableOf(box, {.foldsSweeps = false, .limit = 3}), "6 5 4");
        };
        check();
        const QByteArray listed = box.output({"jobs", "--wide", "--expand", "--limit", "9"});
        for (const int job : {1, 2, 3, 4, 5})
            EVENTUALLY(isSummarised(box, job));
        check();
        QCOMPARE(box.output({"jobs", "--wide", "--expand"}), listed);
        QCOMPARE(box.output({"jobs"}), box.output({"jobs", "--limit", "9"}));
    }

    void noSummaryOutlivesAChange() {
        const Sandbox box;
        submitMixture(box);
        for (const int job : {1, 2, 3, 4, 5})
            EVENTUALLY(isSummarised(box, job));
        box.output({"edit", "s2", "--note", "keep"});
        QCOMPARE(tableOf(box, {.words = {{"keep"}}}), "s2 (4) (3) (2)");
        box.output({"edit", "5", "--star"});
        QCOMPARE(tableOf(box, {.scope = JobScope::Starred}), "5");
        box.output({"edit", "6", "--", "sleep", "2000"});
        QCOMPARE(tableOf(box, {.words = {{"2000"}, {"sleep"}}}), "6");
        box.pitwall({"rerun", "s2", "--failed"});
        VERIFY_CONTAINS(textOf(box.output({"jobs", "--expand"})), "Rerun as job 7");
        box.output({"clear", "1"});
        box.output({"kill", "6"});
        QCOMPARE(tableOf(box, {}), "6 5 s2 (7) (4) (3) (2)");
        QCOMPARE(tableOf(box, {.words = {{"killed"}}}), "6");

        box.finished("7");
        EVENTUALLY(isSummarised(box, 7));
        box.output({"clear", "2", "3", "4"});
        QCOMPARE(tableOf(box, {.words = {{"keep"}}}), "");
    }

    void aLimitKeepsASweepThatHasARerun() {
        const Sandbox box;
        box.submitAll({"--wait", "--sweep", "n=1,2", "--", "true"});
        box.submitAll({"--wait", "--sweep", "n=1,2", "--", "true"});
        box.submitAll({"--sweep", "n=1,2", "--", "test", "{n}", "=", "1"});
        box.pitwall({"wait"});
        box.pitwall({"rerun", "s3", "--failed"});
        QCOMPARE(tableOf(box, {.scope = JobScope::Sweeps, .limit = 1}), "s3 (7) (6) (5)");
    }

    void aLongHistoryIsListedWholeAcrossPagesAndGaps() {
        const Sandbox box;
        storeOldJobs(box, 4500, 1);
        box.submit({"--hold", "--", "true"});
        box.output({"clear", "2500", "2501", "2503"});
        EVENTUALLY(isSummarised(box, 1));
        const QByteArray listed = box.output({"jobs"});
        QCOMPARE(listed.count(" old "), 4497);
        QCOMPARE(listed, box.output({"jobs", "--limit", "9999"}));
        QCOMPARE(tableOf(box, {.descending = false}), rowsIn(box, {}));
        box.output({"edit", "3000", "--name", QString(40, u'長'), "--note", "a\tb\nc"});
        EVENTUALLY(isSummarised(box, 3000));
        QCOMPARE(box.output({"jobs"}), box.output({"jobs", "--limit", "9999"}));
        const QStringList current = tableOf(box, {.scope = JobScope::Current}).split(' ');
        QCOMPARE(current.size(), 51);
        QCOMPARE(current.last(), "4451");
    }

    void filtersAreAnsweredAloneAndTogether() {
        const Sandbox box;
        submitMixture(box);
        QCOMPARE(idsIn(box, {}), "1 2 3 4 5 6");
        QCOMPARE(idsIn(box, {"--state", "failed"}), "1 3");
        QCOMPARE(idsIn(box, {"--state", "held, Failed,failed"}), "1 3 6");
        QCOMPARE(idsIn(box, {"--unfinished"}), "6");
        QCOMPARE(idsIn(box, {"--unfinished", "--state", "failed,held"}), "6");
        QCOMPARE(idsIn(box, {"--limit", "2"}), "5 6");
        QCOMPARE(idsIn(box, {"--limit", "1", "--state", "failed"}), "3");
        QCOMPARE(idsIn(box, {"--match", "ALPHA"}), "1 5");
        QCOMPARE(idsIn(box, {"--match", "echo alpha"}), "5");
        QCOMPARE(idsIn(box, {"--match", "n=9"}), "4");
        QCOMPARE(idsIn(box, {"--match", "x7"}), "2");
        QCOMPARE(idsIn(box, {"--match", "grid", "--state", "succeeded", "--since", "1h"}), "2 4");
    }

    void wordsAreText() {
        const Sandbox box;
        submitMixture(box);
        QCOMPARE(idsIn(box, {"--match", "%"}), "1");
        QCOMPARE(idsIn(box, {"--match", "a_"}), "5");
        QCOMPARE(idsIn(box, {"--match", "it's a\\\"b"}), "5");
        QCOMPARE(idsIn(box, {"--match", "a%a"}), "");
    }

    void aSweepIsOneRowIfAnyOfItsRunsMatches() {
        const Sandbox box;
        submitMixture(box);
        QCOMPARE(rowsIn(box, {}), "1 s2 5 6");
        QCOMPARE(rowsIn(box, {"--limit", "3"}), "s2 5 6");
        QCOMPARE(rowsIn(box, {"--state", "failed"}), "1 s2");
        VERIFY_CONTAINS(box.output({"jobs", "--state", "failed"}), "2 of 3 done, 1 failed.");
        QCOMPARE(rowsIn(box, {"--state", "failed", "--expand"}), "1 3");
        VERIFY_CONTAINS(box.pitwall({"jobs", "--state", "lost"}).err, "no job matches");
    }

    void withNothingUnfinishedTheTableIsEmpty() {
        const Sandbox box;
        VERIFY_CONTAINS(box.pitwall({"jobs", "--unfinished"}).err, "no jobs yet");
        box.submit({"--wait", "--", "true"});
        VERIFY_CONTAINS(box.output({"jobs", "--unfinished"}), "NOTE\n\n");
    }

    void badValuesAreRefused_data() {
        QTest::addColumn<QStringList>("flags");
        QTest::addColumn<QString>("complaint");
        QTest::newRow("state") << QStringList{"--state", "done"} << "--state: 'done' is not a state; they are: queued";
        QTest::newRow("both") << QStringList{"--state", "lost", "--unfinished"} << "only finished states";
        QTest::newRow("since") << QStringList{"--since", "yesterday"} << "--since: ";
        QTest::newRow("zero") << QStringList{"--limit", "0"} << "--limit: '0' is not a whole number of 1 or more";
        QTest::newRow("match") << QStringList{"--match", " "} << "--match: give at least one word";
    }

    void badValuesAreRefused() {
        QFETCH(QStringList, flags);
        QFETCH(QString, complaint);
        const Outcome refused = Sandbox().pitwall(QStringList{"jobs"} + flags);
        QCOMPARE(refused.status, 2);
        VERIFY_CONTAINS(refused.err, complaint);
    }

    void aLongHistoryIsSearchedFoldedAndPaged() {
        const Sandbox box;
        storeOldJobs(box, 2500, 2500);
        storeOldJobs(box, 2100, 1);
        box.submit({"--hold", "--", "true"});
        box.submit({"--wait", "--", "true"});
        QCOMPARE(idsIn(box, {"--since", "1d"}), "4601 4602");
        QCOMPARE(idsIn(box, {"--state", "failed", "--since", "3d"}), "1 2501");
        QCOMPARE(idsIn(box, {"--match", "nothing"}), "");
        QCOMPARE(idsIn(box, {"--match", "old 2499"}), "2499");
        const QStringList rows = rowsIn(box, {}).split(' ');
        QCOMPARE(rows.size(), 2103);
        QCOMPARE(rows.mid(0, 2).join(' '), "s1 2501");

        Client client(box.paths());
        const JobList folded =
            client.call(ListRequest{.before = JobId{2501}, .filter = JobFilter{}, .foldsSweeps = true}).orThrow();
        QCOMPARE(folded.jobs.size(), 0U);
        QCOMPARE(folded.sweeps.value().at(0).progress().total, 2500);
        QCOMPARE(client.call(ListRequest{}).orThrow().jobs.size(), 2000U);
    }

    void jsonIsTheSameInPagesAsInOnePiece() {
        const Sandbox box;
        QCOMPARE(box.output({"jobs", "--json"}), "[]\n");
        box.output({"engine", "stop"});
        storeOldJobs(box, 2002, 1001);
        box.submit({"--name", "[]", "--wait", "--", "true"});
        box.output({"clear", "s1"});
        // With a limit they are fetched whole.
        const QByteArray paged = box.output({"jobs", "--json"});
        QVERIFY(paged == box.output({"jobs", "--json", "--limit", "9999"}));
        QCOMPARE(QJsonDocument::fromJson(paged).array().size(), 1002);
        QVERIFY(QJsonDocument::fromJson(box.output({"export", "-"}))["jobs"] == QJsonDocument::fromJson(paged).array());
    }

    void aKillIsServedInTheMiddleOfASearch() {
        const Sandbox box;
        const QString oldest = box.submit({"--hold", "--name", "needle", "--", "true"});
        box.output({"engine", "stop"});
        storeOldJobs(box, 20'000, 1000);
        const QString newest = box.submit({"--hold", "--name", "needle", "--", "true"});
        const auto greeted = [&] {
            Fd socket = connectTo(box.paths().socket);
            sendAll(socket.get(), frameText(Hello{}) + frameText(StatusRequest{}));
            FrameReader().read(socket.get()).value();
            return socket;
        };
        const Fd searcher = greeted();
        const Fd killer = greeted();

        // So that the engine finds both requests waiting, in this order.
        const int engine = box.enginePid();
        sendSignal(engine, SIGSTOP);
        sendAll(searcher.get(), frameText(ListRequest{.filter = JobFilter{.words = {"needle"}}}));
        sendAll(killer.get(), frameText(ControlRequest{.ids = {oldest.toStdString(), newest.toStdString()}}));
        sendSignal(engine, SIGCONT);

        const auto found = decode<JobList>(FrameReader().read(searcher.get()).value().body).orThrow().jobs;
        QCOMPARE(found.at(0).state, JobState::Held);
        QCOMPARE(found.at(1).state, JobState::Killed);
        // The sandbox would otherwise list them all as it cleans up.
        box.output({"engine", "stop"});
        QVERIFY(QFile::remove(textOf(box.paths().database())));
    }

    void eachAttemptIsKeptUntilItsJobIsCleared() {
        const Sandbox box("gpu:1");
        const QString id =
            box.submit({"--gpus", "1", "--retries", "1", "--shell", "--", "! mkdir " + box.path("once")});
        const QJsonArray attempts = box.finished(id)["attempts"].toArray();
        QCOMPARE(attempts.size(), 2);
        QCOMPARE(attempts[0]["state"], "failed");
        QCOMPARE(attempts[0]["exit_code"], 1);
        QCOMPARE(attempts[0]["cause_kind"], "exit_status");
        QCOMPARE(attempts[1]["attempt"], 2);
        QCOMPARE(attempts[1]["state"], "succeeded");
        QCOMPARE(attempts[1]["target"], "local");
        QCOMPARE(attempts[1]["devices"].toArray(), QJsonArray{box.device(0)["id"]});
        QCOMPARE(attempts[1]["hardware"], "1 × " + box.device(0)["name"].toString());
        QCOMPARE(attempts[1]["finished_at"], box.job(id)["finished_at"]);
        VERIFY_CONTAINS(box.output({"show", id}), "Attempt 1");
        VERIFY_CONTAINS(box.output({"show", id}), "Exited with status 1.");
        QCOMPARE(QJsonDocument::fromJson(box.output({"export", "-"}))["jobs"][0]["attempts"].toArray(), attempts);
        // As the window asks.
        QCOMPARE(Client(box.paths()).call(ListRequest{}).orThrow().jobs.at(0).attempts.value().size(), 2U);

        box.output({"clear", id});
        box.output({"engine", "stop"});
        QCOMPARE(Store(box.paths().database()).attemptsOf(JobId{1}).size(), 0U);
    }

    void aJobHasItsEstimateAtOnce() {
        const Sandbox box("gpu:1");
        box.output({"template", "save", "nap", "--gpus", "1", "--workload", "n", "--", "sleep", "{n}"});
        box.submit({"--wait", "--template", "nap", "--param", "n=0.2"});
        box.submit({"--template", "nap", "--param", "n=1000"});
        for (int more = 0; more < 3; ++more)
            QVERIFY(box.job(box.submit({"--template", "nap", "--param", "n=1000"}))["start_eta_s"].toDouble() > 500);
        VERIFY_CONTAINS(box.output({"jobs"}), "queue clears in about");
    }
};

PITWALL_SUITE(ListingTest, engine, threaded)
#include "listing_test.moc"
