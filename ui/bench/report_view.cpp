#include "ui/bench/report_view.h"

#include "ui/bench/measurement_chart.h"
#include "ui/kit/controls.h"
#include "ui/kit/fact_list.h"
#include "ui/kit/theme.h"

#include <QComboBox>
#include <QDateTime>
#include <QScrollArea>
#include <QSignalBlocker>

namespace pitwall {

QString reportTime(const BenchReport& report) {
    return QDateTime::fromMSecsSinceEpoch(report.startedAt.time_since_epoch().count()).toString("d MMM HH:mm");
}

ReportView::ReportView()
    : m_emptyState(wrappedLabel(tr("Run a benchmark, or import a report.\nEach run is set beside the one before, so "
                                   "that you see whether anything got slower."),
                                "muted")),
      m_title(new ElidedLabel), m_baseline(new QComboBox),
      m_export(compact(button(tr("Export the comparison…"), "exportComparison"))), m_verdict(wrappedLabel()),
      m_warnings(wrappedLabel({}, "warning")), m_legend(wrappedLabel({}, "muted")), m_chart(new MeasurementChart),
      m_facts(new FactList) {
    m_title->setFont(textFont(1.15, QFont::DemiBold));
    m_verdict->setFont(textFont(1.05, QFont::Medium));
    m_verdict->setObjectName("verdict");
    m_warnings->setObjectName("reportWarnings");
    m_baseline->setObjectName("baseline");
    m_baseline->setAccessibleName(tr("Compare with"));
    m_baseline->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_baseline->setMinimumContentsLength(22);
    m_emptyState->setAlignment(Qt::AlignCenter);
    for (QLabel* small : {m_warnings, m_legend})
        small->setFont(textFont(0.9));

    m_content = widgetWith(column(
        {row({{m_title, 1}, label(tr("Compare with"), "muted"), m_baseline}, 8, {0, 0, 8, 0}),
         {scrolling(widgetWith(column(
              {m_verdict, m_warnings, m_chart, row({{m_legend, 1}, m_export}), m_facts, Stretch{}}, 10, {0, 0, 8, 0}))),
          1}},
        10));
    setProperty("panel", true);
    setLayout(column({m_content, m_emptyState}, 0, {16, 12, 8, 10}));
    m_content->hide();
    connect(m_export, &QPushButton::clicked, this, &ReportView::comparisonWanted);
    connect(m_baseline, &QComboBox::currentIndexChanged, this, &ReportView::refresh);
}

void ReportView::display(const std::vector<StoredReport>& history, int position) {
    const bool any = position >= 0 && position < std::ssize(history);
    m_content->setVisible(any);
    m_emptyState->setVisible(!any);
    if (!any)
        return;

    const QSignalBlocker notByTheUser(m_baseline);
    m_report = history[static_cast<std::size_t>(position)].report;
    m_others.clear();
    m_baseline->clear();
    m_baseline->addItem(tr("Nothing"));
    for (int index = 0; const auto& [id, other] : history) {
        if (index++ == position || other.kind != m_report.kind || other.error)
            continue;
        m_others.push_back(other);
        m_baseline->addItem(reportTime(other) + " · " + toQt(abbreviated(other.title, 40) + " · " + other.headline()) +
                            (other.producer == "Ray" ? " (Ray)" : ""));
        if (m_baseline->currentIndex() == 0 && index > position && other.title == m_report.title && !m_report.error)
            m_baseline->setCurrentIndex(m_baseline->count() - 1);
    }
    refresh();
}

std::optional<Comparison> ReportView::comparison() const {
    if (m_baseline->currentIndex() <= 0)
        return std::nullopt;
    const auto made = compareReports(m_others.at(static_cast<std::size_t>(m_baseline->currentIndex() - 1)), m_report);
    return made ? std::optional(*made) : std::nullopt;
}

void ReportView::refresh() {
    QStringList warnings;
    if (m_report.simulated)
        warnings.append(tr("The devices were simulated."));
    for (const std::string& evidence : m_report.disturbances)
        warnings.append(tr("Disturbed. %1").arg(toQt(printable(evidence))));
    for (const std::string& finding : m_report.findings)
        warnings.append(toQt(printable(finding)));

    m_title->setFullText(toQt(printable(m_report.title)));
    m_verdict->setText(toQt(printable(m_report.error.value_or(m_report.ranking().value_or("")))));
    setStyleProperty(m_verdict, "tone", m_report.error ? "bad" : "");
    m_export->hide();
    m_chart->plot(m_report.measurements);
    m_legend->setText(tr("A bar is the median, and a tick is a sample.") +
                      (m_report.kind == BenchKind::Job
                           ? tr(" A run is %1 of work, unless the form gives its Workload.").arg(defaultWorkload)
                           : QString()));
    if (m_baseline->currentIndex() > 0)
        compareWith(m_others.at(static_cast<std::size_t>(m_baseline->currentIndex() - 1)), warnings);

    m_facts->setFacts(m_report.facts());
    m_warnings->setText(warnings.join('\n'));
    m_warnings->setHidden(warnings.isEmpty());
    m_verdict->setHidden(m_verdict->text().isEmpty());
    m_legend->setHidden(m_report.measurements.empty());
}

void ReportView::compareWith(const BenchReport& other, QStringList& warnings) {
    const auto comparison = compareReports(other, m_report);
    m_verdict->setText(asSentence(toQt(comparison ? comparison->verdict : comparison.error().message)));
    setStyleProperty(m_verdict, "tone", !comparison || comparison->regression ? "bad" : "");
    if (!comparison)
        return;
    m_export->show();
    // What is said of this report alone is there already.
    for (const std::string& warning : warningsAboutBaseline(other, m_report))
        warnings.append(toQt(warning));
    m_chart->plot(comparison->differences);
    m_legend->setText(m_legend->text() +
                      tr(" The first of each pair is from %1, and the second is this run.").arg(reportTime(other)));
}

} // namespace pitwall
