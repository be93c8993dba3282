#pragma once

#include "core/model/device.h"
#include "core/model/machine.h"

#include <QResizeEvent>
#include <QWidget>

class QGridLayout;
class QLabel;
class QPushButton;
class QScrollArea;

namespace pitwall {

class DeviceCard;
class DeviceFilter;
class DeviceMap;
class ElidedLabel;
class Session;
class TimelineFeed;

/// The devices as cards, or as a map when they are many, or why there are none.
class DeviceGrid : public QWidget {
    Q_OBJECT
public:
    explicit DeviceGrid(Session& session);

signals:
    void deviceChosen(const pitwall::Device& device);
    void detailsRequested(const std::string& device);
    void simulationRequested();

private:
    void showEvent(QShowEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void refresh();
    void describeMachine(const Machine& machine);
    void showCards(const std::vector<const Device*>& devices);
    void arrange();
    void fetchRecentLoad();

    Session& m_session;
    TimelineFeed* m_recentLoad;
    QLabel* m_title;
    ElidedLabel* m_summary;
    DeviceFilter* m_filter;
    DeviceMap* m_map;
    QScrollArea* m_mapScroller;
    QLabel* m_mapLegend;
    QLabel* m_noMatch;
    QWidget* m_emptyState;
    QLabel* m_emptyTitle;
    QLabel* m_emptyReason;
    QGridLayout* m_grid;
    QScrollArea* m_scroller;
    QPushButton* m_shrink;
    /// Until the user says, it goes by the room.
    std::optional<bool> m_wantsSmall;
    std::vector<DeviceCard*> m_cards;
    /// What they were last arranged for.
    int m_cardHeight = 0;
    int m_windowHeight = 0;
    int m_shownVersion = -1;
};

} // namespace pitwall
