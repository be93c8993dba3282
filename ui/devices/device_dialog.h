#pragma once

#include "core/model/device.h"

#include <QDialog>
#include <QWidget>

class QLabel;
class QPushButton;
class QTableWidget;

namespace pitwall {

class FactList;
class NodeControls;
class Session;

/// Every reading of one device, kept up to date, and its processes. It deletes itself when it closes.
class DeviceDialog : public QDialog {
    Q_OBJECT

public:
    DeviceDialog(Session& session, std::string id, QWidget* parent);

signals:
    void launchRequested(const std::string& place);

private:
    void refresh();
    void showProcesses(const Device& device);
    const DeviceProcess* chosenProcess() const;
    /// The name under which it is ignored, if it is.
    std::optional<std::string> ruleForChosenProgram() const;
    void updateButtons();
    void confirmEnd();
    template <class Request>
    void send(Request request);

    Session& m_session;
    std::string m_id;
    QLabel* m_title;
    QLabel* m_state;
    QLabel* m_problem;
    std::array<FactList*, 2> m_facts;
    QTableWidget* m_table;
    QLabel* m_noProcesses;
    QPushButton* m_end;
    QPushButton* m_ignoreProgram;
    QPushButton* m_ignoreMemory;
    QPushButton* m_release;
    QPushButton* m_drain;
    QPushButton* m_return;
    NodeControls* m_nodeControls;
    std::vector<DeviceProcess> m_processes;
    bool m_drained = false;
    bool m_memoryIgnored = false;
};

} // namespace pitwall
