#include "ui/health/event_list.h"

#include "core/protocol/submission_messages.h"
#include "core/system/identity.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"
#include "ui/session/status_colors.h"

#include <QAbstractButton>
#include <QDate>
#include <QDateTime>
#include <QPaintEvent>
#include <QPainter>
#include <QPen>
#include <QScrollArea>
#include <QShowEvent>
#include <QTimer>
#include <fmt/format.h>

namespace pitwall {
namespace {

constexpr std::size_t rowsPerPage = 40;
// A row takes some milliseconds to make and lay out.
constexpr std::size_t newRowsAtOnce = 5;
constexpr int pauseBetweenRowsMs = 30;

bool isOpen(const Event& event) {
    return event.ongoing || event.needsAttention();
}

QString timeText(TimePoint time) {
    const QDateTime local = QDateTime::fromMSecsSinceEpoch(time.time_since_epoch().count());
    return local.toString(local.date() == QDate::currentDate() ? "HH:mm:ss" : "d MMM HH:mm");
}

bool tookDown(const Event& event, const Job& job) {
    return job.state == JobState::Failed &&
           (job.progress.causeKind == CauseKind::HardwareFault ||
            job.progress.causeKind == CauseKind::TpuUnrecoverable) &&
           event.device && std::ranges::count(job.progress.devices, *event.device) > 0;
}

/// Null unless it keeps a device from jobs now.
const Device* quarantinedBy(const Event& event, const Session& session) {
    const bool isFault = event.ongoing && event.severity == Severity::Fault;
    const Device* device = isFault && event.device ? findDevice(session.devices(), *event.device) : nullptr;
    return device && device->quarantined ? device : nullptr;
}

/// What it did, and what to do.
QString consequenceText(const Event& event, const Job* job, const Device* quarantined) {
    std::vector<std::string> sentences;
    if (job && event.device) {
        const bool stillThere = isActive(job->state) && std::ranges::count(job->progress.devices, *event.device) > 0;
        sentences.push_back(fmt::format("Job {} ({}) {}.", toString(job->id), abbreviated(job->name, 40),
                                        tookDown(event, *job) && event.severity == Severity::Fault ? "failed"
                                        : stillThere                                               ? "runs on it"
                                                                                                   : "was on it"));
    }
    if (event.count > 1)
        sentences.push_back(fmt::format("It came {} times.", event.count));
    if (quarantined && !quarantined->node)
        sentences.emplace_back("The device is quarantined.");
    if (event.endedAt > event.time)
        sentences.push_back("It lasted " + formatDuration(*event.endedAt - event.time) + '.');
    if (event.nextStep && event.endedAt <= event.time)
        sentences.push_back(*event.nextStep);
    return toQt(join(sentences, " "));
}

} // namespace

QString openEventsText(const Session& session) {
    std::vector<std::string> parts;
    for (const Severity severity : {Severity::Fault, Severity::Warning}) {
        const auto count = std::ranges::count_if(session.events(), [&](const auto& entry) {
            return entry.second.severity == severity && isOpen(entry.second);
        });
        if (count > 0)
            parts.push_back(counted(count, nameOf(severity)));
    }
    return toQt(join(parts, " · "));
}

class EventListView::Row : public QAbstractButton {
public:
    Row() {
        setObjectName("event");
        setFocusPolicy(Qt::TabFocus);
        m_when->setFont(textFont(0.9));
        m_when->setFixedWidth(m_when->fontMetrics().horizontalAdvance("warning, ongoing") + 4);
        m_severity->setFont(textFont(0.84));
        m_message->setFont(textFont(1, QFont::Medium));
        m_consequence->setFont(textFont(0.9));
        setLayout(row({column({m_when, m_severity}, 2),
                       {column({m_message, m_consequence}, 2), 1},
                       row({showJob, rerun, giveBack, acknowledge}, 6)},
                      12, {36, 7, 12, 7}));
    }

    void display(const Event& shown, const Session& session, bool chosen) {
        const Job* job = shown.job ? session.job(*shown.job) : nullptr;
        const Device* quarantined = quarantinedBy(shown, session);
        subject = shown;
        m_chosen = chosen;
        m_when->setText(timeText(shown.time));
        m_severity->setText(toQt(nameOf(shown.severity)) + (shown.ongoing ? tr(", ongoing") : ""));
        setStyleProperty(m_severity, "tone",
                         !isOpen(shown)                      ? "muted"
                         : shown.severity == Severity::Fault ? "bad"
                                                             : "warning");
        m_message->setFullText(toQt(shown.message));
        m_consequence->setFullText(consequenceText(shown, job, quarantined));
        m_consequence->setHidden(m_consequence->text().isEmpty());
        showJob->setVisible(job != nullptr);
        rerun->setVisible(job && tookDown(shown, *job) && shown.severity == Severity::Fault);
        giveBack->setVisible(quarantined && (quarantined->node ? quarantined->node->recoverable
                                                               : quarantined->readings.memoryTotalBytes.has_value()));
        acknowledge->setVisible(shown.needsAttention());
        setAccessibleName(m_message->text());
        setAccessibleDescription(m_consequence->text());
        update();
    }

