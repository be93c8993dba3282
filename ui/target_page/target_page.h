#pragma once

#include "core/display/target_load.h"

#include <QTimer>
#include <QWidget>

class QComboBox;
class QLabel;

namespace pitwall {

class ElidedLabel;
class IdleList;
class JobTable;
class NodeMap;
class Session;
class StatTile;
class UsageBars;

/// One target at a glance: what is allocated and what works, who wastes what, and its jobs.
class TargetPage : public QWidget {
    Q_OBJECT

public:
    explicit TargetPage(Session& session);

    /// "local" for this machine.
    void showTarget(const std::string& name);
    const std::string& target() const { return m_target; }
    /// For the window's header.
    QString summary() const;

signals:
    void jobRequested(qint64 job);
    void deviceRequested(const std::string& id);

private:
    void showEvent(QShowEvent* event) override;
    void connectParts();
    void refresh(bool isForced);
    void offerPartitions();
    void displayLoad(const TargetLoad& load);
    void displayNextStart();
    void fetchUsage();

    Session& m_session;
    std::string m_target;
    StatTile* m_allocated;
    StatTile* m_working;
    StatTile* m_idle;
    StatTile* m_next;
    QLabel* m_problems;
    QComboBox* m_colouring;
    QComboBox* m_partition;
    NodeMap* m_nodes;
    ElidedLabel* m_legend;
    IdleList* m_idleList;
    QComboBox* m_grouping;
    UsageBars* m_usage;
    QComboBox* m_whose;
    JobTable* m_jobs;
    QTimer m_usageRefresh;
    std::optional<double> m_idleHoursToday;
    std::set<ReadingSource> m_sources;
    std::int64_t m_deviceCount = 0;
    int m_shownVersion = -1;
};

} // namespace pitwall
