#include "ui/sidebar.h"

#include "core/display/summaries.h"
#include "core/targets/registry/kind_traits.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"
#include "ui/session/status_colors.h"

#include <QAbstractButton>
#include <QButtonGroup>
#include <QPaintEvent>
#include <QPainter>
#include <QScrollArea>

namespace pitwall {

class Sidebar::TargetEntry : public QAbstractButton {
public:
    TargetEntry() {
        setFocusPolicy(Qt::TabFocus);
        setFixedHeight(fontMetrics().height() * 2 + 12);
    }

    void display(const QString& title, const QString& state, const QColor& light) {
        setText(title);
        setAccessibleName(title);
        setAccessibleDescription(state);
        m_light = light;
        update();
    }

    void setShown(bool isShown) { m_isShown = isShown; }

private:
    void paintEvent(QPaintEvent*) override {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(hasFocus() ? colors().accent : Qt::transparent);
        painter.setBrush(m_isShown ? colors().selection : Qt::transparent);
        painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6);
        painter.setPen(Qt::NoPen);
        painter.setBrush(m_light);
        QRect line(28, 5, width() - 30, fontMetrics().height());
        painter.drawEllipse(QPointF(16, line.center().y() + 1), 4, 4);
        for (const bool title : {true, false}) {
            painter.setFont(textFont(title ? 1 : 0.86));
            painter.setPen(title ? colors().text : colors().muted);
            painter.drawText(line, Qt::AlignVCenter,
                             painter.fontMetrics().elidedText(title ? text() : accessibleDescription(), Qt::ElideRight,
                                                              line.width()));
            line.translate(0, line.height() + 1);
        }
    }

    QColor m_light;
    bool m_isShown = false;
};

/// The devices of one target.
struct Sidebar::DeviceTally {
    int all = 0;
    int free = 0;
    /// The worst that is known, of those that anything reads.
    std::optional<Health> health;

    /// "3 of 8 free", or nothing if it has no device.
    QString freeText() const { return all == 0 ? QString() : tr("%1 of %2 free").arg(free).arg(all); }
    QColor light() const { return colorOf(health.value_or(Health::Healthy)); }

    static std::map<std::string_view, DeviceTally> byTarget(const std::vector<Device>& devices) {
        std::map<std::string_view, DeviceTally> tallies;
        auto last = tallies.end();
        for (const Device& device : devices) {
            last =
                last != tallies.end() && last->first == device.target ? last : tallies.try_emplace(device.target).first;
            DeviceTally& tally = last->second;
            ++tally.all;
            tally.free += device.isFree() ? 1 : 0;
            if (!device.unread && (!tally.health || tally.health == Health::Unknown ||
                                   (device.health != Health::Unknown && device.health > tally.health)))
                tally.health = device.health;
        }
        return tallies;
    }
};

Sidebar::Sidebar(const Session& session, const QStringList& pages, const QList<int>& order)
    : m_session(session), m_pages(new QButtonGroup(this)), m_badge(label()), m_targetList(column({}, 2)),
      m_daskList(column({}, 2)) {
    setObjectName("sidebar");
    setFixedWidth(fontMetrics().height() * 23 / 2);
    QBoxLayout* navigation = column({}, 3);
    for (const int number : order) {
        const QString& page = pages.at(number);
        QPushButton* entry = button(page, qPrintable("page" + page));
        entry->setCheckable(true);
        entry->setFont(textFont(1.06));
        m_pages->addButton(entry, number);
        navigation->addWidget(entry);
    }
    QLabel* section = label(tr("TARGETS"), "muted");
    section->setFont(textFont(0.8, QFont::DemiBold));
    QPushButton* addTarget = button(tr("+ Add target"), "addTarget");
    setLayout(column({row({heading("Pitwall", 1.45)}, 0, {11, 8, 0, 16}),
                      navigation,
                      row({section}, 0, {11, 28, 0, 6}),
                      {scrolling(widgetWith(column({m_targetList, m_daskList, addTarget, Stretch{}}, 2))), 1}},
                     0, {10, 12, 10, 12}));
    connect(addTarget, &QPushButton::clicked, this, &Sidebar::addTargetRequested);
    connect(&session, &Session::machineChanged, this, &Sidebar::refreshDask);
    connect(m_pages, &QButtonGroup::idClicked, this, &Sidebar::pageChosen);
    connect(&session, &Session::machineChanged, this, &Sidebar::refresh);
    refresh();
}

void Sidebar::setPage(int page) {
    m_pages->button(page)->setChecked(true);
    m_shownTarget.clear();
    refresh();
}

void Sidebar::setTarget(const std::string& name) {
    m_pages->setExclusive(false);
    for (QAbstractButton* page : m_pages->buttons())
        page->setChecked(false);
    m_pages->setExclusive(true);
    m_shownTarget = name;
    refresh();
}

