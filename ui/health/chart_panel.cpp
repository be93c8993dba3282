#include "ui/health/chart_panel.h"

#include "ui/health/time_axis.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"
#include <QComboBox>
#include <QPainter>
#include <QSignalBlocker>
#include <QSizePolicy>
#include <set>

namespace pitwall {
namespace {

// More lines than this cannot be told apart.
constexpr std::size_t mostLines = 16;
constexpr int inset = 14;

QString rangeText(const Series& series, std::size_t step) {
    const auto text = [&](std::optional<double> value) { return toQt(formatMetric(series.key.metric, value.value())); };
    const bool spread = text(series.minimum[step]) != text(series.maximum[step]);
    return text(series.mean[step]) +
           (spread ? QString(" (%1 to %2)").arg(text(series.minimum[step]), text(series.maximum[step])) : "");
}

} // namespace

ChartPanel::ChartPanel(const Session& session, TimeAxis& axis, const Timeline& timeline)
    : m_session(session), m_axis(axis), m_timeline(timeline), m_title(heading({}, 1)), m_legend(new QLabel),
      m_all(compact(button(tr("All devices"), "allGpus"))),
      m_details(compact(button(tr("Details…"), "deviceDetails"))), m_rows{makeRow("firstMetric"),
                                                                          makeRow("secondMetric")} {
    QPushButton* json = compact(button(tr("Export range…"), "exportRange"));
    QPushButton* picture = compact(button(tr("Save picture…"), "savePicture"));
    json->setToolTip(tr("Every reading, job and event in the visible range, as JSON"));
    m_buttons = widgetWith(row({m_all, m_details, json, picture}, 6));
    m_title->setObjectName("chartTitle");
    m_legend->setFont(textFont(0.88));
    m_legend->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    setProperty("panel", true);
    setLayout(column({row({m_title, {m_legend, 1}, m_buttons}, 14, {inset + 2, 0, inset, 0}),
                      {m_rows[0].whole, 1},
                      {m_rows[1].whole, 1},
                      new TimeRuler(axis)},
                     3, {0, 9, 0, 5}));

    connect(m_all, &QPushButton::clicked, this, &ChartPanel::allChosen);
    connect(m_details, &QPushButton::clicked, this, &ChartPanel::detailsRequested);
    connect(json, &QPushButton::clicked, this, &ChartPanel::jsonRequested);
    connect(picture, &QPushButton::clicked, this, &ChartPanel::pictureRequested);
}

ChartPanel::Row ChartPanel::makeRow(const char* name) {
    Row made{new QComboBox, new TimeChart};
    made.metric->setObjectName(name);
    made.metric->setAccessibleName(tr("What the chart shows"));
    // The plot must begin and end where the lanes do; the frame takes a pixel on each side.
    made.metric->setFixedWidth(TimeAxis::leftMargin() - TimeChart::scaleWidth() - inset - 1);
    made.whole = widgetWith(row({column({made.metric, Stretch{}}, 0, {0, 4, 0, 0}), {made.chart, 1}}, 0,
                                {inset, 0, TimeAxis::rightMargin - 1, 0}));
    m_axis.attach(made.chart);
    connect(made.metric, &QComboBox::currentIndexChanged, this, &ChartPanel::wantsOtherSeries);
    return made;
}

std::vector<const Device*> ChartPanel::devices() const {
    std::vector<const Device*> shown;
    for (const Device& device : m_session.devices()) {
        if (m_subject.empty() ? !device.slice && device.isMetered() : device.id == m_subject)
            shown.push_back(&device);
        if (shown.size() == (m_subject.empty() ? mostLines : 1))
            break;
    }
    return shown;
}

std::vector<TimeChart::Line> ChartPanel::lines() const {
    std::vector<TimeChart::Line> all;
    for (const Device* device : devices())
        all.push_back(
            {device->id, colors().jobs[(m_subject.empty() ? std::ssize(all) : device->index) % colors().jobs.size()]});
    if (all.empty())
        all.push_back({std::string(hostSubject), colors().accent});
    return all;
}

std::vector<Metric> ChartPanel::metrics() const {
    std::vector<Metric> shown;
    for (const Row& each : m_rows) {
        if (!each.whole->isHidden())
            shown.push_back(static_cast<Metric>(each.metric->currentData().toInt()));
    }
    return shown;
}

void ChartPanel::offerMetrics(const std::vector<const Device*>& shown) {
    const bool isAfresh = std::exchange(m_offersHostMetrics, shown.empty()) != shown.empty();
    std::set<Metric> offered;
    if (shown.empty())
        offered.insert(processMetrics.begin(), processMetrics.end());
    for (const Device* device : shown)
        std::ranges::copy(metricsOf(device->readings), std::inserter(offered, offered.end()));
    for (const Row& each : m_rows) {
        const QSignalBlocker quiet(each.metric);
        if (isAfresh)
            each.metric->clear();
        // One that was offered stays, so that a missed reading does not change the chart.
        for (const Metric metric : offered) {
            if (each.metric->findData(static_cast<int>(metric)) < 0)
                each.metric->addItem(toQt(titleOf(metric)), static_cast<int>(metric));
        }
        if (isAfresh)
            each.metric->setCurrentText(
                toQt(titleOf(&each == &m_rows[0] ? (shown.empty() ? Metric::Cpu : Metric::Utilization)
                                                 : (shown.empty() ? Metric::Memory : Metric::Temperature))));
    }
}

void ChartPanel::setSubject(const std::string& subject) {
    m_subject = subject;
    const auto shown = devices();
    offerMetrics(shown);

    QStringList legend;
    for (std::size_t index = 0;
         const TimeChart::Line& line : shown.size() > 1 ? lines() : std::vector<TimeChart::Line>())
        legend.append(QString("<span style='color: %1'>●</span>&nbsp;%2")
                          .arg(line.color.name())
                          .arg(toQt(shown[index++]->number()).toHtmlEscaped()));
    const bool simulated = !shown.empty() && shown.front()->simulated;
    m_legend->setText(legend.join("&nbsp;&nbsp; "));
    m_title->setText((shown.empty()              ? tr("Host")
                      : shown.size() == 1        ? toQt(shown.front()->label())
                      : shown.size() < mostLines ? tr("All devices")
                                                 : tr("The first %1 devices").arg(mostLines)) +
                     (simulated ? tr(" (simulated)") : ""));
    m_all->setVisible(!subject.empty() && !m_session.devices().empty());
    m_details->setVisible(shown.size() == 1);
}

void ChartPanel::showBothCharts(bool both) {
    if (m_rows[1].whole->isHidden() == both) {
        m_rows[1].whole->setVisible(both);
        emit wantsOtherSeries();
    }
}

std::vector<SeriesKey> ChartPanel::wantedSeries() const {
    std::vector<SeriesKey> keys;
    for (const Metric metric : metrics()) {
        for (const TimeChart::Line& line : lines()) {
            // Another host's engine may be too old to know the metric.
            const Device* device = findDevice(m_session.devices(), line.subject);
            if (!device || !device->host || std::ranges::count(metricsOf(device->readings), metric) > 0)
                keys.push_back({line.subject, metric});
        }
    }
    return keys;
}

std::optional<double> ChartPanel::ceilingOf(Metric metric) const {
    std::optional<double> ceiling;
    for (const Device* device : devices()) {
        if (metric == Metric::Memory)
            ceiling = std::max<std::optional<double>>(ceiling, device->readings.memoryTotalBytes);
        else if (metric == Metric::Power)
            ceiling = std::max(ceiling, device->readings.powerLimitWatts);
    }
    if (devices().empty() && metric == Metric::Memory && m_session.machine())
        ceiling = m_session.machine()->host.memoryTotalBytes;
    return ceiling;
}

void ChartPanel::replot() {
    for (std::size_t index = 0; const Metric metric : metrics())
        m_rows[index++].chart->plot(m_timeline, metric, lines(), ceilingOf(metric));
}

void ChartPanel::followAxis() {
    for (const Row& each : m_rows)
        each.chart->setRange(m_axis.from(), m_axis.to());
}

QStringList ChartPanel::readingsAt(TimePoint time) const {
    QStringList all;
    if (time < m_timeline.from)
        return all;
    const auto step = static_cast<std::size_t>((time - m_timeline.from) / m_timeline.step);
    const auto shown = lines();
    for (const TimeChart::Line& line : shown) {
        QStringList values;
        for (const Metric metric : metrics()) {
            const Series* series = m_timeline.find({line.subject, metric});
            const bool known = series && step < series->mean.size() && series->mean[step];
            if (shown.size() == 1)
                all.append(toQt(titleOf(metric)) + ' ' + (known ? rangeText(*series, step) : tr("not observed")));
            else
                values.append(known ? toQt(formatMetric(metric, *series->mean[step])) : "n/a");
        }
        if (!values.isEmpty())
            all.append(toQt(findDevice(m_session.devices(), line.subject)->label()) + "   " + values.join(" · "));
    }
    return all;
}

QImage ChartPanel::picture() {
    QImage image(size() * 2, QImage::Format_RGB32);
    image.setDevicePixelRatio(2);
    image.fill(colors().window);
    QPainter painter(&image);
    render(&painter, {}, {}, DrawChildren);
    painter.fillRect(m_buttons->geometry(), colors().panel);
    painter.setPen(colors().muted);
    painter.setFont(textFont(0.86));
    painter.drawText(QRect(0, m_buttons->y(), m_buttons->geometry().right(), m_buttons->height()),
                     Qt::AlignRight | Qt::AlignVCenter,
                     tr("%1 to %2").arg(toQt(formatLocalTime(m_axis.from())), toQt(formatLocalTime(m_axis.to()))));
    return image;
}

} // namespace pitwall
