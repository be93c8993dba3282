#pragma once

#include "ui/charts/time_chart.h"

#include <QFrame>
#include <QImage>

class QComboBox;
class QLabel;
class QPushButton;

namespace pitwall {

class Session;
class TimeAxis;

/// Two charts of one lane, or of all the GPUs together, each with a choice of metric.
class ChartPanel : public QFrame {
    Q_OBJECT

public:
    ChartPanel(const Session& session, TimeAxis& axis, const Timeline& timeline);

    /// Empty for all the GPUs.
    void setSubject(const std::string& subject);
    void showBothCharts(bool both);
    std::vector<SeriesKey> wantedSeries() const;
    void replot();
    void followAxis();

    /// What the charts show at that time, a line each.
    QStringList readingsAt(TimePoint time) const;
    /// Without the buttons.
    QImage picture();

signals:
    void wantsOtherSeries();
    void allChosen();
    void detailsRequested();
    void jsonRequested();
    void pictureRequested();

private:
    struct Row {
        QComboBox* metric;
        TimeChart* chart;
        QWidget* whole;
    };

    void offerMetrics(const std::vector<const Device*>& shown);
    Row makeRow(const char* name);
    std::vector<const Device*> devices() const;
    std::vector<TimeChart::Line> lines() const;
    std::vector<Metric> metrics() const;
    std::optional<double> ceilingOf(Metric metric) const;

    const Session& m_session;
    TimeAxis& m_axis;
    const Timeline& m_timeline;
    std::string m_subject;
    std::optional<bool> m_offersHostMetrics;
    QLabel* m_title;
    QLabel* m_legend;
    QPushButton* m_all;
    QPushButton* m_details;
    QWidget* m_buttons;
    std::array<Row, 2> m_rows;
};

} // namespace pitwall
