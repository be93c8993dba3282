#pragma once

#include <QStyledItemDelegate>

class QTableView;

namespace pitwall {

class JobTableModel;

/// Draws the cells of a table of jobs, with their dots, arrows and bars.
class JobRowPainter : public QStyledItemDelegate {
public:
    static constexpr int cellPadding = 10;
    /// Of the dot before a state, and the arrow before a sweep's name.
    static constexpr int markerWidth = 15;

    JobRowPainter(QTableView* table, const JobTableModel& model);

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;

private:
    const QTableView& m_table;
    const JobTableModel& m_model;
};

} // namespace pitwall
