#pragma once

#include "core/input/target_fields.h"
#include "ui/session/long_task.h"

#include <QDialog>

class QComboBox;
class QLineEdit;

namespace pitwall {

class Form;
class TaskStatus;

/// Asks for a target, tries it, and saves it if it answers. It deletes itself when it closes.
class AddTargetDialog : public QDialog {
    Q_OBJECT

public:
    /// With `existing` it changes that cluster's settings.
    AddTargetDialog(Session& session, QWidget* parent, const Target* existing = nullptr);

signals:
    void saved(const QString& summary);
    void daskRequested();

private:
    QLayout* buildFields();
    void discover();
    void load(const Target& target);
    void showFieldsOfKind();
    TargetKind kind() const;
    TargetEdit edit() const;
    void tryAndSave();
    void showError(const Error& error);

    Session& m_session;
    /// Those with which its tools were found, if the target exists.
    std::optional<Environment> m_oldVariables;
    Worker m_discovery;
    LongTask m_task;
    Form* m_form;
    TaskStatus* m_status;
    QComboBox* m_found;
    QComboBox* m_kind;
    QLineEdit* m_name;
};

} // namespace pitwall
