#include "ui/jobs/logs_dialog.h"

#include "ui/jobs/job_log.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"

#include <QHeaderView>
#include <QLineEdit>
#include <QSplitter>
#include <QTableWidget>

namespace pitwall {
namespace {

constexpr std::size_t mostLogsListed = 1000;
constexpr std::size_t mostSideBySide = 4;

} // namespace

void showLogs(Session& session, std::vector<JobId> jobs, QWidget* parent) {
    const std::size_t asked = jobs.size();
    jobs.resize(std::min(asked, mostLogsListed));
    session.withJobs(parent, jobs, [=, &session] { (new LogsDialog(session, jobs, asked, parent))->open(); });
}

LogsDialog::LogsDialog(Session& session, std::vector<JobId> jobs, std::size_t asked, QWidget* parent)
    : QDialog(parent), m_session(session), m_jobs(std::move(jobs)),
      m_query(lineEdit("searchAll", tr("Find in all of these logs"))), m_list(plainTable({tr("Job"), tr("Lines")})),
      m_panes(new QSplitter) {
    QLabel* hint =
        wrappedLabel((asked > m_jobs.size() ? tr("The first %1 of %2. ").arg(m_jobs.size()).arg(asked) : QString()) +
                         tr("Ctrl+click sets up to %1 side by side.").arg(mostSideBySide),
                     "muted");
    QWidget* chooser = widgetWith(column({m_query, {m_list, 1}, hint}));
    QPushButton* close = compact(button(tr("Close"), "close"));
    connect(close, &QPushButton::clicked, this, &QDialog::accept);
    setLayout(column({{row({chooser, {m_panes, 1}}, 14), 1}, row({Stretch{}, close})}, 8, {16, 14, 16, 10}));
    setWindowTitle(tr("Logs"));
    setAttribute(Qt::WA_DeleteOnClose);
    resize(parent->window()->size());
    hint->setFont(textFont(0.88));
    chooser->setFixedWidth(fontMetrics().height() * 16);
    chooser->setVisible(m_jobs.size() > 1);
    m_query->setAccessibleName(m_query->placeholderText());
    m_panes->setHandleWidth(14);
    m_list->setObjectName("logList");
    m_list->setAccessibleName(tr("Whose logs to show"));
    m_list->setSelectionMode(QTableWidget::ExtendedSelection);
    m_list->horizontalHeader()->setSectionResizeMode(1, QHeaderView::ResizeToContents);
    m_list->setRowCount(static_cast<int>(m_jobs.size()));
    for (int row = 0; const JobId id : m_jobs) {
        const Job* job = session.job(id);
        m_paths.push_back(job ? job->logPath : "");
        m_list->setItem(row, 0, new QTableWidgetItem(toQt(toString(id) + "  " + (job ? job->shownName() : ""))));
        m_list->setItem(row++, 1, new QTableWidgetItem);
    }

    connect(m_list, &QTableWidget::itemSelectionChanged, this, &LogsDialog::showChosen);
    connect(m_query, &QLineEdit::textChanged, this, &LogsDialog::search);
    connect(&session, &Session::machineChanged, this, &LogsDialog::refresh);
    m_list->setRangeSelected({0, 0, m_jobs.size() == 2 ? 1 : 0, 1}, true);
}

LogsDialog::~LogsDialog() {
    ++m_searchNumber;
}

void LogsDialog::showChosen() {
    std::set<JobId> chosen;
    for (const QModelIndex& index : m_list->selectionModel()->selectedRows()) {
        if (chosen.size() < mostSideBySide)
            chosen.insert(m_jobs.at(static_cast<std::size_t>(index.row())));
    }
    m_session.withJobs(this, {chosen.begin(), chosen.end()}, [this, chosen] { showOnly(chosen); });
}

void LogsDialog::showOnly(const std::set<JobId>& chosen) {
    for (auto view = m_views.begin(); view != m_views.end();) {
        if (chosen.contains(view->first)) {
            ++view;
        } else {
            delete view->second->parentWidget();
            view = m_views.erase(view);
        }
    }
    for (int place = 0; const JobId id : chosen) {
        if (const Job* job = m_session.job(id); job && !m_views.contains(id)) {
            LogView* view = m_views[id] = newJobLog(m_session, [id] { return id; });
            auto* title = new ElidedLabel;
            title->setFont(textFont(1.1, QFont::DemiBold));
            title->setFullText(toQt(job->shownName()));
            m_panes->insertWidget(place, widgetWith(column({row({{title, 1}, view->controls()}), {view, 1}})));
            showJobLog(*view, m_session, *job);
            view->searchFor(m_query->text());
        }
        ++place;
    }
    m_panes->setSizes(QList<int>(m_panes->count(), width()));
}

void LogsDialog::refresh() {
    for (const auto& [id, view] : m_views) {
        if (const Job* job = m_session.job(id))
            showJobLog(*view, m_session, *job);
    }
}

void LogsDialog::search() {
    const int number = ++m_searchNumber;
    for (const auto& [id, view] : m_views)
        view->searchFor(m_query->text());
    for (int row = 0; const std::string& path : m_paths) {
        QTableWidgetItem* cell = m_list->item(row++, 1);
        cell->setText({});
        if (m_query->text().isEmpty())
            continue;
        const auto count = [this, number, path, text = m_query->text().toStdString()] {
            return LogReader(path).countLines(text, [&](std::int64_t) { return number == m_searchNumber; });
        };
        m_searcher.run(this, count, [this, number, cell](const Result<std::int64_t>& lines) {
            if (number == m_searchNumber)
                cell->setText(!lines ? "?" : *lines > 0 ? QString::number(*lines) : "–");
        });
    }
}

} // namespace pitwall
