#include "ui/health/health_page.h"

#include "core/client/history_report.h"
#include "ui/health/chart_panel.h"
#include "ui/health/event_list.h"
#include "ui/health/lanes.h"
#include "ui/health/time_axis.h"
#include "ui/kit/controls.h"
#include "ui/session/session.h"
#include "ui/session/timeline_feed.h"
#include "ui/settings/preferences.h"
#include <QAbstractButton>
#include <QBuffer>
#include <QButtonGroup>
#include <QFileDialog>
#include <QScrollArea>
#include <QScrollBar>
#include <fmt/format.h>

namespace pitwall {
namespace {

using namespace std::chrono_literals;

constexpr std::array<std::pair<const char*, std::chrono::seconds>, 6> ranges{
    {{"15 min", 15min}, {"1 h", 1h}, {"6 h", 6h}, {"24 h", 24h}, {"7 d", 7 * 24h}, {"30 d", 30 * 24h}}};
constexpr Duration slowestRefresh = 10s;
constexpr int restPerFetch = 200;

QStringList describe(const Span& span) {
    const std::string length = formatDuration(span.to - span.from);
    if (span.kind == SpanKind::Health)
        return {asSentence(toQt(fmt::format("{} for {}{}", nameOf(span.health.value_or(Health::Unknown)), length,
                                            span.label.empty() ? "" : ": it " + span.label)))};
    if (!span.job)
        return {toQt(span.label), HealthPage::tr("Not a Pitwall job · %1").arg(toQt(length))};
    const std::string job = fmt::format("{} ({})", toString(*span.job), abbreviated(span.label, 60));
    return {toQt(span.count > 1 ? fmt::format("{} jobs, ending with {}", span.count, job) : "Job " + job),
            toQt(length + (!span.failed     ? ""
                           : span.count > 1 ? " · with failures"
                                            : " · failed"))};
}

} // namespace

HealthPage::HealthPage(Session& session)
    : m_session(session), m_axis(new TimeAxis(*this)), m_feed(new TimelineFeed(session, this)),
      m_lanes(new Lanes(session, *m_axis, m_feed->timeline())), m_scroller(scrolling(m_lanes)),
      m_charts(new ChartPanel(session, *m_axis, m_feed->timeline())), m_events(new EventListView(session)),
      m_ranges(new QButtonGroup(this)), m_now(button(tr("Back to now"), "now")), m_controls(buildControls()),
      m_crosshair(new QWidget(this)), m_tip(label()) {
    auto* timeline = new QFrame;
    timeline->setProperty("panel", true);
    timeline->setLayout(column({new TimeRuler(*m_axis), m_scroller}, 0, {0, 8, 0, 6}));
    timeline->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
    for (QWidget* part : std::initializer_list<QWidget*>{m_charts, m_events})
        part->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);
    setLayout(column({timeline, {m_charts, 4}, {m_events, 3}}, 11));
    setFocusProxy(m_lanes);

    m_crosshair->setObjectName("crosshair");
    m_tip->setObjectName("tip");
    m_tip->setParent(this);
    for (QWidget* overlay : std::initializer_list<QWidget*>{m_crosshair, m_tip}) {
        overlay->setAttribute(Qt::WA_TransparentForMouseEvents);
        overlay->hide();
    }
    m_axis->attach(m_lanes);
    connectParts();
}

QWidget* HealthPage::buildControls() {
    QBoxLayout* buttons = row({m_now}, 6);
    m_ranges->setExclusive(false);
    for (const auto& [text, length] : ranges) {
        QPushButton* range = button(text, text);
        range->setCheckable(true);
        m_ranges->addButton(range, static_cast<int>(length.count()));
        buttons->addWidget(range);
    }
    return widgetWith(buttons);
}

