#include "ui/command_palette.h"

#include "core/base/json.h"
#include "core/client/job_tables.h"
#include "ui/jobs/table_rows.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"

#include <QAction>
#include <QHeaderView>
#include <QLineEdit>
#include <QShortcut>
#include <QTableWidget>

namespace pitwall {
namespace {

constexpr int mostJobsOffered = 30;

} // namespace

CommandPalette::CommandPalette(Session& session, std::vector<Entry> actions, std::function<void(JobId)> showJob,
                               QWidget* parent)
    : QDialog(parent), m_session(session), m_actions(std::move(actions)), m_showJob(std::move(showJob)),
      m_query(lineEdit("paletteQuery", tr("An action, a target, or a job's name, parameter or date"))),
      m_list(plainTable({{}, {}})) {
    setLayout(column({m_query, {m_list, 1}}, 8, {12, 12, 12, 12}));
    setWindowTitle(tr("Go to"));
    setAttribute(Qt::WA_DeleteOnClose);
    resize(fontMetrics().height() * 38, fontMetrics().height() * 26);
    m_query->setAccessibleName(m_query->placeholderText());
    m_list->setObjectName("paletteList");
    m_list->setAccessibleName(tr("Matches"));
    m_list->setFocusPolicy(Qt::NoFocus);
    m_list->horizontalHeader()->hide();
    m_list->horizontalHeader()->setSectionResizeMode(1, QHeaderView::ResizeToContents);

    for (const auto& [key, step] : {std::pair(Qt::Key_Down, 1), {Qt::Key_Up, -1}})
        new QShortcut(key, this, this, [this, step = step] { m_list->selectRow(m_list->currentRow() + step); });
    connect(m_query, &QLineEdit::textChanged, this, &CommandPalette::search);
    connect(m_query, &QLineEdit::returnPressed, this, &CommandPalette::choose);
    connect(m_list, &QTableWidget::cellClicked, this, &CommandPalette::choose);
    search();
}

void CommandPalette::addActionsOf(QWidget& scope, const QString& place, const std::function<void()>& reveal,
                                  std::vector<Entry>& entries) {
    const auto offer = [&](const QString& text, const QString& key, auto* source, auto act) {
        const auto isSame = [&](const Entry& entry) {
            return entry.text == text && (entry.detail == place || scope.isVisible());
        };
        if (text.size() > 1 && std::ranges::none_of(entries, isSame))
            entries.push_back({text, place,
                               [reveal, guard = QPointer(source), act] {
                                   reveal();
                                   if (guard)
                                       std::invoke(act, guard.data());
                               },
                               key});
    };
    for (QWidget* widget : scope.findChildren<QWidget*>()) {
        // Its actions are about a selection, and one that is out of sight must not be acted on.
        if (widget->window() != scope.window() || !widget->isVisible())
            continue;
        for (QAction* action : widget->actions()) {
            if (action->isEnabled())
                offer(action->text(), action->shortcut().toString(), action, &QAction::trigger);
        }
    }
    for (QPushButton* button : scope.findChildren<QPushButton*>()) {
        // Out of sight, only what asks before it acts.
        if (button->window() == scope.window() && button->isVisibleTo(&scope) && button->isEnabled() &&
            !button->menu() && (scope.isVisible() || button->text().endsWith("…")))
            offer(button->text(), {}, button, &QPushButton::click);
    }
}

void CommandPalette::search() {
    const QString text = m_query->text();
    const JobQuery query{.words = filterWords(text.toStdString()), .foldsSweeps = false, .limit = mostJobsOffered};
    m_shown.clear();
    m_list->setRowCount(0);
    for (const Entry& entry : m_actions) {
        // By the starts of its words, or "run" and Enter would rerun the selection.
        const auto isInIt = [&](const FilterWord& word) {
            return (' ' + entry.text + ' ' + entry.detail).contains(' ' + toQt(word.text), Qt::CaseInsensitive);
        };
        if (std::ranges::all_of(query.words, isInIt))
            add(entry);
    }
    if (query.words.empty() || std::exchange(m_isSearching, true))
        return;
    const auto find = [query](Client& client) { return Result(fetchJobs(client, query)); };
    m_session.peekWith(Lane::Rows, this, find, [this, text](const Result<JobList>& found) {
        m_isSearching = false;
        if (text != m_query->text())
            return search();
        for (const Job& job : found.valueOr({}).jobs)
            add({toQt(toString(job.id) + "  " + job.shownName()),
                 toQt(std::string(nameOf(job.state)) + ", " + formatLocalTime(job.submittedAt).substr(0, 16)),
                 std::bind_front(m_showJob, job.id)});
        if (std::exchange(m_choosesFirst, false))
            choose();
    });
}

void CommandPalette::add(Entry entry) {
    const int row = m_list->rowCount();
    auto* detail = new QTableWidgetItem(entry.key.isEmpty() ? entry.detail : entry.key);
    detail->setForeground(colors().muted);
    detail->setTextAlignment(Qt::AlignRight | Qt::AlignVCenter);
    m_list->insertRow(row);
    m_list->setItem(row, 0, new QTableWidgetItem(entry.text));
    m_list->setItem(row, 1, detail);
    m_shown.push_back(std::move(entry));
    if (row == 0 && !m_query->text().trimmed().isEmpty())
        m_list->selectRow(0);
}

void CommandPalette::choose() {
    if (m_list->currentRow() < 0) {
        m_choosesFirst = m_isSearching;
        return;
    }
    // It may open a dialog that blocks, in which this one would be deleted.
    QMetaObject::invokeMethod(parent(), m_shown.at(static_cast<std::size_t>(m_list->currentRow())).act,
                              Qt::QueuedConnection);
    accept();
}

} // namespace pitwall
