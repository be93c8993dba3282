#pragma once

#include "ui/session/long_task.h"

#include <QWidget>

class QPushButton;

namespace pitwall {

class TaskStatus;
class TpuClient;

/// What can be done to a Cloud TPU node.
class NodeControls : public QWidget {
    Q_OBJECT

public:
    explicit NodeControls(Session& session);
    void setNode(const Device& device);

signals:
    /// "TARGET/NODE".
    void launchRequested(const std::string& place);

private:
    using Operation = std::function<void(TpuClient&, const TpuName&)>;

    void confirmStart();
    void confirmStop();
    void confirmVersion();
    void operate(bool interrupts, const QString& outcome, Operation operation);
    void updateButtons();
    QString effectOnJobs() const;

    Session& m_session;
    Device m_device;
    LongTask m_task;
    TaskStatus* m_status;
    QPushButton* m_start;
    QPushButton* m_stop;
    QPushButton* m_wait;
    QPushButton* m_version;
};

} // namespace pitwall
