#include "ui/widgets/sidebar.h"

#include "ui/session/session.h"
#include "ui/theme/theme.h"
#include "ui/widgets/controls.h"

#include <QButtonGroup>

namespace pitwall {

Sidebar::Sidebar(const Session& session, const QStringList& pages)
    : m_session(session), m_pages(new QButtonGroup(this)), m_badge(label()), m_light(label("●")),
      m_availability(label({}, "muted")) {
    setObjectName("sidebar");
    setFixedWidth(fontMetrics().height() * 23 / 2);
    QBoxLayout* navigation = column({}, 3);
    for (const QString& page : pages) {
        QPushButton* entry = button(page, qPrintable("page" + page));
        entry->setCheckable(true);
        entry->setFont(textFont(1.06));
        m_pages->addButton(entry, navigation->count());
        navigation->addWidget(entry);
    }
    QLabel* section = label(tr("TARGETS"), "muted");
    section->setFont(textFont(0.8, QFont::DemiBold));
    m_availability->setFont(textFont(0.86));
    m_light->setAlignment(Qt::AlignTop);
    setLayout(column({row({heading("Pitwall", 1.45)}, 0, {11, 8, 0, 16}), navigation,
                      column({section, row({m_light, {column({label(tr("This machine")), m_availability}, 2), 1}}, 7)},
                             10, {11, 28, 0, 0}),
                      Stretch{}},
                     0, {10, 12, 10, 12}));

    connect(m_pages, &QButtonGroup::idClicked, this, &Sidebar::pageChosen);
    connect(&session, &Session::machineChanged, this, &Sidebar::refresh);
    refresh();
}

void Sidebar::setPage(int page) {
    m_pages->button(page)->setChecked(true);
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
    const Machine* machine = m_session.outage() ? nullptr : m_session.machine();
    const auto& devices = m_session.devices();
    const auto free =
        std::ranges::count_if(devices, [](const Device& device) { return device.schedulable && device.jobs.empty(); });
    const bool faulty = std::ranges::count(devices, Health::Faulty, &Device::health) > 0;

    const bool degraded =
        std::ranges::count(devices, Health::Degraded, &Device::health) > 0 || (machine && machine->host.healthReason);
    QColor light = faulty ? colors().bad : degraded ? colors().warning : colors().good;
    QString text = tr("%1 of %2 free").arg(free).arg(devices.size());
    if (!machine || machine->driver.state == DriverState::Starting) {
        light = colors().muted;
        text = m_session.outage() ? tr("No engine") : tr("Starting");
    } else if (machine->settings.hostDrained || machine->driver.state == DriverState::Unreadable) {
        light = colors().warning;
        text = machine->settings.hostDrained ? tr("Drained") : tr("GPUs unreadable");
    } else if (devices.empty()) {
        text = tr("CPUs only");
    } else if (machine->simulated) {
        text += tr(" · simulated");
    }
    m_availability->setText(text);
    if (const QString style = "color: " + light.name(); style != m_light->styleSheet())
        m_light->setStyleSheet(style);
}

} // namespace pitwall
