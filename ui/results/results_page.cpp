#include "ui/results/results_page.h"

#include "core/base/text.h"
#include "core/client/job_tables.h"
#include "core/client/run_metrics.h"
#include "core/model/metric_names.h"
#include "ui/jobs/comparison_dialog.h"
#include "ui/jobs/curve_panel.h"
#include "ui/jobs/job_panel.h"
#include "ui/jobs/kill_dialog.h"
#include "ui/kit/controls.h"
#include "ui/results/results_table.h"
#include "ui/session/session.h"

#include <QBuffer>
#include <QComboBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QMenu>
#include <QShortcut>
#include <QSplitter>

namespace pitwall {
namespace {

constexpr int mostCurves = 200;
constexpr std::size_t mostCharts = 3;
constexpr int mostSweepsOffered = 40;
constexpr int mostLatestJobs = 50;
constexpr int chartWidthInLines = 26;
constexpr const char* latestChoice = "latest";
constexpr const char* selectionChoice = "selection";

QString summaryOf(const Results& results) {
    QStringList parts{toQt(results.countsText())};
    std::optional<Duration> longest = Duration();
    for (const RunResult& run : results.runs) {
        if (!isFinished(run.job.state))
            longest = longest && run.job.timeToFinish ? std::max(longest, run.job.timeToFinish) : std::nullopt;
    }
    if (longest >= std::chrono::seconds(1))
        parts.append(QObject::tr("done in about %1").arg(toQt(formatDuration(longest.value_or(Duration())))));
    if (!results.codeDiffers() && !results.codeText().empty())
        parts.append(toQt(results.codeText()));
    return parts.join(" · ");
}

/// For the chart at that place: the main metric, then a score if there is one, and then the rest in turn.
std::size_t metricForChart(const std::vector<std::string>& metrics, std::size_t chart) {
    const auto score = std::ranges::find(metrics, MetricKind::Score, kindOfMetric);
    const auto second =
        score == metrics.end() || score == metrics.begin() ? 1 : static_cast<std::size_t>(score - metrics.begin());
    return chart == 1 ? second : chart == 2 && second > 1 ? 1 : chart;
}

} // namespace

ResultsPage::ResultsPage(Session& session)
    : m_session(session), m_subject(new QComboBox), m_summary(new ElidedLabel("muted")),
      m_codeWarning(wrappedLabel({}, "warning")), m_stop(button(tr("Stop selected"), "stopSelected", "bad")),
      m_compare(button(tr("Compare two…"), "compareTwo")), m_addChart(button(tr("+ Chart"), "addChart")),
      m_chartArea(widgetWith(row({}, 11))),
      m_filter(lineEdit("resultsFilter", tr("Filter: lr=3e-4, loss<0.5, running"))), m_table(new ResultsTable),
      m_panel(new JobPanel(session, true)) {
    m_subject->setObjectName("resultsOf");
    m_subject->setAccessibleName(tr("Which runs"));
    m_subject->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_subject->setMaximumWidth(fontMetrics().height() * 18);
    m_summary->setObjectName("resultsSummary");
    m_codeWarning->setObjectName("codeWarning");
    m_codeWarning->hide();
    QPushButton* exporting = button(tr("Export…"), "exportResults");
    exporting->setMenu(new QMenu(exporting));
    for (const auto& [title, ending] :
         {std::pair(tr("Table as CSV…"), "csv"), {tr("Table as JSON…"), "json"}, {tr("Charts as PNG…"), "png"}}) {
        exporting->menu()->addAction(title, this, [this, suffix = QString(".") + ending] {
            if (const QString path = QFileDialog::getSaveFileName(this, tr("Export"), "results" + suffix, '*' + suffix);
                !path.isEmpty())
                exportTo(path.endsWith(suffix) ? path : path + suffix);
        });
    }

    auto* parts = new QSplitter(Qt::Vertical);
    for (QWidget* part : {m_chartArea, buildList(), static_cast<QWidget*>(m_panel)})
        parts->addWidget(part);
    parts->setHandleWidth(11);
    parts->setSizes({3800, 3800, 2400});
    setLayout(column({row({m_subject, {m_summary, 1}, m_addChart, exporting}, 10), m_codeWarning, {parts, 1}}, 11));
    setFocusProxy(m_table);
    m_panel->hide();
    addChart();

    m_refresh.setSingleShot(true);
    connect(&m_refresh, &QTimer::timeout, this, &ResultsPage::fetch);
    connect(&session, &Session::rowsChanged, this, [this] { m_subjectsAreStale = true; });
    connect(&session, &Session::jobsGone, this, [this](const std::vector<JobId>& gone) {
        std::erase_if(m_selection, [&](const std::string& id) {
            return std::ranges::binary_search(gone, parseJobId(id).value_or(JobId{}));
        });
    });
    connect(&session, &Session::jobsChanged, this, [this] {
        m_isStale = true;
        if (!m_refresh.isActive() && !m_isFetching && isVisible())
            m_refresh.start();
    });
    connect(m_subject, &QComboBox::activated, this, [this] {
        m_isUsersChoice = true;
        m_table->resultsModel().forgetChoices();
        fetch();
    });
    connect(m_addChart, &QPushButton::clicked, this, [this] {
        m_hasChosenCharts = true;
        addChart();
        display(false);
    });
    connect(m_table, &ResultsTable::updated, this, [this] { display(std::exchange(m_hasNewResults, false)); });
}

QWidget* ResultsPage::buildList() {
    m_filter->setAccessibleName(tr("Filter the runs"));
    m_filter->setMaximumWidth(320);
    QPushButton* columns = button(tr("Columns…"), "resultColumns");
    columns->setMenu(new QMenu(columns));
    auto* list = new QFrame;
    list->setProperty("panel", true);
    list->setLayout(
        column({row({{m_filter, 4}, Stretch{}, columns, m_compare, m_stop}, 7, {12, 9, 12, 0}), {m_table, 1}}, 4,
               {0, 0, 0, 7}));
    connect(columns->menu(), &QMenu::aboutToShow, this, [this, columns] { offerColumns(*columns->menu()); });
    connect(m_filter, &QLineEdit::textChanged, &m_table->resultsModel(), &ResultsModel::setFilter);
    connect(m_compare, &QPushButton::clicked, this,
            [this] { showComparison(m_session, m_table->selectedJobs(), this); });
    connect(m_stop, &QPushButton::clicked, this, &ResultsPage::stopSelected);
    new QShortcut(QKeySequence("Ctrl+L"), this, this, [this] { m_filter->setFocus(); });
    new QShortcut(QKeySequence("Ctrl+D"), this, m_compare, &QPushButton::click);
    new QShortcut(Qt::Key_Delete, this, m_stop, &QPushButton::click);
    return list;
}

void ResultsPage::addChart() {
    CurvePanel* chart = m_charts.emplace_back(new CurvePanel(m_session, false));
    chart->setProperty("panel", true);
    chart->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    chart->layout()->setContentsMargins(8, 8, 10, 6);
    m_chartArea->layout()->addWidget(chart);
    if (m_charts.size() == 1)
        return;
    QPushButton* remove = compact(button("×", "removeChart"));
    remove->setAccessibleName(tr("Remove this chart"));
    chart->addControl(remove);
    connect(remove, &QPushButton::clicked, this, [this, chart] {
        m_hasChosenCharts = true;
        std::erase(m_charts, chart);
        chart->deleteLater();
        display(false);
    });
}

void ResultsPage::showEvent(QShowEvent*) {
    fetch();
}

void ResultsPage::showRuns(const Selection& ids) {
    m_selection = ids;
    m_isUsersChoice = true;
    m_subject->clear();
    offerSweeps();
    m_table->resultsModel().forgetChoices();
    m_filter->clear();
    fetch();
}

void ResultsPage::findSubjects() {
    const auto find = [](Client& client) {
        PeekRequest firstRuns;
        bool isFirst = false;
        fetchRows(client, {.scope = JobScope::Sweeps, .limit = mostSweepsOffered})
            .visitFrom(0, [&](const JobRow& row, std::size_t) {
                if (std::exchange(isFirst, row.isSweep()))
                    firstRuns.jobs.push_back(row.job());
                return true;
            });
        Selection latest;
        fetchRows(client, {.scope = JobScope::Trained, .foldsSweeps = false, .limit = mostLatestJobs})
            .visitFrom(0, [&](const JobRow& row, std::size_t) { return latest.push_back(row.id()), true; });
        return Result(Subjects{peekAtJobs(client, firstRuns).jobs, latest});
    };
    m_session.peekWith(Lane::Rows, this, find, [this, began = steadyClock()](Result<Subjects> found) {
        if (found)
            m_subjects = std::move(*found);
        fetchRuns(began);
    });
}

void ResultsPage::offerSweeps() {
    QList<std::pair<QString, QString>> choices;
    if (!m_selection.empty())
        choices.emplace_back(tr("Selection"), selectionChoice);
    for (const Job& run : m_subjects.sweeps) {
        const std::string sweep = toString(run.sweep.value());
        choices.emplace_back(toQt(sweep + "  " + abbreviated(run.sweepName.value_or(""), 40)), toQt(sweep));
    }
    choices.emplace_back(tr("Latest jobs with metrics"), latestChoice);
    QVariant chosen = m_subject->currentData();
    // A selection of one sweep goes by that sweep's name.
    if (m_selection.size() == 1 &&
        std::ranges::count(choices, toQt(m_selection.front()), &std::pair<QString, QString>::second) > 0) {
        const QString sweep = toQt(std::exchange(m_selection, {}).front());
        chosen = !chosen.isValid() || chosen == selectionChoice ? sweep : chosen;
        choices.removeFirst();
    } else if (choices.size() == m_subject->count() && choices.front().second == m_subject->itemData(0)) {
        return;
    }
    m_subject->clear();
    for (const auto& [title, key] : choices)
        m_subject->addItem(title, key);
    m_subject->setCurrentIndex(m_isUsersChoice ? std::max(0, m_subject->findData(chosen)) : 0);
}

Selection ResultsPage::chosenIds() const {
    const QString choice = m_subject->currentData().toString();
    return choice == selectionChoice ? m_selection
           : choice == latestChoice  ? m_subjects.latest
                                     : Selection{choice.toStdString()};
}

void ResultsPage::fetch() {
    m_isStale = true;
    if (m_isFetching || !isVisible())
        return;
    m_isFetching = true;
    m_isStale = false;
    std::exchange(m_subjectsAreStale, false) ? findSubjects() : fetchRuns(steadyClock());
}

void ResultsPage::fetchRuns(Duration began) {
    offerSweeps();
    const auto ask = [ids = chosenIds()](Client& client) { return fetchResults(client, ids); };
    m_session.peekWith(
        Lane::Metrics, this, ask, [this, began, subject = m_subject->currentData()](Result<Results> results) {
            m_isFetching = false;
            if (subject != m_subject->currentData())
                return fetch();
            const bool isEmpty = results && results->runs.empty();
            m_summary->setFullText(!results  ? asSentence(toQt(results.error().message))
                                   : isEmpty ? tr("Launch a sweep, or select jobs and choose Show the results.")
                                             : summaryOf(*results));
            m_codeWarning->setText(results && results->codeDiffers() ? asSentence(toQt(results->codeText()))
                                                                     : QString());
            m_codeWarning->setHidden(m_codeWarning->text().isEmpty());
            m_hasNewResults = true;
            if (results || !m_session.outage())
                m_table->resultsModel().setResults(results ? std::move(*results) : Results());
            m_refresh.setInterval(std::max<Duration>(std::chrono::seconds(1), 10 * (steadyClock() - began)));
            if (m_isStale)
                m_refresh.start(std::min<Duration>(m_refresh.intervalAsDuration(), std::chrono::seconds(10)));
        });
}

void ResultsPage::display(bool haveChanged) {
    const ResultsModel& model = m_table->resultsModel();
    const std::vector<std::string>& metrics = model.results().metrics;
    const std::vector<JobId> selected = m_table->selectedJobs();
    std::vector<CurvePanel::Run> runs;
    bool canStop = false;
    for (int row = 0; row < model.rowCount(); ++row) {
        const RunResult& run = model.runAt(row);
        const bool isSelected = std::ranges::binary_search(selected, run.job.id);
        canStop |= isSelected && !isFinished(run.job.state);
        if (run.job.training.metrics.empty() || std::ssize(runs) >= (isSelected ? 2 * mostCurves : mostCurves))
            continue;
        using End = CurveChart::End;
        runs.push_back({run.job.id,
                        run.job.progress.startedAt,
                        {toQt(toString(run.job.id) + "  " + run.title()), model.colorAt(row),
                         isActive(run.job.state)         ? End::Running
                         : isUnsuccessful(run.job.state) ? End::Stopped
                                                         : End::Plain,
                         isSelected && selected.size() <= 8}});
    }
    if (!m_hasChosenCharts && m_charts.size() == 1 && metrics.size() > 1 &&
        width() > 2 * chartWidthInLines * fontMetrics().height())
        addChart();
    for (std::size_t place = 0; CurvePanel * chart : m_charts) {
        chart->setVisible(place < std::max<std::size_t>(metrics.size(), 1));
        chart->offerMetrics(metrics, metricForChart(metrics, place++));
        chart->setRuns(runs, haveChanged);
    }
    m_addChart->setEnabled(m_charts.size() < std::min(mostCharts, metrics.size()));
    m_stop->setEnabled(canStop);
    m_compare->setEnabled(selected.size() == 2);
    m_panel->setVisible(!selected.empty());
    m_panel->setJob(m_table->focusedJob());
}

void ResultsPage::offerColumns(QMenu& menu) {
    ResultsModel& model = m_table->resultsModel();
    menu.clear();
    for (const std::string& name : model.results().metrics) {
        QAction* action = menu.addAction(toQt(abbreviated(name, 60)).replace('&', "&&"));
        action->setCheckable(true);
        action->setChecked(
            std::ranges::count(model.columns(), ResultsModel::Column{ResultsModel::Column::Metric, name}) > 0);
        connect(action, &QAction::toggled, this, [&model, name](bool shown) { model.setMetricShown(name, shown); });
    }
    if (menu.isEmpty())
        menu.addAction(tr("No metrics yet"))->setEnabled(false);
}

void ResultsPage::stopSelected() {
    const std::vector<JobId> selected = m_table->selectedJobs();
    const ResultsModel& model = m_table->resultsModel();
    std::vector<JobId> active;
    std::vector<JobId> waiting;
    Selection ids;
    for (int row = 0; row < model.rowCount(); ++row) {
        if (const Job& job = model.runAt(row).job;
            std::ranges::binary_search(selected, job.id) && !isFinished(job.state)) {
            (isActive(job.state) ? active : waiting).push_back(job.id);
            ids.push_back(toString(job.id));
        }
    }
    askToKill(m_session, active, waiting, ids, this);
}

void ResultsPage::exportTo(const QString& path) {
    const auto write = [path, results = m_table->resultsModel().shownResults(),
                        picture = path.endsWith(".png") ? m_chartArea->grab().toImage() : QImage()](Client&,
                                                                                                    const Submitter&) {
        QBuffer png;
        const std::string content = !picture.isNull() && picture.save(&png, "PNG") ? png.data().toStdString()
                                    : path.endsWith(".csv")                        ? results.csv()
                                                                                   : displayJson(results.runs) + '\n';
        return writeAtomically(path.toStdString(), content);
    };
    m_session.perform(Lane::Chores, this, write, [this, path](const Status& written) {
        emit message(written ? tr("Exported to %1").arg(path) : asSentence(toQt(written.error().message)));
    });
}

} // namespace pitwall
