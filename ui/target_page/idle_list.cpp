#include "ui/target_page/idle_list.h"

#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"
#include "ui/session/timeline_feed.h"

#include <QAbstractButton>
#include <QPainter>

namespace pitwall {
namespace {

constexpr std::size_t mostIdleEntries = 30;
constexpr int idleChartSteps = 48;

} // namespace

class IdleList::Entry : public QAbstractButton {
public:
    explicit Entry(const Timeline& load) : m_load(load) {
        setObjectName("idleHolder");
        setFocusPolicy(Qt::TabFocus);
        setCursor(Qt::PointingHandCursor);
        setFixedHeight(fontMetrics().height() * 2 + 18);
    }

    void display(const IdleHolder& holder, const std::string& name) {
        job = holder.job;
        device = holder.cards.front()->id;
        setAccessibleName(toQt(printable(name + (holder.owner.empty() ? "" : " · " + holder.owner))));
        setAccessibleDescription(toQt(holder.text()));
        setToolTip(plainTooltip(accessibleName() + '\n' + accessibleDescription()));
        update();
    }

    std::optional<JobId> job;
    std::string device;

private:
    void paintEvent(QPaintEvent*) override {
        QPainter painter(this);
        painter.fillRect(0, 0, width(), 1, hasFocus() ? colors().accent : colors().border);
        const QRectF chart(width() * 0.78, 12, width() * 0.22 - 2, height() - 24);
        QRect line(0, 8, static_cast<int>(chart.left()) - 8, fontMetrics().height());
        for (const bool isTitle : {true, false}) {
            painter.setFont(textFont(isTitle ? 1 : 0.86));
            painter.setPen(isTitle ? colors().text : colors().muted);
            painter.drawText(line, Qt::AlignVCenter,
                             painter.fontMetrics().elidedText(isTitle ? accessibleName() : accessibleDescription(),
                                                              Qt::ElideMiddle, line.width()));
            line.translate(0, line.height() + 2);
        }
        const Series* series = m_load.find({device, Metric::Utilization});
        if (!series)
            return;
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(QPen(colors().warning, 1.2));
        for (const auto& [first, end] : series->stretches()) {
            QPolygonF points;
            for (std::size_t step = first; step <= end; ++step)
                points << QPointF(
                    chart.left() + chart.width() * static_cast<double>(step) / static_cast<double>(series->mean.size()),
                    chart.bottom() - chart.height() * series->mean[std::min(step, end - 1)].value_or(0) / 100);
            painter.drawPolyline(points);
        }
    }

    const Timeline& m_load;
};

IdleList::IdleList(Session& session)
    : m_session(session), m_load(new TimelineFeed(session, this)), m_footer(wrappedLabel({}, "muted")) {
    m_footer->setObjectName("idleFooter");
    m_footer->setFont(textFont(0.9));
    setLayout(column({m_footer, Stretch{}}, 0));
    connect(m_load, &TimelineFeed::arrived, this, [this] { update(); });
}

void IdleList::setHolders(const std::vector<IdleHolder>& holders, const QString& emptyText) {
    const std::size_t shown = std::min(holders.size(), mostIdleEntries);
    for (; m_entries.size() > shown; m_entries.pop_back())
        delete m_entries.back();
    while (m_entries.size() < shown) {
        auto* entry = new Entry(m_load->timeline());
        static_cast<QBoxLayout*>(layout())->insertWidget(static_cast<int>(m_entries.size()), entry);
        m_entries.push_back(entry);
        connect(entry, &Entry::clicked, this, [this, entry] {
            entry->job ? emit jobChosen(numberOf(*entry->job)) : emit deviceChosen(entry->device);
        });
    }
    std::vector<SeriesKey> series;
    Duration longest = std::chrono::minutes(10);
    for (std::size_t index = 0; index < shown; ++index) {
        const Job* job = holders[index].job ? m_session.job(*holders[index].job) : nullptr;
        m_entries[index]->display(holders[index], job ? job->shownName() : holders[index].name);
        series.push_back({m_entries[index]->device, Metric::Utilization});
        longest = std::max(longest, holders[index].idle);
    }
    m_footer->setText(holders.empty() ? emptyText : tr("And %1 more, which waste less.").arg(holders.size() - shown));
    m_footer->setVisible(holders.empty() || holders.size() > shown);
    if (!series.empty() && (series != m_charted || steadyClock() - m_chartedAt > longest / idleChartSteps)) {
        m_chartedAt = steadyClock();
        m_load->request({wallClock() - std::min<Duration>(longest * 3 / 2, std::chrono::days(2)), wallClock(),
                         idleChartSteps, m_charted = series});
    }
}

} // namespace pitwall
