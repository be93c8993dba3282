#pragma once

#include "core/input/job_edit.h"
#include "core/model/machine.h"
#include "core/process/python_environment.h"

#include <QWidget>

class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;
class QPlainTextEdit;
class QTabWidget;
class QLayout;

namespace pitwall {

class Form;
class TargetSection;

/// Every field of a job, as text. Reading and checking that text is the core's work.
class JobForm : public QWidget {
    Q_OBJECT
public:
    JobForm();

    Result<JobEdit> edit() const;
    void setEdit(const JobEdit& edit);
    void offerPythonEnvironments(const std::vector<PythonEnvironment>& environments);
    /// Its targets, their nodes and the types of GPU. What has been typed stays.
    void offerPlaces(const Machine& machine);
    void setPlace(const QString& place);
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
    QLineEdit* addLine(const QString& title, const char* field, const QString& placeholder);
    QLayout* buildEssentials();
    QLayout* buildResources();
    QLayout* buildSweep();
    QLayout* buildScheduling();
    QLayout* buildEnvironment();
    /// Null for this machine.
    const TargetStatus* chosenTarget() const;
    void showChosenTarget();
    std::vector<std::pair<QLineEdit*, FieldText*>> linesOf(JobEdit& edit) const;

    Form* m_form;
    QTabWidget* m_tabs;
    QPlainTextEdit* m_command = nullptr;
    QPlainTextEdit* m_axes = nullptr;
    QPlainTextEdit* m_parameters = nullptr;
    QPlainTextEdit* m_variables = nullptr;
    QComboBox* m_python = nullptr;
    QComboBox* m_gpuType = nullptr;
    QComboBox* m_place = nullptr;
    TargetSection* m_targetSection = nullptr;
    QPlainTextEdit* m_native = nullptr;
    std::vector<TargetStatus> m_targets;
    std::vector<std::string> m_ownGpuTypes;
    QLabel* m_pythonHint = nullptr;
    QLabel* m_workloadHint = nullptr;
    QLineEdit* m_after = nullptr;
    QCheckBox* m_shell = nullptr;
    QCheckBox* m_eachLine = nullptr;
    QCheckBox* m_hold = nullptr;
    QCheckBox* m_uuids = nullptr;
    /// What was loaded. A command or directory that is left as it was keeps its bytes, even those that are not text.
    JobEdit m_loaded;
};

} // namespace pitwall
