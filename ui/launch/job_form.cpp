#include "ui/launch/job_form.h"

#include "core/base/text.h"
#include "core/input/text_file.h"
#include "core/model/sweep.h"
#include "ui/kit/controls.h"
#include "ui/kit/form.h"
#include "ui/kit/theme.h"
#include "ui/launch/target_section.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLayout>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QSignalBlocker>
#include <QSizePolicy>
#include <QTabWidget>

namespace pitwall {
namespace {

QLabel* hint() {
    QLabel* made = wrappedLabel({}, "muted");
    made->setFont(textFont(0.9));
    return made;
}

std::vector<std::string> filledLines(const QPlainTextEdit* text) {
    auto lines = split(text->toPlainText().toStdString(), '\n');
    std::erase_if(lines, [](const std::string& line) { return trimmed(line).empty(); });
    return lines;
}

/// The original bytes if the text is still what they were shown as.
std::string keptOr(const QString& shown, const std::string& original) {
    return shown == toQt(original) ? original : shown.toStdString();
}

} // namespace

JobForm::JobForm() : m_form(new Form(this)), m_tabs(new QTabWidget) {
    setLayout(column({buildEssentials(), {m_tabs, 1}}, 12));
    const auto addTab = [this](const QString& title, QLayout* content) {
        m_tabs->addTab(widgetWith(column({content, Stretch{}}, 0, {0, 12, 0, 0})), title);
    };
    addTab(tr("Resources"), buildResources());
    addTab(tr("Sweep"), buildSweep());
    addTab(tr("Scheduling"), buildScheduling());
    addTab(tr("Variables"), buildEnvironment());
    addTab(tr("Target"), column({m_targetSection = new TargetSection(*m_form)}));
    m_native = codeEdit("native", {}, 3);
    m_native->setReadOnly(true);
    m_native->setLineWrapMode(QPlainTextEdit::NoWrap);
    m_native->setMaximumHeight(QWIDGETSIZE_MAX);
    m_native->setAccessibleName(tr("What the cluster would get"));
    m_tabs->addTab(widgetWith(column({m_native}, 0, {0, 12, 0, 0})), tr("Preview"));
    setNativeText({});
    showChosenTarget();
    connect(m_place, &QComboBox::currentTextChanged, this, &JobForm::showChosenTarget);
    // The form starts with one GPU, which a job on TPUs cannot have.
    connect(m_place, &QComboBox::currentTextChanged, this, [this] {
        if (const TargetStatus* status = chosenTarget(); status && !status->target.isCluster())
            findChild<QLineEdit*>("gpus")->clear();
    });
    connect(findChild<QLineEdit*>("tpus"), &QLineEdit::textChanged, this, [this](const QString& text) {
        if (!text.isEmpty())
            findChild<QLineEdit*>("gpus")->clear();
    });
    setFocusProxy(m_command);
    connect(m_form, &Form::edited, this, &JobForm::edited);
}

QLineEdit* JobForm::addLine(const QString& title, const char* field, const QString& placeholder) {
    QLineEdit* input = lineEdit(field, placeholder);
    m_form->addRow(title, input);
    return input;
}

QLayout* JobForm::buildEssentials() {
    QLayout* top = m_form->beginSection();
    m_command = codeEdit("command", tr("python train.py --lr 3e-4"), 3);
    m_shell = new QCheckBox(tr("Always use a shell"));
    m_shell->setToolTip(tr("A command with pipes, variables or wildcards gets one anyway."));
    m_eachLine = new QCheckBox(tr("Each line is a job"));
    m_form->addRow(tr("Command"), m_command, column({m_command, row({m_shell, m_eachLine, Stretch{}}, 18)}, 6));
    for (QCheckBox* option : {m_shell, m_eachLine})
        connect(option, &QCheckBox::toggled, this, &JobForm::edited);

    QLineEdit* directory = lineEdit("cwd", {});
    QPushButton* browse = button(tr("Browse…"), "browse");
    m_form->addRow(tr("Directory"), directory, row({directory, browse}));
    connect(browse, &QPushButton::clicked, this, [this, directory] {
        if (const QString chosen = QFileDialog::getExistingDirectory(this, tr("Directory"), directory->text());
            !chosen.isEmpty())
            directory->setText(chosen);
    });
    m_python = editableChoice("python_env", tr("As inherited; or pick a conda environment or virtualenv"));
    m_pythonHint = hint();
    m_pythonHint->setObjectName("pythonHint");
    m_form->addRow(tr("Environment"), m_python, column({m_python, m_pythonHint}, 3));

    QLayout* left = m_form->beginSection();
    m_form->addRow(tr("Run on"), m_place = editableChoice("on", tr("This machine")));
    QLayout* right = m_form->beginSection();
    addLine(tr("GPUs"), "gpus", tr("None"));
    return column({top, row({{left, 1}, {right, 1}}, 20)});
}

QLayout* JobForm::buildResources() {
    QLayout* left = m_form->beginSection();
    addLine(tr("GPU memory"), "gpu_memory", tr("Whole card; 20Gi shares it"));
    addLine(tr("CPUs to reserve"), "requests.cpu", tr("1, or none with GPUs"));
    addLine(tr("Memory to reserve"), "requests.memory", tr("None"));
    addLine(tr("Time limit"), "time", tr("None; or like 2h30m"));
    QLayout* right = m_form->beginSection();
    m_form->addRow(tr("GPU type"), m_gpuType = editableChoice("gpu_type", tr("Any")));
    addLine(tr("CPU limit"), "limits.cpu", tr("None"));
    addLine(tr("Memory limit"), "limits.memory", tr("None; or like 64Gi"));
    addLine(tr("Name"), "name", tr("From the command"));
    return row({{left, 1}, {right, 1}}, 20);
}

const TargetStatus* JobForm::chosenTarget() const {
    const std::string name = m_place->currentText().trimmed().section('/', 0, 0).toStdString();
    const auto found =
        std::ranges::find_if(m_targets, [&](const TargetStatus& status) { return status.target.name == name; });
    return found == m_targets.end() ? nullptr : &*found;
}

void JobForm::showChosenTarget() {
    const TargetStatus* status = chosenTarget();
    m_targetSection->setTarget(status);
    offerChoices(m_gpuType, status ? status->offers.gpuTypes : m_ownGpuTypes);
    m_pythonHint->setHidden(status && status->target.isCluster());
}

QLayout* JobForm::buildSweep() {
    QLayout* top = m_form->beginSection();
    m_form->addRow(tr("Sweep over"),
                   m_axes =
                       codeEdit("sweep", tr("lr=1e-3,1e-4 or seed=1..20, one a line; write {lr} in the command"), 2));
    m_form->addRow(tr("Fixed values"), m_parameters = codeEdit("params", tr("epochs=10, one a line"), 2));
    QLineEdit* workload = lineEdit("workload", tr("A run's cost, for estimates: epochs * len(files)"));
    m_workloadHint = label({}, "muted");
    m_workloadHint->setObjectName("workloadHint");
    m_form->addRow(tr("Workload"), workload, row({workload, m_workloadHint}));
    m_workloadHint->hide();
    connect(workload, &QLineEdit::textChanged, this,
            [this](const QString& text) { m_workloadHint->setHidden(text.isEmpty()); });
    QLayout* left = m_form->beginSection();
    addLine(tr("At most at once"), "max_parallel", tr("No cap"));
    QLayout* right = m_form->beginSection();
    addLine(tr("Halt after failures"), "halt_after", tr("%1; 0 is never").arg(defaultHaltAfter));
    return column({top, row({{left, 1}, {right, 1}}, 20)});
}

QLayout* JobForm::buildScheduling() {
    QLayout* section = m_form->beginSection();
    addLine(tr("Priority"), "priority", tr("0; higher goes first"));
    m_after = addLine(tr("After"), "after", tr("Ids of jobs or sweeps that must succeed first"));
    addLine(tr("Retries"), "retries", "0");
    addLine(tr("Longest wait"), "longest_wait", tr("For a template: refuse work past this much, like 8h"));
    m_form->addRow({}, m_hold = new QCheckBox(tr("Queue it held, to be released later")));
    return section;
}

QLayout* JobForm::buildEnvironment() {
    QLayout* section = m_form->beginSection();
    m_form->addRow(tr("Variables"), m_variables = codeEdit("env", tr("NAME=value, one a line"), 7));
    m_form->addRow({}, m_uuids = new QCheckBox(tr("Put UUIDs in CUDA_VISIBLE_DEVICES, in place of indices")));
    return section;
}

std::vector<std::pair<QLineEdit*, FieldText*>> JobForm::linesOf(JobEdit& edit) const {
    ResourceEdit& resources = edit.resources;
    ResourceMap& requests = resources.requests ? *resources.requests : resources.requests.emplace();
    ResourceMap& limits = resources.limits ? *resources.limits : resources.limits.emplace();
    const auto line = [this](const char* field) { return findChild<QLineEdit*>(field); };
    return {{line("name"), &edit.name},
            {line("cwd"), &edit.directory},
            {m_python->lineEdit(), &edit.pythonEnvironment},
            {line("gpus"), &resources.gpus},
            {m_gpuType->lineEdit(), &resources.gpuType},
            {line("gpu_memory"), &resources.gpuMemory},
            {line("requests.cpu"), &requests.cpu},
            {line("requests.memory"), &requests.memory},
            {line("limits.cpu"), &limits.cpu},
            {line("limits.memory"), &limits.memory},
            {line("time"), &edit.timeLimit},
            {line("workload"), &edit.workload},
            {line("max_parallel"), &edit.maxParallel},
            {line("halt_after"), &edit.haltAfter},
            {line("priority"), &edit.priority},
            {line("retries"), &edit.retries},
            {line("longest_wait"), &edit.longestWait},
            {m_place->lineEdit(), &edit.target}};
}

Result<JobEdit> JobForm::edit() const {
    return tryCall([this] {
        JobEdit edit{.templateName = m_loaded.templateName,
                     .shell = m_shell->isChecked(),
                     .exportUuids = m_uuids->isChecked(),
                     .held = m_hold->isChecked()};
        m_targetSection->readInto(edit);
        for (const auto& [input, value] : linesOf(edit)) {
            if (!input->text().trimmed().isEmpty())
                *value = input->text().trimmed().toStdString();
        }
        edit.directory = keptOr(toQt(edit.directory.value_or("")), m_loaded.directory.value_or(""));

        const std::string command = keptOr(m_command->toPlainText(), m_loaded.commandLine.value_or(""));
        if (!m_eachLine->isChecked()) {
            edit.commandLine = command;
        } else if (auto lines = parseCommandList(command)) {
            edit.lines = std::move(*lines);
        } else {
            throw ErrorException(badInput(lines.error().message, "command"));
        }

        const bool variablesKept = m_variables->toPlainText() == toQt(join(m_loaded.environment, "\n"));
        edit.environment = variablesKept ? m_loaded.environment : filledLines(m_variables);
        for (const std::string& line : filledLines(m_parameters))
            edit.parameters.push_back(parseParameter(line).orThrow());
        for (const std::string& line : filledLines(m_axes))
            edit.parameters.push_back(parseSweepAxis(line).orThrow());
        for (const QString& id : m_after->text().replace(',', ' ').split(' ', Qt::SkipEmptyParts))
            edit.after.push_back(id.toStdString());
        return edit;
    });
}

void JobForm::setEdit(const JobEdit& edit) {
    m_loaded = edit;
    for (const auto& [input, value] : linesOf(m_loaded))
        input->setText(toQt(value->value_or("")));
    m_command->setPlainText(toQt(edit.lines ? join(*edit.lines, "\n") : edit.commandLine.value_or("")));
    m_command->selectAll();
    m_eachLine->setChecked(edit.lines.has_value());
    m_shell->setChecked(edit.shell);
    m_hold->setChecked(edit.held);
    m_targetSection->setEdit(edit);
    m_uuids->setChecked(edit.exportUuids.value_or(false));
    m_after->setText(toQt(join(edit.after, ", ")));
    m_variables->setPlainText(toQt(join(edit.environment, "\n")));

    std::vector<std::string> fixed;
    std::vector<std::string> swept;
    for (const Parameter& parameter : edit.parameters) {
        if (parameter.values.size() == 1)
            fixed.push_back(parameter.name + '=' + parameter.values.front());
        else
            swept.push_back(sweepAxisText(parameter));
    }
    m_parameters->setPlainText(toQt(join(fixed, "\n")));
    m_axes->setPlainText(toQt(join(swept, "\n")));
    if (!swept.empty())
        m_tabs->setCurrentIndex(1);
}

void JobForm::offerPythonEnvironments(const std::vector<PythonEnvironment>& environments) {
    std::vector<std::string> folders;
    std::ranges::transform(environments, std::back_inserter(folders), &PythonEnvironment::directory);
    offerChoices(m_python, folders);
}

void JobForm::offerPlaces(const Machine& machine) {
    const bool wasKnown = chosenTarget() != nullptr;
    m_targets = machine.targets;
    m_ownGpuTypes.clear();
    std::vector<std::string> places;
    for (const TargetStatus& status : m_targets)
        places.push_back(status.target.name);
    for (const Device& device : machine.devices) {
        if (device.isGpu() && device.target == localTarget)
            m_ownGpuTypes.push_back(device.name);
        if (device.node)
            places.push_back(device.target + '/' + device.number());
    }
    offerChoices(m_place, places);
    showChosenTarget();
    // The same text now means another job, so what was said about it must be checked again.
    if (wasKnown != (chosenTarget() != nullptr))
        emit edited();
}

void JobForm::setPlace(const QString& place) {
    m_place->setEditText(place);
    m_tabs->setCurrentIndex(m_tabs->count() - 2);
}

void JobForm::setNativeText(const std::optional<std::string>& text) {
    m_tabs->setTabVisible(m_tabs->count() - 1, text.has_value());
    m_native->setPlainText(toQt(text.value_or("")));
}

void JobForm::setPythonHint(const QString& text) {
    m_pythonHint->setText(text);
}

void JobForm::suggestGpuMemory(Bytes size) {
    findChild<QLineEdit*>("gpu_memory")
        ->setPlaceholderText(tr("Whole card; %1 fits its peak").arg(toQt(bytesText(size))));
}

void JobForm::setWorkloadHint(const QString& text) {
    m_workloadHint->setText(text);
}

bool JobForm::showError(const Error& error, bool reveal) {
    QWidget* input = m_form->showError(error);
    for (int tab = 0; input && reveal && tab < m_tabs->count(); ++tab) {
        if (m_tabs->widget(tab)->isAncestorOf(input))
            m_tabs->setCurrentIndex(tab);
    }
    if (input && reveal)
        input->setFocus();
    return input && input->isVisible();
}

void JobForm::clearErrors() {
    m_form->clearErrors();
}

} // namespace pitwall
