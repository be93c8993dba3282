#pragma once

#include "core/model/device.h"

#include <QWidget>

class QGridLayout;
class QLabel;
class QScrollArea;

namespace pitwall {

class DeviceCard;
class ElidedLabel;
class Session;
class TimelineFeed;

/// This machine's heading and its cards, or why it has none.
class DeviceGrid : public QWidget {
    Q_OBJECT
public:
    explicit DeviceGrid(Session& session);

signals:
    void deviceChosen(const pitwall::Device& device);
    void detailsRequested(const std::string& device);
    void simulationRequested();

private:
    void resizeEvent(QResizeEvent* event) override;
    void refresh();
    void arrange();
    void fetchRecentLoad();

    Session& m_session;
    TimelineFeed* m_recentLoad;
    ElidedLabel* m_summary;
    QWidget* m_emptyState;
    QLabel* m_emptyTitle;
    QLabel* m_emptyReason;
    QGridLayout* m_grid;
    QScrollArea* m_scroller;
    std::vector<DeviceCard*> m_cards;
};

} // namespace pitwall
