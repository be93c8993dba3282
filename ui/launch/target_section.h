#pragma once

#include "core/input/job_edit.h"
#include "core/model/machine.h"

#include <QWidget>

class QCheckBox;
class QComboBox;
class QLineEdit;
class QPlainTextEdit;

namespace pitwall {

class Form;

/// The rows of a job's form that depend on where it runs. Only those that the target has are shown and read, so that
/// changing the target is all it takes to move a job.
class TargetSection : public QWidget {
public:
    explicit TargetSection(Form& form);

    /// Null for this machine.
    void setTarget(const TargetStatus* status);
    void readInto(JobEdit& edit) const;
    void setEdit(const JobEdit& edit);

private:
    bool shows(const QWidget* input) const;

    Form& m_form;
    std::optional<TargetKind> m_kind;
    QComboBox* m_partition;
    QComboBox* m_account;
    QComboBox* m_nameSpace;
    QPlainTextEdit* m_mounts;
    QCheckBox* m_onWorkers;
    /// Each input, and the kinds of target that have it.
    std::vector<std::pair<QWidget*, std::vector<std::optional<TargetKind>>>> m_rows;
    std::vector<std::pair<QWidget*, FieldText JobEdit::*>> m_texts;
    QLineEdit* m_tpus;
};

} // namespace pitwall
