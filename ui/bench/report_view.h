#pragma once

#include "core/bench/comparison.h"
#include "core/bench/report_history.h"

#include <QFrame>
#include <QWidget>

class QComboBox;
class QLabel;
class QPushButton;

namespace pitwall {

class ElidedLabel;
class FactList;
class MeasurementChart;

/// One report, alone or beside another of its kind.
class ReportView : public QFrame {
    Q_OBJECT

public:
    ReportView();

    /// With `position` out of range it shows none. It starts beside the last sound run of the same thing.
    void display(const std::vector<StoredReport>& history, int position);
    /// With the report that is chosen beside it, if one is.
    std::optional<Comparison> comparison() const;

signals:
    void comparisonWanted();

private:
    void refresh();
    void compareWith(const BenchReport& other, QStringList& warnings);

    BenchReport m_report;
    /// Those on offer, after "nothing".
    std::vector<BenchReport> m_others;
    QWidget* m_content;
    QLabel* m_emptyState;
    ElidedLabel* m_title;
    QComboBox* m_baseline;
    QPushButton* m_export;
    QLabel* m_verdict;
    QLabel* m_warnings;
    QLabel* m_legend;
    MeasurementChart* m_chart;
    FactList* m_facts;
};

/// "25 Dec 09:15".
QString reportTime(const BenchReport& report);

} // namespace pitwall
