#pragma once

#include "ui/results/results_model.h"

#include <QTableView>

namespace pitwall {

/// It keeps its selection and its place while the results change under it.
class ResultsTable : public QTableView {
    Q_OBJECT
public:
    ResultsTable();

    ResultsModel& resultsModel() const { return *m_model; }
    /// In the order of their ids.
    std::vector<JobId> selectedJobs() const;
    /// The selected one that has the keyboard.
    std::optional<JobId> focusedJob() const;

signals:
    /// The rows or the selection have changed.
    void updated();

private:
    void restore();
    void fitColumns();

    ResultsModel* m_model;
    std::vector<JobId> m_lifted;
    std::optional<JobId> m_liftedFocus;
    int m_liftedScroll = 0;
    std::map<ResultsModel::Column, int> m_widths;
};

} // namespace pitwall
