#include "core/display/row_selector.h"
#include "tests/support/checks.h"

#include <random>

using namespace pitwall;

class RowsTest : public QObject {
    Q_OBJECT

private slots:
    void theSorterAgreesWithAStableSort() {
        std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): a failure must repeat.
        std::vector<std::pair<std::string, std::int64_t>> records(10'000);
        for (std::int64_t place = 0; auto& [key, value] : records) {
            key.resize(random() % 6);
            std::ranges::generate(key, [&] { return std::array{'\0', 'a', 'b', '\xff'}.at(random() % 4); });
            value = place++;
        }
        for (const bool descends : {false, true}) {
            RecordSorter sorter(descends);
            for (const auto& [key, value] : records)
                sorter.add(key, value);
            auto sorted = records;
            std::ranges::stable_sort(sorted, std::greater(), &decltype(sorted)::value_type::first);
            if (!descends)
                std::ranges::reverse(sorted);
            for (const auto& [key, value] : sorted)
                QCOMPARE(sorter.next(), value);
            QVERIFY(!sorter.next());
        }
        QVERIFY(RecordSorter::keyOf(-256) < RecordSorter::keyOf(-1) &&
                RecordSorter::keyOf(-1) < RecordSorter::keyOf(0) &&
                RecordSorter::keyOf(255) < RecordSorter::keyOf(256));
    }

    void rowsComeBackAsTheyWent() {
        std::vector<JobRow> added;
        JobRows rows;
        for (std::int64_t place = 0; place < 200; ++place) {
            rows.append(added.emplace_back(JobRow{place % 3 == 0 ? -(place << 32) : 200 - place,
                                                  static_cast<JobRow::Kind>(place % 4),
                                                  static_cast<JobState>(place % 11), place % 5 == 0, place % 7 == 0}));
        }
        for (std::size_t place = 0; const JobRow& row : added) {
            QVERIFY(rows.at(place++) == row);
            QVERIFY(JobRow::from(row.code()) == row);
        }
    }

    void aSummaryHasItsJobsCells() {
        const std::vector<Device> devices{{.id = "GPU-a", .index = 3}};
        const TimePoint now = wallClock();
        Job job{.id = JobId{7},
                .name = "Big É",
                .command = {"a"},
                .submittedAt = now,
                .progress = {.devices = {"GPU-a", "GPU-gone"},
                             .startedAt = now - std::chrono::hours(2),
                             .cause = "It broke."},
                .resources = {.gpus = 2},
                .timeLimit = std::chrono::hours(3),
                .idOnTarget = "12_3",
                .billing = {.partition = "long"},
                .starred = true,
                .note = "mine"};
        SummaryCells cells(devices, now);
        for (const JobState state : {JobState::Queued, JobState::Running, JobState::Failed}) {
            job.state = state;
            const std::string bytes = JobSummary::bytesOf(job);
            for (int column = 0; column < JobColumns::ColumnCount; ++column) {
                if (column != JobColumns::Submitted)
                    QCOMPARE(std::string(cells.text(JobSummary::from(bytes).value(), column)),
                             cellText(job, nullptr, column, {devices, now}));
            }
        }
        const std::string bytes = JobSummary::bytesOf(job);
        QVERIFY(!JobSummary::from('\1' + bytes.substr(3)));
        for (std::size_t size = 0; size < bytes.size(); ++size)
            QVERIFY(!JobSummary::from(bytes.substr(0, size)));
    }
};

PITWALL_SUITE(RowsTest, unit)
#include "rows_test.moc"
