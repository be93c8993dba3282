#include "ui/devices/device_dialog.h"

#include "core/display/device_facts.h"
#include "ui/kit/controls.h"
#include "ui/kit/fact_list.h"
#include "ui/kit/question.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"
#include "ui/targets/node_controls.h"

#include <QHeaderView>
#include <QLayout>
#include <QTableWidget>
#include <QTableWidgetItem>

namespace pitwall {

DeviceDialog::DeviceDialog(Session& session, std::string id, QWidget* parent)
    : QDialog(parent), m_session(session), m_id(std::move(id)), m_title(heading({}, 1.2)), m_state(wrappedLabel()),
      m_problem(wrappedLabel({}, "bad")), m_facts{new FactList, new FactList},
      m_table(plainTable({tr("Process"), tr("Pid"), tr("Owner"), tr("Memory"), tr("Idle for"), tr("Job")})),
      m_noProcesses(label({}, "muted")), m_end(button(tr("End process…"), "endProcess", "bad")),
      m_ignoreProgram(button({}, "ignoreProgram")), m_ignoreMemory(button({}, "ignoreMemory")),
      m_release(button(tr("Release driver"), "releaseDriver")), m_drain(button({}, "drain")),
      m_return(button(tr("Return to service"), "returnDevice")), m_nodeControls(new NodeControls(session)) {
    QPushButton* close = button(tr("Close"), "close");
    m_state->setObjectName("deviceState");
    m_problem->setObjectName("problem");
    m_end->setToolTip(tr("For a process of your own that is in no job"));
    m_ignoreProgram->setToolTip(tr("A program that is ignored never keeps jobs off a card"));
    m_ignoreMemory->setToolTip(tr("Whether memory that no visible process explains keeps jobs off this card"));
    m_release->setToolTip(tr("For %1, so that nvidia-smi can reset a card or change its MIG mode")
                              .arg(toQt(formatDuration(usualDriverRelease))));
    m_table->setAccessibleName(tr("Processes"));

    setLayout(column({m_title,
                      m_state,
                      row({{m_facts[0], 3}, {m_facts[1], 2}}, 18),
                      {m_table, 1},
                      m_noProcesses,
                      row({m_end, m_ignoreProgram, m_ignoreMemory, Stretch{}}),
                      m_nodeControls,
                      Stretch{},
                      m_problem,
                      row({m_drain, m_release, m_return, Stretch{}, close})},
                     10, {20, 18, 20, 16}));
    layout()->setSizeConstraint(QLayout::SetMinimumSize);
    setAttribute(Qt::WA_DeleteOnClose);
    m_table->setFixedHeight(fontMetrics().height() * 9);
    resize(840, 0);
    close->setFocus();

    connect(close, &QPushButton::clicked, this, &QDialog::accept);
    connect(m_nodeControls, &NodeControls::launchRequested, this, [this](const std::string& place) {
        accept();
        emit launchRequested(place);
    });
    connect(m_end, &QPushButton::clicked, this, &DeviceDialog::confirmEnd);
    connect(m_ignoreProgram, &QPushButton::clicked, this, [this] {
        const auto rule = ruleForChosenProgram();
        send(rule ? ConfigureRequest{.heedPrograms = {*rule}}
                  : ConfigureRequest{.ignorePrograms = {chosenProcess()->name.value()}});
    });
    connect(m_ignoreMemory, &QPushButton::clicked, this, [this] {
        send(m_memoryIgnored ? ConfigureRequest{.heedMemory = {m_id}} : ConfigureRequest{.ignoreMemory = {m_id}});
    });
    connect(m_release, &QPushButton::clicked, this,
            [this] { send(ConfigureRequest{.releaseDriver = usualDriverRelease}); });
    connect(m_return, &QPushButton::clicked, this, [this] { send(ReturnRequest{{m_id}}); });
    connect(m_drain, &QPushButton::clicked, this,
            [this] { send(m_drained ? ConfigureRequest{.resume = {m_id}} : ConfigureRequest{.drain = {m_id}}); });
    connect(m_table, &QTableWidget::itemSelectionChanged, this, &DeviceDialog::updateButtons);
    connect(&session, &Session::machineChanged, this, &DeviceDialog::refresh);
    refresh();
}

template <class Request>
void DeviceDialog::send(Request request) {
    m_problem->clear();
    m_session.call(this, std::move(request), [this](const auto& reply) {
        if (!reply)
            m_problem->setText(asSentence(toQt(reply.error().message)));
    });
}

void DeviceDialog::refresh() {
    const Device* device = findDevice(m_session.devices(), m_id);
    if (!device || m_session.outage())
        return accept();
    setWindowTitle(toQt(device->label()));
    m_title->setText(toQt(device->label() + " · " + device->name));
    m_state->setText(asSentence(toQt(std::string(nameOf(device->health)) +
                                     (device->healthReason ? ": it " + *device->healthReason : ""))) +
                     toQt(device->nextStep ? ' ' + *device->nextStep : ""));
    setStyleProperty(m_state, "tone",
                     device->health == Health::Healthy  ? "muted"
                     : device->health == Health::Faulty ? "bad"
                                                        : "warning");

    const auto facts = deviceDetails(*device, wallClock());
    const auto middle = facts.begin() + (std::ssize(facts) + 1) / 2;
    m_facts[0]->setFacts({facts.begin(), middle});
    m_facts[1]->setFacts({middle, facts.end()});

    m_drained = device->drained;
    m_drain->setText(m_drained ? tr("Resume") : tr("Drain"));
    m_drain->setHidden(device->host.has_value());
    m_memoryIgnored = device->memoryIgnored;
    m_ignoreMemory->setText(m_memoryIgnored ? tr("Heed unexplained memory") : tr("Ignore unexplained memory"));
    m_ignoreMemory->setVisible(!device->host && (device->unexplainedMemoryBytes || m_memoryIgnored));
    m_release->setVisible(!device->host && device->vendor == Vendor::Nvidia && !m_session.machine()->driver.released);
    m_return->setVisible((device->quarantined || !device->brokenPeers.empty()) && !device->host &&
                         (!device->node || device->node->recoverable));
    m_nodeControls->setVisible(device->node.has_value());
    for (QPushButton* forProcess : {m_end, m_ignoreProgram})
        forProcess->setHidden(device->target != localTarget || device->readings.knownProcesses().empty());
    if (device->node)
        m_nodeControls->setNode(*device);
    showProcesses(*device);
}

void DeviceDialog::showProcesses(const Device& device) {
    // The selection follows the process, not the row.
    const int chosen = chosenProcess() ? chosenProcess()->pid : -1;
    m_processes = device.readings.knownProcesses();
    m_table->setRowCount(static_cast<int>(m_processes.size()));
    m_table->clearSelection();
    for (int row = 0; const DeviceProcess& process : m_processes) {
        const std::array<std::string, 6> cells{process.name.value_or("not visible"),
                                               std::to_string(process.pid),
                                               process.owner.value_or("n/a"),
                                               process.memoryBytes ? formatBytes(*process.memoryBytes) : "n/a",
                                               process.idle ? formatDuration(*process.idle) : "",
                                               process.job        ? toString(*process.job)
                                               : process.ignored  ? "none; ignored"
                                               : !process.compute ? "none; harmless"
                                                                  : "none"};
        for (int column = 0; const std::string& cell : cells)
            m_table->setItem(row, column++, new QTableWidgetItem(toQt(printable(cell))));
        if (process.pid == chosen)
            m_table->selectRow(row);
        ++row;
    }
    m_table->setHidden(m_processes.empty());
    m_noProcesses->setVisible(m_processes.empty() && (device.target == localTarget || device.readings.processes));
    m_noProcesses->setText(device.readings.processes ? tr("No process is using it.")
                                                     : tr("The driver does not list its processes."));
    updateButtons();
}

const DeviceProcess* DeviceDialog::chosenProcess() const {
    const auto rows = m_table->selectionModel()->selectedRows();
    return rows.isEmpty() || rows.first().row() >= std::ssize(m_processes)
               ? nullptr
               : &m_processes[static_cast<std::size_t>(rows.first().row())];
}

std::optional<std::string> DeviceDialog::ruleForChosenProgram() const {
    const DeviceProcess* process = chosenProcess();
    for (const std::string& name : m_session.machine()->settings.ignoredPrograms) {
        if (process && process->isProgram(name))
            return name;
    }
    return std::nullopt;
}

void DeviceDialog::updateButtons() {
    const DeviceProcess* process = chosenProcess();
    m_end->setEnabled(process && process->own && process->compute && !process->job);
    m_ignoreProgram->setText(ruleForChosenProgram() ? tr("Heed this program") : tr("Always ignore this program"));
    m_ignoreProgram->setEnabled(process && process->name && !process->job);
}

void DeviceDialog::confirmEnd() {
    const DeviceProcess process = *chosenProcess();
    confirm(this,
            {tr("End this process?"),
             tr("It is asked to end, and is forced to after %1.").arg(toQt(formatDuration(defaultGrace))), tr("End it"),
             label(toQt(process.summary()))},
            [this, process] {
                send(EndProcessRequest{process.pid, process.startTicks});
            });
}

} // namespace pitwall
