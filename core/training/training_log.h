#pragma once

#include "core/model/metric_pattern.h"
#include "core/model/training.h"
#include "core/training/line_fields.h"
#include "core/training/progress_bar.h"
#include "core/training/step_counter.h"

#include <functional>
#include <set>

namespace pitwall {

using MetricSink = std::function<void(std::string_view name, std::int64_t step, double value)>;

/// Finds a run's progress and metrics in its log, which it is fed in pieces of any size. Its memory is bounded.
///
/// training_log.cpp cuts the lines, bar_lines.cpp decides which bar is the run's, table_lines.cpp reads tables, and
/// metric_lines.cpp the rest.
class TrainingLog {
public:
    TrainingLog(std::vector<MetricPattern> patterns, MetricSink sink)
        : m_patterns(std::move(patterns)), m_sink(std::move(sink)) {}

    /// For a log whose lines begin with the rank that wrote them.
    void expectRankLabels() { m_hasRankLabels = true; }
    void feed(std::string_view bytes);
    /// For a log that has ended, perhaps within a line.
    void finish();

    /// Its speed is the bar's own, if there is a bar.
    std::optional<TrainingProgress> progress() const;
    int attemptsBegun() const { return m_attemptsBegun; }

private:
    using Count = StepCounter::Count;
    enum class Source { None, BareBar, Epochs, Lines, Bar };

    struct BarIdentity {
        /// Only its letters, so that it outlasts an epoch.
        std::string label;
        Count total;

        bool operator==(const BarIdentity&) const = default;
    };
    /// A table of names and values, until its last row.
    struct Box {
        std::vector<std::pair<std::string, double>> rows;
        std::string group;
        bool holdsResults = false;
    };
    /// What one attempt has shown so far.
    struct Attempt {
        Source source = Source::None;
        StepCounter counter;
        std::optional<double> perSecond;
        BarIdentity bar;
        std::optional<BarIdentity> outerBar;
        bool epochIsInLabel = false;
        bool epochWasAnnounced = false;
        /// Rich puts what does not fit on the lines below its bar.
        bool barContinues = false;
        /// A name whose value is on the next of those lines.
        std::string wrappedName;
        /// An unlabelled bar that a shorter one followed, as validation follows training.
        std::optional<std::pair<BarIdentity, StepCounter>> longerBar;
        /// The epoch's summary for which an unlabelled bar was taken to be the run's, until the bar moves again.
        std::string firstSummary;
        Count firstSummaryEpoch;
        bool epochIsFraction = false;
        /// Ultralytics names its columns once.
        std::vector<std::string> columns;
        std::vector<std::string> resultColumns;
        std::vector<std::string> epochColumns;
        Box box;
        Count rank;
        /// The word with which the last line counted the batches of a validation.
        std::string validationUnderWay;
        /// How many lines in a row have looked like YAML, and the results' names among them.
        int settingLines = 0;
        std::set<std::string, std::less<>> settingNames;
        /// Where there is no step, the lines are counted.
        std::int64_t reports = 0;
        std::set<std::string, std::less<>> inLastReport;
        std::map<std::string, double, std::less<>> shownValidation;
        std::set<std::string, std::less<>> trainingNames;
    };
    struct Counters;

    void takeSegment(std::string_view raw);
    void takeLine(std::string_view line, bool isNested);
    void takeText(std::string_view line);
    void takeHeldLine();

    void takeBar(const ProgressBar& bar, bool isNested);
    bool followsKeras(const ProgressBar& bar);
    bool follows(const ProgressBar& bar, bool isNested, Count epoch);
    void takeOuterBar(std::int64_t count);
    void continueBar(std::string_view line);
    void reportPostfix();

    bool takeTableRow(std::string_view row);
    bool takeBoxedRow(std::string_view row);
    bool takeColumnRow(std::string_view row);
    bool takeUltralyticsRow(std::string_view row);
    bool takeTableBar(const ProgressBar& bar);

    bool matchesPattern(std::string_view line);
    void takeMetricLine(std::string_view line, bool isCertain);
    void takeEpochHeading(std::string_view line, const LineField& epoch);
    bool isAmongSettings(std::string_view line);
    void judgeBareBar(const Counters& counters, std::string_view line);
    bool isOfAnotherRank(std::string_view line);
    std::int64_t stepFor(const Counters& counters);
    std::int64_t stepWithoutCounter();
    void reportFields(const Counters& counters, std::int64_t step, std::string_view validation, bool isCertain);

    std::vector<MetricPattern> m_patterns;
    MetricSink m_sink;
    Attempt m_now;
    /// Where the last attempt got to, until this one says.
    std::optional<TrainingProgress> m_earlier;

    int m_attemptsBegun = 1;
    bool m_hasRankLabels = false;
    /// That of the present line.
    Count m_labelledRank;
    std::string m_unfinished;
    bool m_isTooLong = false;
    /// tqdm wipes its bar to print a line, and then draws it up to date. That frame has the line's step.
    bool m_barWasWiped = false;
    std::string m_heldLine;
    std::string m_plain;
    LineFields m_fields;
    LineFields m_labelFields;
    BarIdentity m_identity;
};

} // namespace pitwall
