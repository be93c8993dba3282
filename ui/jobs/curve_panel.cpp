#include "ui/jobs/curve_panel.h"

#include "core/base/text.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"

#include <QCheckBox>
#include <QComboBox>

namespace pitwall {
namespace {

constexpr int pointsInAll = 40'000;

QComboBox* plainChoice(const char* name, const QString& purpose) {
    auto* choice = new QComboBox;
    choice->setObjectName(name);
    choice->setAccessibleName(purpose);
    choice->setProperty("plain", true);
    choice->setFont(textFont(0.9));
    choice->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    return choice;
}

bool hasTimes(const Curve& curve) {
    return std::ranges::any_of(curve.points.times, [](std::int64_t time) { return time != 0; });
}

/// Lines that were read together share a time. They are spread over the time since those before them.
void spreadEqualTimes(std::vector<CurveChart::Point>& points) {
    constexpr double longestSpread = 30;
    for (std::size_t first = 0, end = 0; first < points.size(); first = end) {
        const double time = points[first].x;
        while (end < points.size() && points[end].x == time)
            ++end;
        const double before = std::max(first == 0 ? 0 : points[first - 1].x, time - longestSpread);
        for (std::size_t index = first; index < end; ++index)
            points[index].x =
                std::lerp(before, time, static_cast<double>(index - first + 1) / static_cast<double>(end - first));
    }
}

/// By time if there is an origin.
std::vector<CurveChart::Point> pointsOf(const Curve& curve, std::optional<TimePoint> origin) {
    const auto& [steps, values, times] = curve.points;
    std::vector<CurveChart::Point> points;
    for (std::size_t index = 0; index < steps.size(); ++index) {
        const double x =
            origin ? toSeconds(TimePoint(Duration(times.at(index))) - *origin) : static_cast<double>(steps[index]);
        const double value = values.at(index).number;
        if (!origin || (x > -1 && (points.empty() || std::max(x, 0.0) >= points.back().x)))
            points.push_back({origin ? std::max(x, 0.0) : x, value,
                              curve.lowest.empty() ? value : curve.lowest.at(index).number,
                              curve.highest.empty() ? value : curve.highest.at(index).number});
    }
    if (origin)
        spreadEqualTimes(points);
    return points;
}

} // namespace

CurvePanel::CurvePanel(Session& session, bool isByTime)
    : m_session(session), m_metric(plainChoice("curveMetric", tr("Metric"))),
      m_axis(plainChoice("curveAxis", tr("Horizontal axis"))), m_logarithmic(new QCheckBox(tr("log"))),
      m_smoothing(plainChoice("curveSmoothing", tr("Smoothing"))),
      m_controls(row({m_metric, Stretch{}, m_axis, m_smoothing, m_logarithmic}, 2)), m_chart(new CurveChart) {
    m_metric->setFont(textFont(1, QFont::DemiBold));
    m_metric->setProperty("strong", true);
    m_metric->setMinimumWidth(fontMetrics().height() * 4);
    m_axis->addItems({tr("by step"), tr("by time")});
    m_axis->setCurrentIndex(isByTime ? 1 : 0);
    m_smoothing->addItem(tr("raw"), 0);
    for (const double weight : {0.6, 0.9, 0.98})
        m_smoothing->addItem(tr("smooth %1").arg(weight), weight);
    m_smoothing->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_smoothing->setMinimumContentsLength(7);
    m_logarithmic->setObjectName("curveLog");
    m_logarithmic->setAccessibleName(tr("Logarithmic scale"));
    m_logarithmic->setFont(textFont(0.9));
    setLayout(column({m_controls, {m_chart, 1}}, 2));

    connect(m_metric, &QComboBox::activated, this, [this] {
        m_isUsersChoice = true;
        m_curves.clear();
        fetch();
    });
    for (QComboBox* choice : {m_axis, m_smoothing})
        connect(choice, &QComboBox::currentIndexChanged, this, &CurvePanel::draw);
    connect(m_logarithmic, &QCheckBox::toggled, this, &CurvePanel::draw);
}

void CurvePanel::addControl(QWidget* control) {
    m_controls->addSpacing(6);
    m_controls->addWidget(control);
}

std::string CurvePanel::chosenMetric() const {
    const auto index = static_cast<std::size_t>(m_metric->currentIndex());
    return index < m_names.size() ? m_names[index] : "";
}

void CurvePanel::offerMetrics(const std::vector<std::string>& names, std::size_t preferred) {
    if (names == m_names)
        return;
    const std::string before = chosenMetric();
    m_names = names;
    m_metric->clear();
    for (const std::string& name : names)
        m_metric->addItem(toQt(abbreviated(name, 40)));
    const auto kept = std::ranges::find(names, before);
    m_metric->setCurrentIndex(
        static_cast<int>(m_isUsersChoice && kept != names.end()
                             ? kept - names.begin()
                             : std::min(static_cast<std::ptrdiff_t>(preferred), std::ssize(names) - 1)));
    if (chosenMetric() != before) {
        m_curves.clear();
        fetch();
    }
}

void CurvePanel::setRuns(std::vector<Run> runs, bool haveChanged) {
    m_runs = std::move(runs);
    if (haveChanged || std::ranges::any_of(m_runs, [this](const Run& run) { return !m_curves.contains(run.job); }))
        fetch();
    else
        draw();
}

void CurvePanel::shareTimeAxis(Duration length) {
    m_sharedLength = toSeconds(length);
}

void CurvePanel::fetch() {
    if (m_runs.empty() || chosenMetric().empty())
        return draw();
    if (std::exchange(m_isFetching, true)) {
        m_fetchesAgain = true;
        return;
    }
    CurvesRequest request{.name = chosenMetric(),
                          .mostPoints = std::clamp(pointsInAll / static_cast<int>(m_runs.size()), 100, 1000)};
    std::ranges::transform(m_runs, std::back_inserter(request.jobs), &Run::job);
    const auto ask = [request](Client& client) -> Result<Curves> {
        const auto read = client.call(ReadMetricsRequest{selectionOf(request.jobs)});
        return read ? client.call(request) : read.error();
    };
    m_session.peekWith(Lane::Metrics, this, ask, [this, name = request.name](Result<Curves> curves) {
        m_isFetching = false;
        m_problem = curves ? QString() : asSentence(toQt(curves.error().message));
        if (curves && name == chosenMetric()) {
            m_curves.clear();
            for (Curve& curve : *curves)
                m_curves[curve.job] = std::move(curve);
        }
        draw();
        if (std::exchange(m_fetchesAgain, false))
            fetch();
    });
}

void CurvePanel::draw() {
    // The lines of a log that was read long after they were written have no times.
    const bool isByTime = m_axis->currentIndex() == 1 &&
                          std::ranges::any_of(m_curves, [](const auto& entry) { return hasTimes(entry.second); });
    std::vector<CurveChart::Line> lines;
    for (const Run& run : m_runs) {
        if (const auto curve = m_curves.find(run.job); curve != m_curves.end())
            lines.emplace_back(run.line).points =
                pointsOf(curve->second, isByTime ? std::optional(run.startedAt.value_or(TimePoint())) : std::nullopt);
    }
    m_axis->setItemText(1,
                        m_axis->currentIndex() == 1 && !isByTime && !m_curves.empty() ? tr("no times") : tr("by time"));
    m_chart->plot(std::move(lines),
                  {isByTime, m_logarithmic->isChecked(), m_smoothing->currentData().toDouble(),
                   isByTime ? m_sharedLength : std::nullopt},
                  !m_problem.isEmpty() ? m_problem
                  : m_names.empty()    ? tr("No metrics yet. They are read from the log and from TensorBoard files.")
                  : m_curves.empty()   ? QString()
                                       : tr("No values to draw."));
}

} // namespace pitwall
