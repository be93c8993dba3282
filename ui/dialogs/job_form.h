#pragma once

#include "core/model/job_edit.h"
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

/// Every field of a job, as text. Reading and checking that text is the core's work.
class JobForm : public QWidget {
    Q_OBJECT
public:
    JobForm();

    Result<JobEdit> edit() const;
    void setEdit(const JobEdit& edit);
    void offerPythonEnvironments(const std::vector<PythonEnvironment>& environments);
    void offerGpuTypes(const QStringList& names);
    void offerPlaces(const QStringList& places);
    void setPlace(const QString& place);
    void setPythonHint(const QString& text);
    void setWorkloadHint(const QString& text);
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
    QLayout* buildTpus();
    QLayout* buildSweep();
    QLayout* buildScheduling();
    QLayout* buildEnvironment();
    std::vector<std::pair<QLineEdit*, Typed*>> linesOf(JobEdit& edit) const;

    Form* m_form;
    QTabWidget* m_tabs;
    QPlainTextEdit* m_command = nullptr;
    QPlainTextEdit* m_axes = nullptr;
    QPlainTextEdit* m_parameters = nullptr;
    QPlainTextEdit* m_variables = nullptr;
    QComboBox* m_python = nullptr;
    QComboBox* m_gpuType = nullptr;
    QComboBox* m_place = nullptr;
    QCheckBox* m_onWorkers = nullptr;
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
