#include "ui/bench/benchmarks_page.h"

#include "core/bench/report_file.h"
#include "ui/bench/report_view.h"
#include "ui/kit/controls.h"
#include "ui/kit/question.h"
#include "ui/kit/theme.h"
#include "ui/launch/launch_dialog.h"
#include "ui/session/task_status.h"

#include <QFileDialog>
#include <QHeaderView>
#include <QTableWidget>
#include <QTableWidgetItem>

namespace pitwall {

namespace {

QString marksOf(const BenchReport& report) {
    QStringList marks;
    if (report.simulated)
        marks.append(BenchmarksPage::tr("simulated"));
    if (!report.disturbances.empty())
        marks.append(BenchmarksPage::tr("disturbed"));
    if (!report.findings.empty())
        marks.append(BenchmarksPage::tr("flagged"));
    if (report.producer == "Ray")
        marks.append("Ray");
    return marks.isEmpty() ? QString() : " (" + marks.join(", ") + ')';
}

} // namespace

BenchmarksPage::BenchmarksPage(Session& session)
    : m_session(session), m_task(session), m_status(new TaskStatus(m_task)),
      m_table(plainTable({tr("When"), tr("Benchmark"), tr("Result")})), m_view(new ReportView) {
    setLayout(column({buildStarters(), m_status, {row({{buildHistory(), 37}, {m_view, 63}}, 11), 1}}, 12));
    setFocusProxy(m_table);
    connect(m_view, &ReportView::comparisonWanted, this, [this] {
        const std::string text = displayJson(m_view->comparison().value()) + '\n';
        const std::string id = selected()->id;
        const QString path =
            QFileDialog::getSaveFileName(this, tr("Export the comparison"), "comparison.json", tr("JSON (*.json)"));
        if (!path.isEmpty())
            change([text, id, file = path.toStdString()](
                       const ReportHistory&) { return writeAtomically(file, text).orThrow(), id; },
                   tr("Exported to %1").arg(path));
    });
}

QLayout* BenchmarksPage::buildStarters() {
    QBoxLayout* starters = row({});
    const auto offer = [&](const QString& text, const char* name, auto ask) {
        QPushButton* starter = button(text, name);
        starters->addWidget(starter);
        connect(&m_task, &LongTask::runningChanged, starter, &QWidget::setDisabled);
        connect(starter, &QPushButton::clicked, this, [this, ask] {
            if (m_session.machine())
                ask(m_session, this, std::bind_front(&BenchmarksPage::run, this));
        });
    };
    offer(tr("Benchmark the GPUs…"), "benchmarkDevices", askForDeviceBenchmark);
    offer(tr("Benchmark a job…"), "benchmarkJob", askForJobBenchmark);
    offer(tr("Benchmark the scheduler…"), "benchmarkScheduler", askForSchedulerBenchmark);
    starters->addStretch();
    return starters;
}

QWidget* BenchmarksPage::buildHistory() {
    QPushButton* bringIn = compact(button(tr("Import…"), "importReport"));
    QPushButton* save = compact(button(tr("Export…"), "exportReport"));
    QPushButton* remove = compact(button(tr("Delete…"), "deleteReport", "bad"));
    m_table->setObjectName("reports");
    m_table->setAccessibleName(tr("Reports"));
    for (const int column : {0, 2})
        m_table->horizontalHeader()->setSectionResizeMode(column, QHeaderView::ResizeToContents);

    const auto showSelected = [=, this] {
        save->setEnabled(selected());
        remove->setEnabled(selected());
        m_view->display(m_reports, selected() ? m_table->currentRow() : -1);
    };
    showSelected();
    connect(m_table, &QTableWidget::itemSelectionChanged, this, showSelected);
    connect(bringIn, &QPushButton::clicked, this, [this] {
        for (const QString& path :
             QFileDialog::getOpenFileNames(this, tr("Import reports, or results of Ray's"), {}, tr("JSON (*.json)")))
            importFile(path);
    });
    connect(save, &QPushButton::clicked, this, [this] {
        exportTo(QFileDialog::getSaveFileName(this, tr("Export the report"), toQt(selected()->id + ".json"),
                                              tr("JSON (*.json)")));
    });
    connect(remove, &QPushButton::clicked, this, [this] {
        confirm(this, {tr("Delete this report?"), tr("Files that you have exported stay."), tr("Delete")},
                [this, id = selected()->id] {
                    change([id](const ReportHistory& history) { return history.remove(id).orThrow(), std::string(); });
                });
    });

    auto* panel = new QFrame;
    panel->setProperty("panel", true);
    panel->setLayout(column(
        {row({heading(tr("History"), 1.05), Stretch{}, bringIn, save, remove}, 6, {12, 11, 12, 0}), {m_table, 1}}, 6,
        {0, 0, 0, 7}));
    return panel;
}

void BenchmarksPage::showEvent(QShowEvent*) {
    reload(selected() ? selected()->id : "");
}

void BenchmarksPage::reload(const std::string& idToSelect) {
    change([idToSelect](const ReportHistory&) { return idToSelect; });
}

const StoredReport* BenchmarksPage::selected() const {
    const int row = m_table->selectionModel()->hasSelection() ? m_table->currentRow() : -1;
    return row >= 0 && row < std::ssize(m_reports) ? &m_reports[static_cast<std::size_t>(row)] : nullptr;
}

void BenchmarksPage::benchmarkJob(const std::string& id) {
    if (!m_task.isRunning())
        askForJobBenchmark(m_session, this, std::bind_front(&BenchmarksPage::run, this))->loadEarlier(id);
}

void BenchmarksPage::run(Benchmark benchmark) {
    const auto work = [benchmark = std::move(benchmark), paths = m_session.paths()](const LongTask::Context& context) {
        Client client(paths);
        return ReportHistory(paths)
            .add(benchmark({client, paths, context.submitter, context.stop,
                            std::bind_front(&LongTask::Context::progress, &context)}))
            .orThrow();
    };
    m_task.start(work,
                 [this](const Result<std::string>& id) { id ? reload(*id) : m_status->displayFailure(id.error()); });
}

void BenchmarksPage::importFile(const QString& path) {
    change([file = path.toStdString()](
               const ReportHistory& history) { return history.add(readReport(file).orThrow()).orThrow(); },
           tr("Imported %1").arg(path));
}

void BenchmarksPage::exportTo(const QString& path) {
    if (!path.isEmpty() && selected())
        change([file = path.toStdString(), stored = *selected()](
                   const ReportHistory&) { return writeReport(file, stored.report).orThrow(), stored.id; },
               tr("Exported to %1").arg(path));
}

void BenchmarksPage::change(std::function<std::string(const ReportHistory&)> work, const QString& outcome) {
    const auto changeAndList = [work = std::move(work), history = ReportHistory(m_session.paths())](Client&,
                                                                                                    const Submitter&) {
        std::string id = work(history);
        return std::pair(std::move(id), history.list());
    };
    m_session.perform(Lane::Chores, this, changeAndList,
                      [this, outcome](Result<std::pair<std::string, ReportHistory::Listing>> changed) {
                          if (!changed)
                              return m_status->display(asSentence(toQt(changed.error().message)), "bad");
                          if (!outcome.isEmpty())
                              m_status->display(outcome);
                          showHistory(std::move(changed->second), changed->first);
                      });
}

void BenchmarksPage::showHistory(ReportHistory::Listing listing, const std::string& selection) {
    m_table->setRowCount(0);
    m_reports = std::move(listing.reports);
    m_table->setRowCount(static_cast<int>(m_reports.size()));
    int chosen = 0;
    for (int row = 0; const auto& [id, report] : m_reports) {
        for (int column = 0; const QString& text : {reportTime(report), toQt(printable(report.title)) + marksOf(report),
                                                    toQt(report.headline())}) {
            auto* cell = new QTableWidgetItem(text);
            cell->setToolTip(plainTooltip(text));
            m_table->setItem(row, column++, cell);
        }
        chosen = id == selection ? row : chosen;
        ++row;
    }
    m_table->selectRow(chosen);
    if (!listing.problems.empty())
        m_status->display(asSentence(toQt(listing.problems.front())), "warning");
}

} // namespace pitwall