void Sidebar::showBadgeOn(int page) {
    m_badge->setObjectName("badge");
    m_badge->setFont(textFont(0.82, QFont::DemiBold));
    m_badge->setAlignment(Qt::AlignCenter);
    m_badge->setFixedHeight(18);
    m_pages->button(page)->setLayout(row({Stretch{}, m_badge}, 0, {0, 0, 9, 0}));
    connect(&m_session, &Session::eventsChanged, this, &Sidebar::refreshBadge);
    refreshBadge();
}

void Sidebar::refreshBadge() {
    int count = 0;
    bool fault = false;
    for (const auto& [id, event] : m_session.events()) {
        count += event.needsAttention() ? 1 : 0;
        fault |= event.needsAttention() && event.severity == Severity::Fault;
    }
    m_badge->setNum(count);
    m_badge->setVisible(count > 0);
    m_badge->parentWidget()->setAccessibleDescription(count > 0 ? tr("%1 to acknowledge").arg(count) : QString());
    setStyleProperty(m_badge, "fault", fault);
}

QPushButton* Sidebar::addCommand(const QString& text, const char* name) {
    QPushButton* command = button(text, name);
    layout()->addWidget(command);
    return command;
}

void Sidebar::refresh() {
    const std::size_t count = 1 + (m_session.machine() ? m_session.machine()->targets.size() : 0);
    for (; m_targets.size() > count; m_targets.pop_back())
        delete m_targets.back();
    while (m_targets.size() < count) {
        TargetEntry* entry = m_targets.emplace_back(new TargetEntry);
        m_targetList->addWidget(entry);
        connect(entry, &TargetEntry::clicked, this, [this, entry] {
            emit targetChosen(entry == m_targets.front() ? std::string(localTarget) : entry->text().toStdString());
        });
    }

    const auto tallies = DeviceTally::byTarget(m_session.devices());
    const auto tallyOf = [&](std::string_view target) {
        return tallies.contains(target) ? tallies.at(target) : DeviceTally();
    };
    m_targets.front()->setObjectName("target.local");
    m_targets.front()->setShown(m_shownTarget == localTarget);
    describeMachine(*m_targets.front(), tallyOf(localTarget));
    for (std::size_t index = 1; index < count; ++index) {
        const TargetStatus& status = m_session.machine()->targets[index - 1];
        const bool live = !m_session.outage();
        const bool takesJobs = traitsOf(status.target.kind).ownQueue && !status.problem && !status.noJobsReason;
        const QString free = takesJobs ? tallyOf(status.target.name).freeText() : QString();
        m_targets[index]->setShown(m_shownTarget == status.target.name);
        m_targets[index]->setObjectName("target." + toQt(status.target.name));
        m_targets[index]->display(toQt(status.target.name),
                                  !live            ? tr("No engine")
                                  : free.isEmpty() ? toQt(summaryOf(status, wallClock()))
                                                   : free,
                                  live && status.problem    ? colors().warning
                                  : live && status.polledAt ? tallyOf(status.target.name).light()
                                                            : colors().muted);
    }
}

void Sidebar::refreshDask() {
    const auto clusters =
        m_session.machine() && !m_session.outage() ? m_session.machine()->daskClusters : std::vector<DaskStatus>();
    for (; m_daskClusters.size() > clusters.size(); m_daskClusters.pop_back())
        delete m_daskClusters.back();
    while (m_daskClusters.size() < clusters.size()) {
        TargetEntry* entry = m_daskClusters.emplace_back(new TargetEntry);
        m_daskList->addWidget(entry);
        connect(entry, &TargetEntry::clicked, this, [this, entry] { emit daskChosen(entry->text().toStdString()); });
    }
    for (std::size_t index = 0; index < clusters.size(); ++index) {
        const DaskStatus& status = clusters[index];
        const auto& counts = status.counts;
        m_daskClusters[index]->setObjectName("dask." + toQt(status.name));
        m_daskClusters[index]->display(
            toQt(status.name),
            counts ? toQt(counted(counts->workers, "worker") + " · " + counted(counts->tasks, "task"))
                   : tr("Dask, no answer yet"),
            status.problem ? colors().warning
            : counts       ? colors().good
                           : colors().muted);
    }
}

void Sidebar::describeMachine(TargetEntry& entry, const DeviceTally& tally) const {
    const Machine* machine = m_session.outage() ? nullptr : m_session.machine();
    const QString free = tally.freeText();
    const auto display = [&](const QString& state, const QColor& light) {
        entry.display(m_session.paths().isSimulated() ? tr("Simulation") : tr("This machine"), state, light);
    };

    if (!machine || machine->driver.state == DriverState::Starting)
        return display(m_session.outage() ? tr("No engine") : tr("Starting"), colors().muted);
    if (machine->settings.hostDrained || machine->driver.state == DriverState::Unreadable)
        return display(machine->settings.hostDrained ? tr("Drained") : tr("GPUs unreadable"), colors().warning);
    const QColor light = tally.light();
    display(free.isEmpty() ? tr("CPUs only") : free,
            light != colorOf(Health::Faulty) && machine->host.healthReason ? colors().warning : light);
}

} // namespace pitwall
