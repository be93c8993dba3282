#pragma once

#include "core/protocol/submission_messages.h"

#include <QObject>

#include <QKeySequence>
#include <QWidget>
#include <functional>

class QAction;
class QMenu;

namespace pitwall {

class JobOpener;
class JobTable;
class Session;

/// What can be done with a table's selection, offered by its buttons, its menu and the keyboard alike.
class JobActions : public QObject {
    Q_OBJECT
public:
    /// The shortcuts work while the focus is anywhere in `scope`.
    JobActions(Session& session, JobTable& table, QWidget* scope);

    QAction* kill() const { return m_kill; }
    QAction* change() const { return m_change; }
    QAction* toFront() const { return m_toFront; }
    QAction* terminal() const { return m_terminal; }
    QAction* notebook() const { return m_notebook; }
    QAction* rerun() const { return m_rerun; }
    QAction* rerunFailed() const { return m_rerunFailed; }
    QMenu* menu() const { return m_menu; }
    /// An empty one while there is none, or it has yet to be fetched.
    Job focusedJob() const;

signals:
    /// A job's or a sweep's id.
    void editRequested(const std::string& id);
    /// For jobs of which some still wait. `id` is the one that the form starts from.
    void changeRequested(const pitwall::Selection& ids, const std::string& id);
    void benchmarkRequested(const std::string& id);
    void exportRequested();
    void resultsRequested();
    void queued(const pitwall::Submitted& submitted);

private:
    QAction* add(const QString& text, const char* name, const QKeySequence& shortcut, std::function<void()> act);
    void addSteering();
    void addLookups();
    void updateLookups(bool anySelected);
    void updateAvailability();
    void updateSteering(const SweepProgress& selection, bool anyForeign, bool allOwn);
    void changeSelection();
    void confirmKill();
    void askForSignal();
    void confirmClear();
    void rerunSelection(bool failedOnly, std::optional<Bytes> gpuMemory = {}, bool currentCode = false);
    std::string focusedId() const;

    Session& m_session;
    JobTable& m_table;
    QWidget* m_scope;
    QMenu* m_menu;
    QAction* m_rerun;
    QAction* m_rerunFailed;
    QAction* m_rerunSharing;
    QAction* m_rerunCurrent;
    QAction* m_edit;
    QAction* m_benchmark;
    QAction* m_results;
    QAction* m_compare;
    QAction* m_hold;
    QAction* m_release;
    QAction* m_export;
    QAction* m_clear;
    QAction* m_watch;
    QAction* m_signal;
    QAction* m_kill;
    JobOpener* m_opener;
    QAction* m_change = nullptr;
    QAction* m_toFront = nullptr;
    QAction* m_requeue = nullptr;
    QAction* m_star = nullptr;
    QAction* m_annotate = nullptr;
    QAction* m_terminal = nullptr;
    QAction* m_notebook = nullptr;
    QAction* m_forward = nullptr;
    QAction* m_logs = nullptr;
    QAction* m_copy = nullptr;
    QAction* m_openFolder = nullptr;
    QAction* m_openLog = nullptr;
    /// What would do for every selected job, if each has shown that it could share a card.
    std::optional<Bytes> m_suggestedMemory;
};

} // namespace pitwall
