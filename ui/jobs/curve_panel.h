#pragma once

#include "core/protocol/metric_messages.h"
#include "ui/charts/curve_chart.h"

#include <QFrame>

class QBoxLayout;
class QCheckBox;
class QComboBox;

namespace pitwall {

class Session;

/// A chart of one metric with its controls. It fetches its own curves, one request at a time.
class CurvePanel : public QFrame {
    Q_OBJECT
public:
    struct Run {
        JobId job{};
        std::optional<TimePoint> startedAt;
        /// All but its points.
        CurveChart::Line line;
    };

    CurvePanel(Session& session, bool isByTime);

    /// The chosen one stays if it is among them, and otherwise it is the one at `preferred`.
    void offerMetrics(const std::vector<std::string>& names, std::size_t preferred);
    std::string chosenMetric() const;
    /// With `haveChanged` their points are fetched anew, as are those of other runs than before.
    void setRuns(std::vector<Run> runs, bool haveChanged);
    /// While it goes by time, its axis is that of a TimeChart with this range.
    void shareTimeAxis(Duration length);
    void addControl(QWidget* control);

private:
    void fetch();
    void draw();

    Session& m_session;
    QComboBox* m_metric;
    QComboBox* m_axis;
    QCheckBox* m_logarithmic;
    QComboBox* m_smoothing;
    QBoxLayout* m_controls;
    CurveChart* m_chart;

    std::vector<std::string> m_names;
    bool m_isUsersChoice = false;
    std::vector<Run> m_runs;
    std::optional<double> m_sharedLength;
    std::map<JobId, Curve> m_curves;
    QString m_problem;
    bool m_isFetching = false;
    bool m_fetchesAgain = false;
};

} // namespace pitwall
