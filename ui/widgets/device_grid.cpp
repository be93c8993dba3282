#include "ui/widgets/device_grid.h"

#include "ui/session/session.h"
#include "ui/session/timeline_feed.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/device_card.h"

#include <QFrame>
#include <QGridLayout>
#include <QScrollArea>

namespace pitwall {
namespace {

constexpr int gap = 11;
constexpr int rowsInView = 2;
constexpr Duration sparklineSpan = std::chrono::minutes(2);
constexpr int sparklineSteps = 120;

} // namespace

DeviceGrid::DeviceGrid(Session& session)
    : m_session(session), m_recentLoad(new TimelineFeed(session, this)), m_summary(new ElidedLabel("muted")),
      m_emptyState(new QFrame), m_emptyTitle(heading({}, 1)), m_emptyReason(wrappedLabel({}, "muted")),
      m_grid(new QGridLayout), m_scroller(scrolling(widgetWith(m_grid))) {
    QPushButton* simulate = button(tr("Try with simulated GPUs"), "simulate");
    m_emptyReason->setObjectName("noGpuReason");
    m_emptyState->setProperty("panel", true);
    m_emptyState->setLayout(row({{column({m_emptyTitle, m_emptyReason}, 4), 1}, simulate}, 16, {16, 14, 16, 14}));
    m_grid->setSpacing(gap);
    m_grid->setContentsMargins({});
    setLayout(column({row({heading(tr("This machine"), 1.05), {m_summary, 1}}, 10), m_emptyState, m_scroller}));
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);

    connect(simulate, &QPushButton::clicked, this, &DeviceGrid::simulationRequested);
    connect(&session, &Session::ticked, this, &DeviceGrid::fetchRecentLoad);
    connect(m_recentLoad, &TimelineFeed::arrived, this, [this] { update(); });
    connect(&session, &Session::machineChanged, this, &DeviceGrid::refresh);
    refresh();
}

void DeviceGrid::fetchRecentLoad() {
    HistoryRequest request{wallClock() - sparklineSpan, wallClock(), sparklineSteps};
    for (const DeviceCard* card : m_cards) {
        if (!card->visibleRegion().isEmpty())
            request.series.push_back({card->device().id, Metric::Utilization});
    }
    if (!request.series.empty())
        m_recentLoad->request(std::move(request));
}

void DeviceGrid::refresh() {
    const Machine* machine = m_session.machine();
    const auto& devices = m_session.devices();
    const bool known = machine && machine->driver.state != DriverState::Starting;
    m_emptyState->setVisible(known && devices.empty());
    m_scroller->setVisible(!devices.empty());
    if (!known) {
        m_summary->setFullText(m_session.outage() ? QString() : tr("Reading the devices…"));
        return;
    }

    const std::string host = m_session.outage() ? "" : machine->host.text();
    m_summary->setFullText(toQt(devices.empty() || host.empty() ? machine->deviceSummary() + host
                                                                : machine->deviceSummary() + " · " + host));
    m_emptyTitle->setText(machine->driver.state == DriverState::Absent ? tr("No GPU was found")
                                                                       : tr("The GPUs cannot be read"));
    m_emptyReason->setText(toQt(machine->driver.problem.value_or("")) + tr(" Jobs that need only CPUs run as usual."));

    const bool recount = m_cards.size() != devices.size();
    for (; m_cards.size() > devices.size(); m_cards.pop_back())
        delete m_cards.back();
    while (m_cards.size() < devices.size()) {
        DeviceCard* card = m_cards.emplace_back(new DeviceCard(m_session, m_recentLoad->timeline()));
        connect(card, &DeviceCard::detailsRequested, this, [this, card] { emit detailsRequested(card->device().id); });
        connect(card, &DeviceCard::clicked, this, [this, card] { emit deviceChosen(card->device()); });
    }
    for (std::size_t index = 0; index < devices.size(); ++index)
        m_cards[index]->setDevice(devices[index]);
    if (recount)
        arrange();
}

void DeviceGrid::resizeEvent(QResizeEvent*) {
    arrange();
}

void DeviceGrid::arrange() {
    if (m_cards.empty())
        return;
    const QSize card = m_cards.front()->sizeHint();
    const int count = static_cast<int>(m_cards.size());
    const int fitting = std::max(1, (width() + gap) / (card.width() + gap));
    const int rows = (count + fitting - 1) / fitting;
    // Even rows look calmer than a full one and a remainder, and a lone card should not span the window.
    const int columns = std::max((count + rows - 1) / rows, std::min(fitting, 4));

    for (int index = 0; index < count; ++index) {
        m_grid->removeWidget(m_cards[static_cast<std::size_t>(index)]);
        m_grid->addWidget(m_cards[static_cast<std::size_t>(index)], index / columns, index % columns);
    }
    for (int index = 0; index < std::max(columns, m_grid->columnCount()); ++index)
        m_grid->setColumnStretch(index, index < columns ? 1 : 0);
    const int shown = std::min(rows, rowsInView);
    m_scroller->setFixedHeight(shown * card.height() + (shown - 1) * gap);
}

} // namespace pitwall