void HealthPage::connectParts() {
    const auto askPath = [this](const QString& title, const QString& name, const QString& filter) {
        return QFileDialog::getSaveFileName(this, title, name, filter);
    };
    connect(m_ranges, &QButtonGroup::idClicked, this,
            [this](int seconds) { m_axis->showLast(std::chrono::seconds(seconds)); });
    connect(m_now, &QPushButton::clicked, this, [this] { m_axis->showLast(m_axis->length()); });
    connect(m_axis, &TimeAxis::moved, this, &HealthPage::fetch);
    connect(m_scroller->verticalScrollBar(), &QScrollBar::valueChanged, this, &HealthPage::fetch);
    connect(m_axis, &TimeAxis::pointed, this, &HealthPage::point);
    connect(m_axis, &TimeAxis::clicked, this, &HealthPage::click);
    connect(&m_session, &Session::ticked, this, &HealthPage::tick);
    connect(&m_session, &Session::eventsChanged, this, &HealthPage::fetch);
    connect(&m_session, &Session::machineChanged, this, [this] {
        if (m_session.outage())
            m_lanes->refresh();
    });
    connect(m_feed, &TimelineFeed::arrived, this, [this] {
        m_lanes->refresh();
        m_charts->replot();
        arrange();
        m_fetchCost = steadyClock() - m_fetchedAt;
    });
    connect(m_lanes, &Lanes::chosenChanged, this, [this] {
        m_scroller->ensureVisible(0, m_lanes->laneOf(m_lanes->chosen()).center().y(), 0, 20);
        fetch();
    });
    connect(m_lanes, &Lanes::opened, this, &HealthPage::deviceRequested);
    connect(m_charts, &ChartPanel::wantsOtherSeries, this, &HealthPage::fetch);
    connect(m_charts, &ChartPanel::allChosen, this, [this] { m_lanes->choose({}); });
    connect(m_charts, &ChartPanel::detailsRequested, this, [this] {
        emit deviceRequested(m_lanes->chosen().empty() ? m_session.devices().front().id : m_lanes->chosen());
    });
    connect(m_charts, &ChartPanel::jsonRequested, this,
            [=, this] { exportRange(askPath(tr("Export the range"), "pitwall-history.json", tr("JSON (*.json)"))); });
    connect(m_charts, &ChartPanel::pictureRequested, this,
            [=, this] { savePicture(askPath(tr("Save a picture"), "pitwall-chart.png", tr("PNG (*.png)"))); });
    connect(m_events, &EventListView::jobRequested, this, &HealthPage::jobRequested);
    connect(m_events, &EventListView::queued, this, &HealthPage::queued);
    connect(m_events, &EventListView::eventChosen, this, [this](const Event& event) {
        m_lanes->choose(laneSubject(event, m_session));
        m_axis->reveal(event.time);
    });
}

void HealthPage::showEvent(QShowEvent*) {
    m_lanes->refresh();
    arrange();
    fetch();
}

void HealthPage::resizeEvent(QResizeEvent*) {
    arrange();
    fetch();
}

void HealthPage::arrange() {
    const int lanes = m_lanes->fitInto(height() * 39 / 100);
    m_scroller->setFixedHeight(lanes);
    m_charts->showBothCharts(height() - lanes > fontMetrics().height() * 28);
}

void HealthPage::tick() {
    // Nothing would move until a pixel's worth of time has passed. With many devices the cost sets the pace.
    const Duration wanted = std::max(m_axis->length() / m_axis->pixels(), restPerFetch * m_fetchCost);
    const Duration pause = m_axis->isLive() ? std::min(wanted, slowestRefresh) : slowestRefresh;
    if (steadyClock() - m_fetchedAt + 500ms >= pause || m_feed->timeline().spans.empty())
        fetch();
}

void HealthPage::fetch() {
    if (!isVisible())
        return;
    m_fetchedAt = steadyClock();
    m_axis->advance();
    m_charts->setSubject(m_lanes->chosen());
    m_feed->request({m_axis->from(), m_axis->to(), m_axis->pixels(), m_charts->wantedSeries(), true,
                     m_lanes->subjectsNear(m_scroller->verticalScrollBar()->value(), height())});
    redraw();
}

