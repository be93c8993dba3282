#include "ui/devices/device_grid.h"

#include "core/display/summaries.h"
#include "ui/devices/device_card.h"
#include "ui/devices/device_filter.h"
#include "ui/devices/device_map.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"
#include "ui/session/timeline_feed.h"

#include <QFrame>
#include <QGridLayout>
#include <QScrollArea>
#include <QSizePolicy>
#include <fmt/format.h>

namespace pitwall {
namespace {

constexpr int gap = 11;
/// Of large cards that the user has asked for.
constexpr int rowsInView = 2;
constexpr std::size_t mostCards = 48;
/// With more, the map is drawn again only when those of the targets change.
constexpr std::size_t manyDevices = 2000;
constexpr int mapLinesInView = 16;
constexpr Duration sparklineSpan = std::chrono::minutes(2);
constexpr int sparklineSteps = 120;

} // namespace

DeviceGrid::DeviceGrid(Session& session)
    : m_session(session), m_recentLoad(new TimelineFeed(session, this)), m_title(heading(tr("This machine"), 1.05)),
      m_summary(new ElidedLabel("muted")), m_filter(new DeviceFilter), m_map(new DeviceMap(session)),
      m_mapScroller(scrolling(m_map)), m_mapLegend(label(tr("□ free     ■ in use     – not offered     ! degraded     "
                                                            "× faulty     ? unknown     Click one for its details."),
                                                         "muted")),
      m_noMatch(label(tr("No device matches the filter."), "muted")), m_emptyState(new QFrame),
      m_emptyTitle(heading({}, 1)), m_emptyReason(wrappedLabel({}, "muted")), m_grid(new QGridLayout),
      m_scroller(scrolling(widgetWith(m_grid))), m_shrink(compact(button(tr("Small cards"), "smallCards"))) {
    QPushButton* simulate = button(tr("Try with simulated devices"), "simulate");
    m_emptyReason->setObjectName("noGpuReason");
    m_emptyState->setProperty("panel", true);
    m_emptyState->setLayout(row({{column({m_emptyTitle, m_emptyReason}, 4), 1}, simulate}, 16, {16, 14, 16, 14}));
    m_grid->setSpacing(gap);
    m_grid->setContentsMargins({});
    setLayout(column({row({m_title, {m_summary, 1}, m_filter, m_shrink}, 10), m_emptyState, m_noMatch, m_scroller,
                      column({m_mapScroller, m_mapLegend}, 2)}));
    m_mapLegend->setFont(textFont(0.8));
    m_shrink->setCheckable(true);
    connect(m_shrink, &QPushButton::clicked, this, [this](bool on) {
        m_wantsSmall = on;
        arrange();
    });
    connect(m_filter, &DeviceFilter::changed, this, &DeviceGrid::refresh);
    connect(m_map, &DeviceMap::deviceChosen, this, &DeviceGrid::detailsRequested);
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);

    connect(simulate, &QPushButton::clicked, this, &DeviceGrid::simulationRequested);
    connect(&session, &Session::ticked, this, &DeviceGrid::fetchRecentLoad);
    connect(m_recentLoad, &TimelineFeed::arrived, this, [this] { update(); });
    connect(&session, &Session::machineChanged, this, [this] {
        const bool isSame = std::exchange(m_shownVersion, m_session.devicesVersion()) == m_session.devicesVersion();
        if (m_session.devices().size() <= manyDevices || m_session.outage() ||
            (isVisible() && (!isSame || m_map->deviceCount() == 0)))
            refresh();
        else if (!isVisible())
            m_map->setDevices({});
    });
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
    const bool known = machine && machine->driver.state != DriverState::Starting;
    const auto shown = m_filter->apply(m_session.devices());
    const bool many = shown.size() > mostCards;
    m_emptyState->setVisible(known && m_session.devices().empty());
    m_noMatch->setVisible(shown.empty() && !m_session.devices().empty());
    m_scroller->setVisible(!shown.empty() && !many);
    m_shrink->setVisible(!shown.empty() && !many);
    m_mapScroller->setVisible(many);
    m_mapLegend->setVisible(many);
    m_map->setDevices(many ? shown : std::vector<const Device*>());
    m_mapScroller->setFixedHeight(std::min(m_map->height(), fontMetrics().height() * mapLinesInView));
    showCards(many ? std::vector<const Device*>() : shown);
    if (known)
        describeMachine(*machine);
    else
        m_summary->setFullText(m_session.outage() ? QString() : tr("Reading the devices…"));
}

