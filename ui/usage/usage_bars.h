#pragma once

#include "core/protocol/cluster_messages.h"

#include <QWidget>

namespace pitwall {

/// A bar for each of the largest rows that fit, split into working, idle and unobserved hours.
class UsageBars : public QWidget {
    Q_OBJECT

public:
    UsageBars();

    void setReport(const UsageReport& report, UsageBy grouping);
    /// In place of any bars.
    void setMessage(const QString& message);

private:
    void paintEvent(QPaintEvent* event) override;
    void paintLegend(QPainter& painter, QRect line) const;

    std::vector<UsageRow> m_rows;
    std::optional<std::string> m_ownKey;
    QString m_message;
};

/// For a choice of `UsageBy`, in its order.
QStringList groupingTitles();

} // namespace pitwall
