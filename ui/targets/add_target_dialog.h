#pragma once

#include "ui/session/long_task.h"

#include <QDialog>
#include <QWidget>

namespace pitwall {

class Form;
class TaskStatus;

/// Asks for a target, tries it, and adds it if it answers. It deletes itself when it closes.
class AddTargetDialog : public QDialog {
    Q_OBJECT

public:
    AddTargetDialog(Session& session, QWidget* parent);

private:
    Target target() const;
    void tryAndAdd();
    void showError(const Error& error);

    Session& m_session;
    LongTask m_task;
    Form* m_form;
    TaskStatus* m_status;
};

} // namespace pitwall
