#pragma once

#include "core/model/machine.h"
#include "core/model/script_request.h"
#include "core/process/python_environment.h"
#include "ui/launch/field_input.h"

#include <QWidget>

class QCheckBox;
class QLabel;
class QPlainTextEdit;
class QTabWidget;
class QLayout;

namespace pitwall {

class Form;

/// A row for each of `jobFields`, as text. Reading and checking that text is the core's work.
class JobForm : public QWidget {
    Q_OBJECT
public:
    JobForm();

    Result<JobEdit> edit() const;
    void setEdit(JobEdit edit);
    /// Each row exactly as it stands, right or wrong.
    JobEdit typed() const;
    void setTyped(const JobEdit& typed);
    /// Hides what is only for sweeps and training.
    void keepToOneRun();
    /// As if it had been typed. A batch script goes by that name.
    void setCommand(const std::string& text, const std::string& scriptName);
    void offerPythonEnvironments(const std::vector<PythonEnvironment>& environments);
    /// Until the user says otherwise, the code is frozen if its folder is part of a Git tree.
    void suggestFreezing(bool isInGitTree);
    /// Its targets, their nodes and the types of GPU. What has been typed stays.
    void offerPlaces(const Machine& machine);
    void setPlace(const QString& place);
    void setRowVisible(const std::string& field, bool visible);
    void setPythonHint(const QString& text);
    void setWorkloadHint(const QString& text);
    /// What a cluster would get. With nothing, its tab is hidden.
    void setNativeText(const std::optional<std::string>& text);
    void suggestGpuMemory(Bytes size);

    /// Returns whether the error is now in sight. With `reveal`, that field is brought to the front.
    bool showError(const Error& error, bool reveal);
    void clearErrors();

signals:
    void edited();

private:
    QLayout* buildTab(JobField::Tab tab);
    QLayout* buildSide(JobField::Tab tab, JobField::Side side);
    /// The few rows that have more to them than their input. Null for the rest.
    QLayout* surround(std::string_view key, QWidget* input);
    /// Null for this machine.
    const TargetStatus* chosenTarget() const;
    void showChosenTarget();
    void fitCommand();
    void showDirectives();
    /// A row that the target does not take is neither shown nor read, so that changing the target is all it takes to
    /// move a job.
    bool shows(const JobField& field) const;

    Form* m_form;
    QTabWidget* m_tabs;
    std::map<std::string_view, FieldInput> m_inputs;
    QCheckBox* m_shell;
    QCheckBox* m_eachLine;
    QLabel* m_pythonHint;
    QLabel* m_workloadHint;
    QLabel* m_noTargetHint;
    QPlainTextEdit* m_native;
    std::vector<TargetStatus> m_targets;
    TargetChoices m_ownChoices;
    FieldText m_templateName;
    /// Set while the command is a batch script. Its name and arguments have no row.
    std::optional<ScriptRequest> m_script;
    std::vector<std::string> m_scriptWords{"script"};
    FieldText m_loadedScript;
    bool m_freezingIsChosen = false;
};

} // namespace pitwall
