#pragma once

#include "ui/session/long_task.h"

#include <QDialog>
#include <QWidget>
#include <string>

namespace pitwall {

class FactList;
class TaskStatus;

/// One target's settings and state, kept up to date. It deletes itself when it closes.
class TargetDialog : public QDialog {
    Q_OBJECT

public:
    TargetDialog(Session& session, std::string name, QWidget* parent);

signals:
    void launchRequested(const std::string& place);

private:
    void signIn();
    void refresh();
    void beginRemoval();
    void confirmRemoval(std::int64_t unfinished);

    Session& m_session;
    std::string m_name;
    FactList* m_facts;
    LongTask m_task;
    TaskStatus* m_status;
};

} // namespace pitwall