void DeviceGrid::describeMachine(const Machine& machine) {
    std::vector<std::string> parts{deviceSummary(machine), m_session.outage() ? "" : summaryOf(machine.host)};
    if (!machine.targets.empty()) {
        const auto free = std::ranges::count_if(machine.devices, [](const Device& device) { return device.isFree(); });
        parts = {counted(std::ssize(machine.devices), "device"),
                 m_session.outage() ? "" : fmt::format("{} free", free)};
    }
    std::erase(parts, "");
    m_title->setText(machine.targets.empty() ? tr("This machine") : tr("Devices"));
    m_summary->setFullText(toQt(join(parts, " · ")));
    m_emptyTitle->setText(machine.driver.state == DriverState::Absent ? tr("No GPU was found")
                                                                      : tr("The GPUs cannot be read"));
    m_emptyReason->setText(toQt(machine.driver.problem.value_or("")) + tr(" Jobs that need only CPUs run as usual."));
}

void DeviceGrid::showCards(const std::vector<const Device*>& devices) {
    const bool recount = m_cards.size() != devices.size();
    for (; m_cards.size() > devices.size(); m_cards.pop_back())
        delete m_cards.back();
    while (m_cards.size() < devices.size()) {
        DeviceCard* card = m_cards.emplace_back(new DeviceCard(m_session, m_recentLoad->timeline()));
        connect(card, &DeviceCard::detailsRequested, this, [this, card] { emit detailsRequested(card->device().id); });
        connect(card, &DeviceCard::clicked, this, [this, card] { emit deviceChosen(card->device()); });
    }
    for (std::size_t index = 0; index < devices.size(); ++index)
        m_cards[index]->setDevice(*devices[index]);
    if (recount || m_windowHeight != window()->height() ||
        (!m_cards.empty() && m_cards.front()->sizeHint().height() != m_cardHeight))
        arrange();
}

void DeviceGrid::showEvent(QShowEvent*) {
    refresh();
}

void DeviceGrid::resizeEvent(QResizeEvent*) {
    arrange();
}

void DeviceGrid::arrange() {
    if (m_cards.empty())
        return;
    const int count = static_cast<int>(m_cards.size());
    const auto inARow = [this](QSize card) { return std::max(1, (width() + gap) / (card.width() + gap)); };
    const auto rowsOf = [&](QSize card) { return (count + inARow(card) - 1) / inARow(card); };
    // Every card is always in sight, and the jobs keep most of the page.
    const QSize full = m_cards.front()->sizeWhen(false);
    const bool areSmall = m_wantsSmall.value_or(rowsOf(full) * (full.height() + gap) > window()->height() / 3);
    m_shrink->setChecked(areSmall);
    for (DeviceCard* each : m_cards)
        each->setSmall(areSmall);
    const QSize card = m_cards.front()->sizeHint();
    m_cardHeight = card.height();
    m_windowHeight = window()->height();
    const int fitting = inARow(card);
    const int rows = rowsOf(card);
    // Even rows look calmer than a full one and a remainder, and a lone card should not span the window.
    const int columns = std::max((count + rows - 1) / rows, std::min(fitting, 4));

    for (int index = 0; index < count; ++index) {
        m_grid->removeWidget(m_cards[static_cast<std::size_t>(index)]);
        m_grid->addWidget(m_cards[static_cast<std::size_t>(index)], index / columns, index % columns);
    }
    for (int index = 0; index < std::max(columns, m_grid->columnCount()); ++index)
        m_grid->setColumnStretch(index, index < columns ? 1 : 0);
    const int shown = areSmall || !m_wantsSmall ? rows : std::min(rows, rowsInView);
    m_scroller->setFixedHeight(shown * card.height() + (shown - 1) * gap);
}

} // namespace pitwall
