#include "ui/jobs/job_chart.h"

#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"
#include "ui/session/status_colors.h"
#include "ui/session/timeline_feed.h"

#include <QComboBox>

namespace pitwall {
namespace {

constexpr std::size_t mostLegendEntries = 4;
constexpr int steps = 300;

struct Choice {
    const char* title;
    Metric metric;
    bool ofCards;
};
constexpr std::array choices{Choice{"Utilisation", Metric::Utilization, true},
                             Choice{"Device memory", Metric::Memory, true}, Choice{"Power", Metric::Power, true},
                             Choice{"CPU", Metric::Cpu, false}, Choice{"Memory", Metric::Memory, false}};

bool hasDeviceReadings(const Job& job) {
    return job.resources.gpus > 0 || job.resources.tpus > 0;
}

} // namespace

std::pair<TimePoint, TimePoint> JobChart::rangeOf(const Job& job) {
    const TimePoint end = job.progress.finishedAt.value_or(wallClock());
    const TimePoint begin = std::clamp(job.progress.startedAt.value_or(end), end - historySpan, end);
    return {begin,
            begin + std::max<Duration>(std::chrono::ceil<std::chrono::minutes>(end - begin), std::chrono::minutes(1))};
}

JobChart::JobChart(Session& session)
    : m_session(session), m_feed(new TimelineFeed(session, this)), m_choice(new QComboBox),
      m_length(label({}, "muted")), m_legend(new QLabel), m_chart(new TimeChart) {
    m_choice->setObjectName("jobMetric");
    m_choice->setAccessibleName(tr("What the chart shows"));
    m_choice->setProperty("plain", true);
    m_choice->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    for (QWidget* small : std::initializer_list<QWidget*>{m_choice, m_length, m_legend})
        small->setFont(textFont(0.9));
    setLayout(column({row({m_choice, m_length, Stretch{}, m_legend}), {m_chart, 1}}, 2));
    setMaximumHeight(fontMetrics().height() * 10);
    hide();

    connect(m_choice, &QComboBox::activated, this, &JobChart::fetch);
    connect(m_feed, &TimelineFeed::arrived, this, &JobChart::draw);
    connect(&session, &Session::ticked, this, [this] {
        if (isVisible() && m_job && isActive(m_job->state))
            fetch();
    });
}

void JobChart::setJob(const Job& job) {
    const auto before = std::exchange(m_job, job);
    if (before && before->id == job.id && before->state == job.state &&
        before->progress.usage.has_value() == job.progress.usage.has_value() &&
        before->progress.startedAt == job.progress.startedAt)
        return;
    if (!before || hasDeviceReadings(*before) != hasDeviceReadings(job)) {
        m_choice->clear();
        for (int index = 0; const Choice& choice : choices) {
            if (!choice.ofCards || hasDeviceReadings(job))
                m_choice->addItem(tr(choice.title), index);
            ++index;
        }
    }
    // A job of a second or two has no line to show.
    const auto isRead = [this](const std::string& id) {
        const Device* device = findDevice(m_session.devices(), id);
        return device && device->isMetered();
    };
    const bool measured = !job.idOnTarget || (job.progress.usage && job.progress.usage->busyDevices) ||
                          std::ranges::any_of(job.progress.devices, isRead);
    setVisible(measured && (isActive(job.state) ||
                            (job.progress.usage && job.progress.usage->observed >= std::chrono::seconds(2))));
    if (!before || before->id != job.id)
        m_chart->plot({}, chosenMetric(), {});
    if (!isHidden())
        fetch();
}

Metric JobChart::chosenMetric() const {
    return choices.at(m_choice->currentData().toUInt()).metric;
}

std::vector<TimeChart::Line> JobChart::lines() const {
    const QList<QColor>& palette = colors().jobs;
    const QColor own = colorOf(*m_job);
    if (!choices.at(m_choice->currentData().toUInt()).ofCards)
        return {{subjectOf(m_job->id), own}};
    // Past a few, the lines share the job's colour and one legend entry.
    const auto& devices = m_job->progress.devices;
    std::vector<TimeChart::Line> all;
    all.reserve(devices.size());
    for (const std::string& device : devices)
        all.push_back({device, devices.size() > mostLegendEntries
                                   ? own
                                   : palette[(palette.indexOf(own) + std::ssize(all)) % palette.size()]});
    return all;
}

void JobChart::fetch() {
    const auto [from, to] = rangeOf(*m_job);
    // What its cards did after it had finished is not the job's.
    HistoryRequest request{from, std::max(m_job->progress.finishedAt.value_or(to), from + Duration(1)), steps};
    for (const TimeChart::Line& line : lines())
        request.series.push_back({line.subject, chosenMetric()});
    m_feed->request(std::move(request));
}

void JobChart::draw() {
    const auto [from, to] = rangeOf(*m_job);
    const auto shown = lines();
    const auto& devices = m_job->progress.devices;
    QStringList legend;
    std::optional<double> ceiling;
    for (const TimeChart::Line& line : shown) {
        const Device* device = findDevice(m_session.devices(), line.subject);
        if (!device)
            continue;
        const std::string numbers = deviceNumbers(
            devices.size() > mostLegendEntries ? devices : std::vector{line.subject}, m_session.devices());
        legend.append(QString("<span style='color: %1'>%2</span>")
                          .arg(line.color.name(), toQt((device->isGpu() ? "GPU " : "") + numbers).toHtmlEscaped()));
        if (chosenMetric() == Metric::Memory)
            ceiling = device->readings.memoryTotalBytes;
    }
    legend.removeDuplicates();
    m_legend->setText(legend.join("&nbsp; "));
    m_length->setText(toQt(formatDuration(to - from)));
    m_chart->setRange(from, to);
    m_chart->plot(m_feed->timeline(), chosenMetric(), shown, ceiling);
}

} // namespace pitwall
