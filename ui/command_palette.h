#pragma once

#include "core/base/ids.h"

#include <QDialog>

#include <functional>

class QLineEdit;
class QTableWidget;

namespace pitwall {

class Session;

/// Finds an action, a target or a job by any of its words. It deletes itself when it closes.
class CommandPalette : public QDialog {
    Q_OBJECT

public:
    struct Entry {
        QString text;
        /// Its page, or a job's state.
        QString detail;
        std::function<void()> act;
        QString key;
    };

    CommandPalette(Session& session, std::vector<Entry> actions, std::function<void(JobId)> showJob, QWidget* parent);

    /// The buttons and menu entries that can be used in `scope`. `reveal` brings that to the front.
    static void addActionsOf(QWidget& scope, const QString& place, const std::function<void()>& reveal,
                             std::vector<Entry>& entries);

private:
    void search();
    void add(Entry entry);
    void choose();

    Session& m_session;
    std::vector<Entry> m_actions;
    std::function<void(JobId)> m_showJob;
    std::vector<Entry> m_shown;
    QLineEdit* m_query;
    QTableWidget* m_list;
    bool m_isSearching = false;
    /// Enter was pressed before the jobs had been found.
    bool m_choosesFirst = false;
};

} // namespace pitwall
