#pragma once

#include "core/base/clock.h"

#include <QWidget>
#include <functional>

class QButtonGroup;
class QLabel;
class QPushButton;
class QScrollArea;

namespace pitwall {

class ChartPanel;
class Client;
class EventListView;
class Lanes;
class Session;
class TimeAxis;
class TimelineFeed;
struct Preferences;
struct Submitted;

/// Lanes, charts and events over one axis of time.
class HealthPage : public QWidget {
    Q_OBJECT

public:
    explicit HealthPage(Session& session);

    /// The range buttons, for the owner to place.
    QWidget* controls() const { return m_controls; }
    void exportRange(const QString& path);
    void savePicture(const QString& path);

    void restore(const Preferences& preferences);
    void save(Preferences& preferences) const;

signals:
    void jobRequested(qint64 job);
    void deviceRequested(const std::string& id);
    void queued(const pitwall::Submitted& submitted);
    void message(const QString& text);

private:
    void showEvent(QShowEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    QWidget* buildControls();
    void connectParts();
    void tick();
    void fetch();
    void redraw();
    void arrange();
    void point(QWidget* widget, QPoint position);
    void click(QWidget* widget, QPoint position);
    void write(const QString& path, std::function<std::string(Client&)> content);

    Session& m_session;
    TimeAxis* m_axis;
    TimelineFeed* m_feed;
    Lanes* m_lanes;
    QScrollArea* m_scroller;
    ChartPanel* m_charts;
    EventListView* m_events;
    QButtonGroup* m_ranges;
    QPushButton* m_now;
    QWidget* m_controls;
    QWidget* m_crosshair;
    QLabel* m_tip;
    Duration m_fetchedAt{};
    Duration m_fetchCost{};
};

} // namespace pitwall
