#pragma once

#include "core/protocol/cluster_messages.h"

#include <QTimer>
#include <QWidget>

class QComboBox;
class QLabel;
class QLineEdit;
class QTableWidget;

namespace pitwall {

class Session;
class StatTile;
class UsageBars;

/// GPU-hours, idle time and energy over a range, as a chart and a table.
class UsagePage : public QWidget {
    Q_OBJECT

public:
    explicit UsagePage(Session& session);

    /// As CSV if the name ends in .csv, and otherwise as JSON.
    void exportTo(const QString& path);

signals:
    void message(const QString& text);

private:
    void showEvent(QShowEvent* event) override;
    void chooseRange(int index);
    void offerTargets();
    Result<UsageQuery> query() const;
    void fetch();
    void display(const UsageQuery& query, Result<UsageReport> report);

    Session& m_session;
    QComboBox* m_range;
    QLineEdit* m_since;
    QLineEdit* m_until;
    QComboBox* m_grouping;
    QComboBox* m_target;
    std::array<StatTile*, 4> m_tiles;
    UsageBars* m_bars;
    QTableWidget* m_table;
    QLabel* m_notes;
    QTimer m_refresh;
    std::vector<UsageRow> m_rows;
    int m_lastAsked = 0;
};

} // namespace pitwall
