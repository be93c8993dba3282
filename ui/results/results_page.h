#pragma once

#include "core/protocol/job_messages.h"

#include <QTimer>
#include <QWidget>

class QBoxLayout;
class QComboBox;
class QLabel;
class QLineEdit;
class QMenu;
class QPushButton;

namespace pitwall {

class CurvePanel;
class ElidedLabel;
class JobPanel;
class ResultsTable;
class Session;

/// The runs of a sweep or of any selection: their curves overlaid, and their parameters by their metrics.
class ResultsPage : public QWidget {
    Q_OBJECT
public:
    explicit ResultsPage(Session& session);

    /// Jobs or sweeps.
    void showRuns(const Selection& ids);
    /// By its ending: the rows in view as .csv or .json, or the charts as .png.
    void exportTo(const QString& path);

signals:
    void message(const QString& text);

private:
    struct Subjects {
        /// A run of each of the latest.
        std::vector<Job> sweeps;
        /// Of the jobs with metrics.
        Selection latest;
    };

    void showEvent(QShowEvent* event) override;

    QWidget* buildList();
    void addChart();
    void findSubjects();
    void offerSweeps();
    Selection chosenIds() const;
    void fetch();
    void fetchRuns(Duration began);
    void display(bool haveChanged);
    void offerColumns(QMenu& menu);
    void stopSelected();

    Session& m_session;
    QComboBox* m_subject;
    ElidedLabel* m_summary;
    QLabel* m_codeWarning;
    QPushButton* m_stop;
    QPushButton* m_compare;
    QPushButton* m_addChart;
    QWidget* m_chartArea;
    std::vector<CurvePanel*> m_charts;
    QLineEdit* m_filter;
    ResultsTable* m_table;
    JobPanel* m_panel;

    /// What the user has sent here, if that was no single sweep.
    Selection m_selection;
    Subjects m_subjects;
    bool m_subjectsAreStale = true;
    bool m_isUsersChoice = false;
    bool m_hasChosenCharts = false;
    bool m_isFetching = false;
    bool m_isStale = true;
    bool m_hasNewResults = false;
    QTimer m_refresh;
};

} // namespace pitwall