    Event subject;
    QPushButton* showJob = compact(button(tr("Show job"), "showJob"));
    QPushButton* rerun = compact(button(tr("Rerun elsewhere"), "rerunElsewhere"));
    QPushButton* giveBack = compact(button(tr("Return to service"), "returnDevice"));
    QPushButton* acknowledge = compact(button(tr("Acknowledge"), "acknowledge"));

private:
    void paintEvent(QPaintEvent*) override {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(hasFocus() ? colors().accent : Qt::transparent);
        painter.setBrush(m_chosen ? colors().selection : Qt::transparent);
        painter.drawRoundedRect(QRectF(rect()).adjusted(4.5, 0.5, -4.5, -0.5), 6, 6);
        // A problem that is past is a ring.
        const QColor color = colorOf(subject.severity);
        painter.setPen(QPen(color, 1.3));
        painter.setBrush(isOpen(subject) ? color : Qt::transparent);
        painter.drawEllipse(QPointF(21, m_when->geometry().center().y() + 1), 3.6, 3.6);
    }

    QLabel* m_when = label({}, "muted");
    QLabel* m_severity = label();
    ElidedLabel* m_message = new ElidedLabel;
    ElidedLabel* m_consequence = new ElidedLabel("muted");
    bool m_chosen = false;
};

EventListView::EventListView(Session& session)
    : m_session(session), m_list(column({}, 0)),
      m_emptyState(
          wrappedLabel(tr("Nothing has gone wrong. Faults, slowdowns and stalled jobs are listed here."), "muted")),
      m_more(compact(button(tr("Show older events"), "moreEvents"))),
      m_acknowledgeAll(compact(button(tr("Acknowledge all"), "acknowledgeAll"))), m_rowLimit(rowsPerPage) {
    m_emptyState->setAlignment(Qt::AlignCenter);
    m_scroller =
        scrolling(widgetWith(column({m_list, row({Stretch{}, m_more, m_acknowledgeAll, Stretch{}}), Stretch{}}, 4)));
    setProperty("panel", true);
    setLayout(column({m_scroller, m_emptyState}, 0, {0, 6, 0, 6}));

    connect(m_more, &QPushButton::clicked, this, [this] {
        m_rowLimit += rowsPerPage;
        refresh();
    });
    connect(m_acknowledgeAll, &QPushButton::clicked, this, [this] { m_session.send(AcknowledgeRequest{}); });
    connect(&session, &Session::eventsChanged, this, &EventListView::refresh);
    // What an event says of its job and its device changes with them.
    connect(&session, &Session::ticked, this, &EventListView::refresh);
}

void EventListView::showEvent(QShowEvent*) {
    refresh();
}

std::vector<const Event*> EventListView::sortedEvents() const {
    std::vector<const Event*> events;
    for (const auto& [id, event] : m_session.events())
        events.push_back(&event);
    std::ranges::sort(events, std::greater(), [](const Event* event) {
        return std::tuple(isOpen(*event) ? event->severity : Severity::Info, event->id);
    });
    return events;
}

EventListView::Row* EventListView::addRow() {
    auto* row = new Row;
    m_list->addWidget(row);
    connect(row, &Row::clicked, this, [this, row] {
        m_chosen = row->subject.id;
        emit eventChosen(row->subject);
        refresh();
    });
    connect(row->showJob, &QPushButton::clicked, this,
            [this, row] { emit jobRequested(numberOf(row->subject.job.value())); });
    connect(row->acknowledge, &QPushButton::clicked, this,
            [this, row] { m_session.send(AcknowledgeRequest{{toString(row->subject.id.value())}}); });
    connect(row->giveBack, &QPushButton::clicked, this,
            [this, row] { m_session.send(ReturnRequest{{row->subject.device.value()}}); });
    connect(row->rerun, &QPushButton::clicked, this, [this, row] {
        m_session.call(this, RerunRequest{randomToken(), {toString(row->subject.job.value())}},
                       [this](const Result<Submitted>& reply) {
                           if (reply)
                               emit queued(*reply);
                           else
                               emit m_session.problem(toQt(reply.error().message));
                       });
    });
    return row;
}

void EventListView::refresh() {
    if (!isVisible())
        return;
    const auto events = sortedEvents();
    const std::size_t wanted = std::min(events.size(), m_rowLimit);
    const std::size_t count = std::min(wanted, m_rows.size() + newRowsAtOnce);
    if (count < wanted)
        QTimer::singleShot(pauseBetweenRowsMs, this, &EventListView::refresh);
    for (; m_rows.size() > count; m_rows.pop_back())
        m_rows.back()->deleteLater();
    while (m_rows.size() < count)
        m_rows.push_back(addRow());
    for (std::size_t index = 0; index < count; ++index)
        m_rows[index]->display(*events[index], m_session, events[index]->id == m_chosen);
    // An old event that was clicked in its lane takes the last row.
    const auto chosen = std::find_if(events.begin() + static_cast<std::ptrdiff_t>(count), events.end(),
                                     [this](const Event* event) { return event->id == m_chosen; });
    if (chosen != events.end())
        m_rows.back()->display(**chosen, m_session, true);

    m_more->setVisible(wanted < events.size());
    m_acknowledgeAll->setVisible(std::ranges::count_if(events, &Event::needsAttention) > 1);
    m_scroller->setVisible(!events.empty());
    // The charts get what the list does not need.
    setMaximumHeight(events.empty()
                         ? 3 * fontMetrics().height()
                         : std::max(m_scroller->widget()->sizeHint().height(), 3 * fontMetrics().height()) + 16);
    m_emptyState->setVisible(events.empty() && m_session.knowsEvents());
}

void EventListView::reveal(EventId id) {
    m_chosen = id;
    refresh();
    for (Row* row : m_rows) {
        if (row->subject.id == id)
            m_scroller->ensureWidgetVisible(row, 0, 0);
    }
}

} // namespace pitwall
