#include "ui/launch/job_form.h"

#include "core/base/shell_words.h"
#include "core/base/text.h"
#include "core/input/command_list.h"
#include "core/model/job.h"
#include "core/system/file.h"
#include "core/targets/registry/kind_traits.h"
#include "ui/kit/controls.h"
#include "ui/kit/form.h"
#include "ui/kit/theme.h"
#include "ui/launch/path_completion.h"

#include <QAbstractTextDocumentLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QTabWidget>

namespace pitwall {
namespace {

using Tab = JobField::Tab;

constexpr std::array tabTitles{std::pair(Tab::Resources, "Resources"),  std::pair(Tab::Sweep, "Sweep"),
                               std::pair(Tab::Metrics, "Metrics"),      std::pair(Tab::Scheduling, "Scheduling"),
                               std::pair(Tab::Stopping, "Stopping"),    std::pair(Tab::Variables, "Variables"),
                               std::pair(Tab::Target, "Target options")};

/// The rows that a batch script's #SBATCH lines fill, other than those of its array.
constexpr std::array scriptRows{"name", "gpus", "gpu_type", "requests.cpu", "requests.memory", "time"};

int indexOfTab(Tab tab) {
    return static_cast<int>(std::ranges::find(tabTitles, tab, &std::pair<Tab, const char*>::first) - tabTitles.begin());
}

/// What cannot be read is reported when the form is checked.
std::optional<ScriptRequest> scriptRequestIn(const std::string& text) {
    auto read = tryCall([&] { return ScriptRequest(text); });
    return read && hasDirectives(text) ? std::optional(std::move(*read)) : std::nullopt;
}

} // namespace

JobForm::JobForm()
    : m_form(new Form(this)), m_tabs(new QTabWidget), m_shell(new QCheckBox(tr("Always use a shell"))),
      m_eachLine(new QCheckBox(tr("Each line is a job"))), m_pythonHint(wrappedLabel({}, "muted")),
      m_workloadHint(label({}, "muted")), m_noTargetHint(wrappedLabel({}, "muted")),
      m_native(codeEdit("native", {}, 3)) {
    setLayout(column({buildTab(Tab::Top), {m_tabs, 1}}, 12));
    for (const auto& [tab, title] : tabTitles)
        m_tabs->addTab(widgetWith(column({buildTab(tab), Stretch{}}, 0, {0, 12, 0, 0})), tr(title));
    m_tabs->addTab(widgetWith(column({m_native}, 0, {0, 12, 0, 0})), tr("Preview"));
    m_native->setReadOnly(true);
    m_native->setLineWrapMode(QPlainTextEdit::NoWrap);
    m_native->setMaximumHeight(QWIDGETSIZE_MAX);
    m_native->setAccessibleName(tr("What the cluster would get"));
    m_shell->setToolTip(tr("A command with pipes, variables or wildcards gets one anyway."));
    m_pythonHint->setObjectName("pythonHint");
    m_pythonHint->setFont(textFont(0.9));
    m_workloadHint->setObjectName("workloadHint");
    m_workloadHint->hide();
    setNativeText({});
    showChosenTarget();
    setFocusProxy(findChild<QWidget*>("command"));

    // The form starts with one GPU, which a job on TPUs cannot have.
    connect(findChild<QComboBox*>("on"), &QComboBox::currentTextChanged, this, [this] {
        showChosenTarget();
        if (const TargetStatus* status = chosenTarget(); status && traitsOf(status->target.kind).grantsNodes)
            m_inputs.at("gpus").setText({});
    });
    connect(findChild<QLineEdit*>("tpus"), &QLineEdit::textChanged, this, [this](const QString& text) {
        if (!text.isEmpty())
            m_inputs.at("gpus").setText({});
    });
    connect(findChild<QLineEdit*>("workload"), &QLineEdit::textChanged, this,
            [this](const QString& text) { m_workloadHint->setHidden(text.isEmpty()); });
    connect(findChild<QPlainTextEdit*>("command"), &QPlainTextEdit::textChanged, this, &JobForm::showDirectives);
    connect(findChild<QPlainTextEdit*>("command")->document()->documentLayout(),
            &QAbstractTextDocumentLayout::documentSizeChanged, this, &JobForm::fitCommand, Qt::QueuedConnection);
    completePaths(*findChild<QWidget*>("cwd"), [] { return QDir::currentPath(); });
    completePaths(*findChild<QWidget*>("command"),
                  [this] { return toQt(absolutePath(m_inputs.at("cwd").text().toStdString(), currentDirectory())); });
    connect(findChild<QCheckBox*>("freeze"), &QCheckBox::clicked, this, [this] { m_freezingIsChosen = true; });
    for (QCheckBox* option : {m_shell, m_eachLine})
        connect(option, &QCheckBox::toggled, this, &JobForm::edited);
    connect(m_form, &Form::edited, this, &JobForm::edited);
}

QLayout* JobForm::buildTab(Tab tab) {
    QBoxLayout* all = tab == Tab::Target ? column({m_noTargetHint}) : column({});
    if (QLayout* whole = buildSide(tab, JobField::Side::Whole))
        all->addLayout(whole);
    if (QLayout* left = buildSide(tab, JobField::Side::Left))
        all->addLayout(row({{left, 1}, {buildSide(tab, JobField::Side::Right), 1}}, 20));
    return all;
}

/// Null if it has no row.
QLayout* JobForm::buildSide(Tab tab, JobField::Side side) {
    std::multimap<int, const JobField*> lines;
    for (const JobField& field : jobFields()) {
        if (field.row.tab == tab && field.row.side == side)
            lines.emplace(field.row.line, &field);
    }
    QLayout* section = lines.empty() ? nullptr : m_form->beginSection();
    for (const auto& [line, field] : lines)
        m_inputs.try_emplace(field->key, *field, *m_form, std::bind_front(&JobForm::surround, this, field->key));
    return section;
}

QLayout* JobForm::surround(std::string_view key, QWidget* input) {
    if (key == "command")
        return column({input, row({m_shell, m_eachLine, Stretch{}}, 18)}, 6);
    if (key == "python_env")
        return column({input, m_pythonHint}, 3);
    if (key == "workload")
        return row({input, m_workloadHint});
    if (key != "cwd")
        return nullptr;
    QPushButton* browse = button(tr("Browse…"), "browse");
    connect(browse, &QPushButton::clicked, this, [this] {
        FieldInput& directory = m_inputs.at("cwd");
        if (const QString chosen = QFileDialog::getExistingDirectory(this, tr("Directory"), directory.text());
            !chosen.isEmpty())
            directory.setText(chosen);
    });
    return row({input, browse});
}

const TargetStatus* JobForm::chosenTarget() const {
    const std::string name = m_inputs.at("on").text().trimmed().section('/', 0, 0).toStdString();
    const auto found =
        std::ranges::find_if(m_targets, [&](const TargetStatus& status) { return status.target.name == name; });
    return found == m_targets.end() ? nullptr : &*found;
}

bool JobForm::shows(const JobField& field) const {
    const TargetStatus* status = chosenTarget();
    return field.row.tab != Tab::Target || (status && traitsOf(status->target.kind).takes.fields.contains(field.key));
}

void JobForm::showChosenTarget() {
    const TargetStatus* status = chosenTarget();
    const ClusterOptions written =
        m_script && status && traitsOf(status->target.kind).takes.directives ? m_script->cluster : ClusterOptions();
    const JobEdit usual =
        editFor(JobSpec{.cluster = written.over(status ? status->target.defaults : ClusterOptions())});
    for (auto& [key, input] : m_inputs) {
        const JobField& field = input.field();
        if (field.row.choices)
            input.offer((status ? status->offers : m_ownChoices).*field.row.choices);
        // A row with text in it stays, to show why the target refuses it.
        if (field.row.tab == Tab::Resources && field.need.what && !field.need.arises && field.isLine())
            m_form->setRowVisible(field.key, !status || !input.text().isEmpty() ||
                                                 traitsOf(status->target.kind).takes.fields.contains(field.key));
        if (field.row.tab != Tab::Target)
            continue;
        m_form->setRowVisible(field.key, shows(field));
        const auto items = usual.items(field);
        if (field.shape != JobField::Shape::Switch)
            input.setHint(toQt(usual.text(key).value_or(items.empty() ? field.row.hint : join(items, ", "))));
        else if (key == "restricted")
            findChild<QCheckBox*>("restricted")
                ->setText(usual.isOn(key) ? tr("Restricted, as the target always is") : tr(field.row.hint));
    }
    if (status && traitsOf(status->target.kind).grantsNodes)
        m_inputs.at("worker_cwd").setHint(tr("The workers' home folder"));
    m_noTargetHint->setHidden(status != nullptr);
    m_noTargetHint->setText(m_inputs.at("on").text().contains(',')
                                ? tr("It goes to whichever of these has room first, with that target's own defaults.")
                                : tr("Choose a target above, and its options appear here."));
    m_pythonHint->setHidden(status && traitsOf(status->target.kind).ownQueue);
}

Result<JobEdit> JobForm::edit() const {
    return tryCall([this] {
        JobEdit edit{{{"shell", m_shell->isChecked()}}};
        if (m_templateName)
            edit.values["template"] = *m_templateName;
        for (const JobField& field : jobFields()) {
            if (field.row.tab != Tab::None && shows(field))
                m_inputs.at(field.key).readInto(edit);
        }
        if (m_eachLine->isChecked()) {
            auto lines = parseCommandList(edit.text("command").value_or(""));
            edit.lines = lines ? std::move(*lines) : throw ErrorException(badInput(lines.error().message, "command"));
            edit.values.erase("command");
        } else if (const FieldText text = edit.text("command");
                   text && (hasDirectives(*text) || text == m_loadedScript)) {
            edit.values["script"] = *text;
            edit.values["command"] = m_scriptWords;
            edit.values["shell"] = false;
            // A row that has been emptied overrules the script, as any other text there does.
            for (const char* key : scriptRows)
                edit.values.try_emplace(key, std::string());
        }
        return edit;
    });
}

void JobForm::setEdit(JobEdit edit) {
    if (edit.lines)
        edit.values["command"] = join(*edit.lines, "\n");
    m_loadedScript = edit.text("script");
    m_scriptWords = {"script"};
    if (m_loadedScript) {
        const FieldText typed = edit.text("command");
        m_scriptWords = typed ? parseCommandLine(*typed).valueOr({}).words : edit.items(*findJobField("command"));
        edit.values["command"] = *m_loadedScript;
    }
    m_script = scriptRequestIn(edit.text("command").value_or(""));
    edit.values.try_emplace("requeue", true);
    m_templateName = edit.text("template");
    // A template or an earlier job has had its say.
    m_freezingIsChosen |= edit.lines || edit.text("command") > "";
    for (auto& [key, input] : m_inputs)
        input.load(edit);
    // Naming TPUs has just cleared it. A job that asks for both must be refused, and not quietly changed.
    m_inputs.at("gpus").load(edit);
    findChild<QPlainTextEdit*>("command")->selectAll();
    m_eachLine->setChecked(edit.lines.has_value());
    m_shell->setChecked(edit.isOn("shell"));
    if (!m_inputs.at("sweep").text().isEmpty())
        m_tabs->setCurrentIndex(indexOfTab(Tab::Sweep));
    showChosenTarget();
}

JobEdit JobForm::typed() const {
    JobEdit all{{{"shell", m_shell->isChecked()}, {"each_line", m_eachLine->isChecked()}}};
    for (const auto& [key, input] : m_inputs) {
        if (input.field().shape == JobField::Shape::Switch)
            input.readInto(all);
        else
            all.values[std::string(key)] = input.text().toStdString();
    }
    return all;
}

void JobForm::setTyped(const JobEdit& typed) {
    // First, as a batch script fills other rows.
    m_inputs.at("command").setText(toQt(typed.text("command").value_or("")));
    for (auto& [key, input] : m_inputs) {
        if (input.field().shape == JobField::Shape::Switch)
            input.load(typed);
        else
            input.setText(toQt(typed.text(key).value_or("")));
    }
    m_shell->setChecked(typed.isOn("shell"));
    m_eachLine->setChecked(typed.isOn("each_line"));
    m_freezingIsChosen = true;
    findChild<QPlainTextEdit*>("command")->selectAll();
}

void JobForm::keepToOneRun() {
    m_eachLine->hide();
    for (const Tab tab : {Tab::Sweep, Tab::Metrics})
        m_tabs->setTabVisible(indexOfTab(tab), false);
}

void JobForm::fitCommand() {
    constexpr int fewestLines = 3;
    constexpr int mostLines = 12;
    auto* command = findChild<QPlainTextEdit*>("command");
    // A plain text document gives its height in lines.
    const int lines = std::clamp(static_cast<int>(command->document()->size().height()), fewestLines, mostLines);
    command->setFixedHeight(heightForLines(*command, lines));
}

void JobForm::setCommand(const std::string& text, const std::string& scriptName) {
    m_scriptWords = {scriptName};
    m_eachLine->setChecked(false);
    m_inputs.at("command").setText(toQt(text));
}

/// The fields that a batch script has a say in follow its #SBATCH lines, whenever those change what it asks for.
void JobForm::showDirectives() {
    const auto asked = [](const std::optional<ScriptRequest>& script) {
        JobSpec spec;
        if (script) {
            script->applyTo(spec);
            spec.cluster.requeues = script->cluster.requeues;
        }
        return spec;
    };
    const JobSpec before = asked(std::exchange(m_script, scriptRequestIn(m_inputs.at("command").text().toStdString())));
    if (const JobSpec now = asked(m_script); m_script && now != before) {
        const JobEdit edit = editFor(now);
        for (const char* key : scriptRows)
            m_inputs.at(key).load(edit);
        for (const char* key : {"sweep", "max_parallel", "halt_after", "requeue"})
            m_inputs.at(key).load(edit);
    }
    showChosenTarget();
}

void JobForm::offerPythonEnvironments(const std::vector<PythonEnvironment>& environments) {
    std::vector<std::string> folders;
    std::ranges::transform(environments, std::back_inserter(folders), &PythonEnvironment::directory);
    m_inputs.at("python_env").offer(folders);
}

void JobForm::suggestFreezing(bool isInGitTree) {
    // A target that has a checkout of its own is meant to run that.
    const TargetStatus* status = chosenTarget();
    if (!m_freezingIsChosen)
        findChild<QCheckBox*>("freeze")->setChecked(isInGitTree && (!status || status->target.copiesDirectory));
}

void JobForm::offerPlaces(const Machine& machine) {
    const bool wasKnown = chosenTarget() != nullptr;
    m_targets = machine.targets;
    m_ownChoices = {};
    std::vector<std::string> places;
    for (const TargetStatus& status : m_targets)
        places.push_back(status.target.name);
    std::vector<std::string> anywhere{std::string(localTarget)};
    for (const TargetStatus& status : m_targets) {
        if (traitsOf(status.target.kind).ownQueue && !status.noJobsReason)
            anywhere.push_back(status.target.name);
    }
    if (anywhere.size() > 1)
        places.push_back(join(anywhere, ","));
    for (const Device& device : machine.devices) {
        if (device.isGpu() && device.target == localTarget)
            m_ownChoices.gpuTypes.push_back(device.name);
        if (device.node)
            places.push_back(device.target + '/' + device.number());
    }
    m_inputs.at("on").offer(places);
    showChosenTarget();
    // The same text now means another job, so what was said about it must be checked again.
    if (wasKnown != (chosenTarget() != nullptr))
        emit edited();
}

void JobForm::setPlace(const QString& place) {
    m_inputs.at("on").setText(place);
    m_tabs->setCurrentIndex(indexOfTab(Tab::Target));
}

void JobForm::setRowVisible(const std::string& field, bool visible) {
    m_form->setRowVisible(field, visible);
}

void JobForm::setNativeText(const std::optional<std::string>& text) {
    m_tabs->setTabVisible(m_tabs->count() - 1, text.has_value());
    m_native->setPlainText(toQt(text.value_or("")));
}

void JobForm::setPythonHint(const QString& text) {
    m_pythonHint->setText(text);
}

void JobForm::suggestGpuMemory(Bytes size) {
    m_inputs.at("gpu_memory").setHint(tr("Whole card; %1 fits its peak").arg(toQt(bytesText(size))));
}

void JobForm::setWorkloadHint(const QString& text) {
    m_workloadHint->setText(text);
}

bool JobForm::showError(const Error& error, bool reveal) {
    QWidget* input = m_form->showError(error.field == "script" ? Error{error.kind, error.message, "command"} : error);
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
