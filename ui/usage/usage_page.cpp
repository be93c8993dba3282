#include "ui/usage/usage_page.h"

#include "core/display/usage_text.h"
#include "ui/kit/controls.h"
#include "ui/kit/panels.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"
#include "ui/usage/usage_bars.h"

#include <QComboBox>
#include <QDate>
#include <QFileDialog>
#include <QHeaderView>
#include <QLineEdit>
#include <QTableWidget>

namespace pitwall {
namespace {

constexpr int mostUsageRows = 200;
constexpr Duration usageRefreshInterval = std::chrono::minutes(1);

struct NamedRange {
    QString title;
    QString since;
    QString until;
};

QList<NamedRange> namedRanges() {
    const QDate today = QDate::currentDate();
    const QDate first = today.addDays(1 - today.day());
    const auto text = [](QDate day) { return day.toString(Qt::ISODate); };
    return {{UsagePage::tr("Last 7 days"), "7d"},
            {UsagePage::tr("Today"), text(today)},
            {UsagePage::tr("Last 30 days"), "30d"},
            {UsagePage::tr("This month"), text(first)},
            {UsagePage::tr("Last month"), text(first.addMonths(-1)), text(first)},
            {UsagePage::tr("Last 365 days"), "365d"}};
}

} // namespace

UsagePage::UsagePage(Session& session)
    : m_session(session), m_range(choiceOf("usageRange", tr("Range"), {})),
      m_since(lineEdit("usageSince", tr("7d, or a date"))), m_until(lineEdit("usageUntil", tr("now"))),
      m_grouping(choiceOf("usageBy", tr("Rows"), groupingTitles())),
      m_target(choiceOf("usageTarget", tr("Target"), {tr("All targets")})),
      m_tiles{new StatTile(tr("GPU-hours"), "usageHours"), new StatTile(tr("Idle GPU-hours"), "usageIdle"),
              new StatTile(tr("Energy"), "usageEnergy"), new StatTile(tr("Observed"), "usageObserved")},
      m_bars(new UsageBars),
      m_table(plainTable({{}, tr("Jobs"), tr("GPU-hours"), tr("Idle"), tr("kWh"), tr("Observed")})),
      m_notes(wrappedLabel({}, "muted")) {
    for (const NamedRange& range : namedRanges())
        m_range->addItem(range.title);
    m_range->setPlaceholderText(tr("Other range"));
    for (const auto& [field, name] : {std::pair(m_since, tr("From")), std::pair(m_until, tr("Until"))}) {
        field->setAccessibleName(name);
        field->setMaximumWidth(fontMetrics().horizontalAdvance("2026-12-31 00:00") + 24);
        connect(field, &QLineEdit::textEdited, this, [this] { m_range->setCurrentIndex(-1); });
        connect(field, &QLineEdit::editingFinished, this, &UsagePage::fetch);
    }
    m_table->setAccessibleName(tr("Usage"));
    m_table->horizontalHeader()->setStretchLastSection(false);
    m_table->horizontalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
    m_table->horizontalHeader()->setSectionResizeMode(0, QHeaderView::Stretch);
    m_notes->setObjectName("usageNotes");
    m_notes->setFont(textFont(0.88));

    QBoxLayout* controls = row({m_range, label(tr("from"), "muted"), m_since, label(tr("until"), "muted"), m_until,
                                m_grouping, m_target, Stretch{}});
    for (const QString& format : {QString("CSV"), QString("JSON")}) {
        QPushButton* save = button(format + "…", qPrintable("usage" + format));
        save->setAccessibleName(tr("Export as %1").arg(format));
        controls->addWidget(save);
        connect(save, &QPushButton::clicked, this, [this, format] {
            exportTo(QFileDialog::getSaveFileName(this, tr("Export the usage"), "pitwall-usage." + format.toLower(),
                                                  QString("%1 (*.%2)").arg(format, format.toLower())));
        });
    }
    setLayout(
        column({controls,
                row({{m_tiles[0], 1}, {m_tiles[1], 1}, {m_tiles[2], 1}, {m_tiles[3], 1}}, 11),
                {row({{panel(tr("GPU-hours"), {}, m_bars), 1}, {panel(tr("In figures"), {}, m_table, 4), 1}}, 11), 1},
                m_notes},
               11));
    setFocusProxy(m_range);
    m_since->setText(namedRanges().front().since);
    m_range->setCurrentIndex(0);

    connect(m_range, &QComboBox::currentIndexChanged, this, &UsagePage::chooseRange);
    for (QComboBox* choice : {m_grouping, m_target})
        connect(choice, &QComboBox::currentIndexChanged, this, &UsagePage::fetch);
    m_refresh.setSingleShot(true);
    connect(&m_refresh, &QTimer::timeout, this, &UsagePage::fetch);
}

void UsagePage::showEvent(QShowEvent*) {
    offerTargets();
    fetch();
}

void UsagePage::chooseRange(int index) {
    if (index < 0)
        return;
    m_since->setText(namedRanges().at(index).since);
    m_until->setText(namedRanges().at(index).until);
    fetch();
}

void UsagePage::offerTargets() {
    const QSignalBlocker quiet(m_target);
    const QVariant chosen = m_target->currentData();
    while (m_target->count() > 1)
        m_target->removeItem(1);
    m_target->addItem(tr("This machine"), toQt(localTarget));
    for (const TargetStatus& status : m_session.machine() ? m_session.machine()->targets : std::vector<TargetStatus>())
        m_target->addItem(toQt(status.target.name), toQt(status.target.name));
    m_target->setCurrentIndex(std::max(0, m_target->findData(chosen)));
}

Result<UsageQuery> UsagePage::query() const {
    const TimePoint now = wallClock();
    const auto timeIn = [now](QLineEdit* field, const char* usual) {
        auto time = parsePastTime(field->text().trimmed().isEmpty() ? usual : field->text().toStdString(), now);
        setStyleProperty(field, "invalid", !time);
        return time;
    };
    const auto from = timeIn(m_since, "7d");
    const auto to = timeIn(m_until, "0s");
    if (!from || !to)
        return (from ? to : from).error();
    return UsageQuery{*from, *to, static_cast<UsageBy>(m_grouping->currentIndex()),
                      m_target->currentIndex() > 0 ? std::optional(m_target->currentData().toString().toStdString())
                                                   : std::nullopt};
}

void UsagePage::fetch() {
    if (!isVisible())
        return;
    const int number = ++m_lastAsked;
    const auto asked = query();
    if (!asked)
        return display({}, asked.error());
    if (!m_refresh.isActive() && m_rows.empty())
        m_bars->setMessage(tr("Adding up…"));
    m_session.peek(
        this, UsageRequest{*asked, usageRefreshInterval},
        [this, number, asked](Result<UsageReport> report) {
            if (number != m_lastAsked)
                return;
            m_refresh.start(report ? usageRefreshInterval : usageRefreshInterval / 12);
            display(*asked, std::move(report));
        },
        Lane::Reports);
}

void UsagePage::display(const UsageQuery& query, Result<UsageReport> report) {
    report ? m_bars->setReport(*report, query.by) : m_bars->setMessage(asSentence(toQt(report.error().message)));
    m_rows = report ? std::move(report->rows) : std::vector<UsageRow>();
    const UsageRow total = totalOf(m_rows);
    const auto cells = usageCells(total);
    const auto figure = [&](std::size_t cell, const char* unit = "") {
        return m_rows.empty() ? QString("–") : toQt(cells[cell] + unit);
    };
    const double observed = total.gpuHours * total.observedShare;
    m_tiles[0]->display(figure(2),
                        toQt(counted(total.jobs, "job") + (total.simulated ? ", on simulated devices" : "")));
    m_tiles[1]->display(
        figure(3),
        observed > 0 ? tr("%1 % of the observed time").arg(100 * total.idleGpuHours.value_or(0) / observed, 0, 'f', 0)
                     : QString(),
        total.idleGpuHours > 0 ? "warning" : "");
    m_tiles[2]->display(figure(4, total.energyKwh ? " kWh" : ""), tr("of the GPUs, while observed"));
    m_tiles[3]->display(figure(5), tr("of the hours have a reading"));

    const int shown = static_cast<int>(std::min<std::size_t>(m_rows.size(), mostUsageRows));
    m_table->horizontalHeaderItem(0)->setText(
        QStringList{tr("User"), tr("Account"), tr("Target"), tr("Job name")}.at(static_cast<int>(query.by)));
    m_table->setRowCount(shown);
    for (int row = 0; row < shown; ++row) {
        for (int place = 0; const std::string& text : usageCells(m_rows[static_cast<std::size_t>(row)])) {
            auto* item = new QTableWidgetItem(toQt(printable(text)));
            item->setTextAlignment(Qt::AlignVCenter | (place == 0 ? Qt::AlignLeft : Qt::AlignRight));
            m_table->setItem(row, place++, item);
        }
    }
    auto notes = report ? report->notes : std::vector<std::string>();
    if (m_rows.size() > mostUsageRows)
        notes.push_back(
            fmt::format("These are the largest {} of {} rows. An export has them all.", mostUsageRows, m_rows.size()));
    m_notes->setText(toQt(join(notes, "\n")));
    m_notes->setVisible(!notes.empty());
}

void UsagePage::exportTo(const QString& path) {
    if (path.isEmpty())
        return;
    const auto write = [file = path.toStdString(), isCsv = path.endsWith(".csv", Qt::CaseInsensitive),
                        rows = m_rows](Client&, const Submitter&) {
        return writeAtomically(file, isCsv ? usageCsv(rows) : displayJson(rows) + '\n').orThrow();
    };
    m_session.perform(Lane::Chores, this, write, [this, path](const Status& written) {
        emit message(written ? tr("Saved %1").arg(path) : asSentence(toQt(written.error().message)));
    });
}

} // namespace pitwall