void HealthPage::redraw() {
    for (QAbstractButton* range : m_ranges->buttons())
        range->setChecked(std::chrono::seconds(m_ranges->id(range)) == m_axis->length());
    m_now->setHidden(m_axis->isLive());
    m_charts->followAxis();
    update();
}

void HealthPage::point(QWidget* widget, QPoint position) {
    const TimePoint time = widget ? m_axis->timeAt(position.x(), *widget) : TimePoint();
    const bool inside = widget && time >= m_axis->from() && time <= m_axis->to();
    m_crosshair->setVisible(inside);
    m_tip->setVisible(inside);
    if (!inside)
        return;

    QStringList lines{toQt(formatLocalTime(time))};
    if (widget == m_lanes) {
        const Lanes::Hit hit = m_lanes->hitAt(position);
        if (hit.event)
            lines = {toQt(formatLocalTime(hit.event->time)), toQt(hit.event->message)};
        else
            lines += hit.span ? describe(*hit.span) : QStringList(tr("Not observed"));
        m_lanes->setCursor(hit.event || (hit.span && hit.span->job) ? Qt::PointingHandCursor : Qt::ArrowCursor);
        if (hit.subject == m_lanes->chosen())
            lines += m_charts->readingsAt(time);
    } else {
        lines += m_charts->readingsAt(time);
    }

    const QPoint at = widget->mapTo(this, position);
    const int top = m_scroller->mapTo(this, QPoint()).y();
    m_crosshair->setGeometry(at.x(), top, 1, m_charts->geometry().bottom() - fontMetrics().height() - 8 - top);
    m_tip->setText(lines.join('\n'));
    m_tip->adjustSize();
    const int right = at.x() + 12;
    m_tip->move(right + m_tip->width() < width() ? right : std::max(0, at.x() - 12 - m_tip->width()),
                std::min(at.y() + 14, height() - m_tip->height()));
    m_crosshair->raise();
    m_tip->raise();
}

void HealthPage::click(QWidget* widget, QPoint position) {
    if (widget != m_lanes)
        return;
    const Lanes::Hit hit = m_lanes->hitAt(position);
    point(nullptr, {});
    if (hit.event)
        m_events->reveal(hit.event->id.value());
    else if (hit.span && hit.span->job)
        return emit jobRequested(numberOf(*hit.span->job));
    m_lanes->choose(hit.subject);
}

void HealthPage::write(const QString& path, std::function<std::string(Client&)> content) {
    if (path.isEmpty())
        return;
    m_session.perform(
        Lane::Chores, this,
        [file = path.toStdString(), content = std::move(content)](Client& client, const Submitter&) {
            return writeAtomically(file, content(client)).orThrow();
        },
        [this, path](const Status& written) {
            emit message(written ? tr("Saved %1").arg(path) : asSentence(toQt(written.error().message)));
        });
}

void HealthPage::exportRange(const QString& path) {
    write(path, [from = m_axis->from(), to = m_axis->to()](Client& client) {
        return displayJson(historyReport(client, from, to).orThrow()) + '\n';
    });
}

void HealthPage::savePicture(const QString& path) {
    write(path, [picture = m_charts->picture()](Client&) {
        QBuffer png;
        picture.save(&png, "PNG");
        return png.data().toStdString();
    });
}

void HealthPage::restore(const Preferences& preferences) {
    const int seconds = preferences.state("health_range").toInt();
    m_axis->showLast(m_ranges->button(seconds) ? std::chrono::seconds(seconds) : m_axis->length());
}

void HealthPage::save(Preferences& preferences) const {
    preferences.setState("health_range", QByteArray::number(static_cast<qint64>(m_axis->length() / 1s)));
}

} // namespace pitwall
