#pragma once

#include "core/model/job.h"
#include "ui/charts/time_chart.h"

class QComboBox;
class QLabel;

namespace pitwall {

class Session;
class TimelineFeed;

/// One job's use of its cards, or of the host, from its start. It hides itself when there is nothing to show.
class JobChart : public QWidget {
public:
    explicit JobChart(Session& session);

    void setJob(const Job& job);
    /// Of its time axis. A young job's line grows from the left.
    static std::pair<TimePoint, TimePoint> rangeOf(const Job& job);

private:
    void fetch();
    void draw();
    Metric chosenMetric() const;
    std::vector<TimeChart::Line> lines() const;

    Session& m_session;
    TimelineFeed* m_feed;
    QComboBox* m_choice;
    QLabel* m_length;
    QLabel* m_legend;
    TimeChart* m_chart;
    std::optional<Job> m_job;
};

} // namespace pitwall
