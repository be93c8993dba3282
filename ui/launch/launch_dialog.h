#pragma once

#include "core/input/job_edit.h"
#include "core/protocol/submission_messages.h"

#include <QDialog>
#include <QTimer>
#include <QWidget>
#include <functional>

class QLabel;
class QMenu;
class QPlainTextEdit;
class QPushButton;

namespace pitwall {

class JobForm;
class Session;

/// The launch form, checked by the engine as one types. It deletes itself when it closes.
class LaunchDialog : public QDialog {
    Q_OBJECT
public:
    LaunchDialog(Session& session, QWidget* parent);

    /// Fills the form from an earlier job or sweep, whose inherited environment the new one gets too.
    void loadEarlier(const std::string& id);
    /// Makes it change queued jobs, starting from what `id` has. Only what the user alters is sent.
    void loadQueued(const Selection& ids, const std::string& id);

    /// Nothing until there is a command.
    std::optional<JobEdit> draft() const;
    /// A target that the form has been aimed at stays.
    void restoreDraft(JobEdit draft);

    enum class Kind { Job, Shell, Notebook };
    void startAs(Kind kind);

    /// It returns whether the dialog is done, or throws ErrorException.
    using Taker = std::function<bool(JobSpec spec, std::optional<JobId> inheritFrom)>;
    /// Makes the form describe a job for `taker` in place of launching it. `fields` go below the job's own.
    void repurpose(const QString& title, const QString& action, QWidget* fields, Taker taker);

    /// `place` is "TARGET" or "TARGET/NODE".
    void aimAt(const std::string& place);
    /// Queues the jobs of a JSON job file, or fills the form from a list of commands.
    void openFile(const QString& path);

signals:
    void launched(const pitwall::Submitted& submitted, pitwall::LaunchDialog::Kind kind);
    void edited(const QString& message);

private:
    Result<JobSpec> spec() const;
    void setKind(Kind kind);
    void setTitle(const QString& title);
    /// Fills the form, and hands on the first job.
    void load(const std::string& id, std::function<void(JobSpec&, const Job&)> prepare);
    void saveChanges();
    void loadLibrary(bool prefill);
    void fillMenus(const SavedSpecs& library);
    void showRoom();
    void check();
    void showPreview(const Preview& preview);
    void showError(const Error& error, bool reveal);
    void launch();
    void submit(std::vector<JobSpec> specs);
    void saveTemplate();

    Session& m_session;
    QLabel* m_title;
    JobForm* m_form;
    QMenu* m_recent;
    QMenu* m_templates;
    QPlainTextEdit* m_runs;
    QLabel* m_room;
    /// As the last preview had it.
    std::optional<JobId> m_behind;
    QLabel* m_message;
    QPushButton* m_correct;
    std::optional<std::string> m_corrected;
    QPushButton* m_launch;
    QTimer m_checkDelay;
    int m_checkNumber = 0;
    bool m_touched = false;
    Taker m_taker;
    Kind m_kind = Kind::Job;
    QPushButton* m_replace;
    QWidget* m_sources = nullptr;
    /// The queued jobs that it can change, and what the form first said of them.
    Selection m_queued;
    std::optional<JobSpec> m_loaded;
    bool m_edits = false;
    std::optional<JobId> m_inheritFrom;
};

} // namespace pitwall
