#include "ui/launch/launch_dialog.h"

#include "core/base/shell_script.h"
#include "core/base/shell_words.h"
#include "core/client/job_documents.h"
#include "core/client/spec_builder.h"
#include "core/code/git_tree.h"
#include "core/display/target_load.h"
#include "core/input/job_warnings.h"
#include "core/model/interactive.h"
#include "core/system/identity.h"
#include "core/system/spawn.h"
#include "ui/kit/controls.h"
#include "ui/kit/theme.h"
#include "ui/launch/job_form.h"
#include "ui/session/session.h"

#include <QFileDialog>
#include <QInputDialog>
#include <QKeySequence>
#include <QMenu>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QScreen>
#include <QScrollArea>
#include <QShortcut>

namespace pitwall {
namespace {

constexpr int runsPreviewed = 100;
constexpr int checkDelayMs = 150;

struct PythonChoices {
    std::vector<PythonEnvironment> environments;
    /// The program that `python` would run.
    std::optional<std::string> python;
};

PythonChoices findPython(Environment environment, const std::string& directory, const FieldText& chosen) {
    PythonChoices choices{findPythonEnvironments(environment, directory)};
    if (chosen && !chosen->empty()) {
        const auto resolved = resolvePythonEnvironment(*chosen, environment, directory);
        if (!resolved)
            return choices;
        activate(resolved->directory, environment);
    }
    for (const char* name : {"python3", "python"}) {
        if (const auto program = findProgram(name, environment, directory))
            choices.python = *program;
    }
    return choices;
}

std::string directoryOf(const JobEdit& edit) {
    return absolutePath(edit.text("cwd").value_or(""), currentDirectory());
}

/// A batch script's runs all have one command, and differ only in their parameters.
std::string runLine(const PlannedRun& run, const JobSpec& spec) {
    std::string line = commandText(run.command, spec.shell || !spec.lines.empty());
    for (const auto& [name, value] : spec.script ? run.parameters : Bindings())
        line += "  " + name + '=' + value;
    return line;
}

QString menuText(const std::string& text) {
    return toQt(abbreviated(text, 80)).replace('&', "&&");
}

QPushButton* menuButton(const QString& text, const char* name, QMenu* menu) {
    QPushButton* made = button(text, name);
    made->setMenu(menu);
    return made;
}

} // namespace

LaunchDialog::LaunchDialog(Session& session, QWidget* parent)
    : QDialog(parent), m_session(session), m_title(heading(tr("Launch a job"), 1.3)), m_form(new JobForm),
      m_recent(new QMenu(this)), m_templates(new QMenu(this)), m_runs(codeEdit("runs", {}, 3)),
      m_room(wrappedLabel({}, "muted")), m_message(wrappedLabel({}, "warning")),
      m_correct(button(tr("Correct the command"), "correctCommand")),
      m_launch(button(tr("Launch"), "launch", "primary")),
      m_replace(button(tr("Change the waiting one instead"), "changeInstead")) {
    QPushButton* openButton = button(tr("Open file…"), "openFile");
    QPushButton* cancel = button(tr("Cancel"), "cancel");
    m_sources = widgetWith(row({menuButton(tr("Recent…"), "recent", m_recent),
                                menuButton(tr("Templates…"), "templates", m_templates), openButton}));
    setLayout(column({row({m_title, Stretch{}, m_sources}),
                      {scrolling(widgetWith(column({m_form}))), 1},
                      m_runs,
                      m_room,
                      m_message,
                      row({m_correct, Stretch{}, cancel, m_replace, m_launch})},
                     12, {20, 16, 20, 16}));
    setWindowTitle(tr("Launch a job"));
    setAttribute(Qt::WA_DeleteOnClose);
    openButton->setToolTip(tr("A script, a JSON job file, or a text file of one command a line"));
    m_launch->setToolTip("Ctrl+Enter");
    m_message->setObjectName("launchMessage");
    m_message->setFont(textFont(0.9));
    m_room->setObjectName("launchRoom");
    m_room->setFont(textFont(0.9));
    m_runs->setReadOnly(true);
    m_runs->setLineWrapMode(QPlainTextEdit::NoWrap);
    m_runs->setAccessibleName(tr("The runs of the sweep"));
    m_runs->hide();
    m_correct->hide();
    m_replace->hide();
    resize(QSize(fontMetrics().height() * 49, fontMetrics().height() * 42)
               .boundedTo(screen()->availableSize() - QSize(20, 50)));

    // A cluster may first answer after the form has opened.
    const auto offerPlaces = [this] {
        if (m_session.machine())
            m_form->offerPlaces(*m_session.machine());
        showRoom();
    };
    offerPlaces();
    connect(&session, &Session::machineChanged, this, offerPlaces);
    const bool hasGpus = std::ranges::any_of(
        session.devices(), [](const Device& device) { return device.isGpu() && device.target == localTarget; });
    m_form->setEdit({{{"cwd", currentDirectory()},
                      {"gpus", hasGpus ? "1" : "0"},
                      {"halt_in_a_row", std::to_string(defaultHaltAfter)}}});
    m_form->setFocus();

    m_checkDelay.setSingleShot(true);
    connect(&m_checkDelay, &QTimer::timeout, this, &LaunchDialog::check);
    connect(m_form, &JobForm::edited, this, [this] {
        m_touched = true;
        m_checkDelay.start(checkDelayMs);
    });
    connect(m_correct, &QPushButton::clicked, this, [this] {
        if (auto edit = m_form->edit()) {
            edit->values["command"] = m_corrected.value_or("");
            m_form->setEdit(*edit);
        }
    });
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(m_replace, &QPushButton::clicked, this, &LaunchDialog::saveChanges);
    connect(m_launch, &QPushButton::clicked, this, &LaunchDialog::launch);
    connect(openButton, &QPushButton::clicked, this, [this] {
        if (const QString path =
                QFileDialog::getOpenFileName(this, tr("Open a script, a job file or a list of commands"));
            !path.isEmpty())
            openFile(path);
    });
    for (const char* keys : {"Ctrl+Return", "Ctrl+Enter"})
        new QShortcut(QKeySequence(keys), this, this, [this] { launch(); });
    loadLibrary(true);
    check();
}

void LaunchDialog::loadLibrary(bool prefill) {
    m_session.call(this, LibraryRequest{}, [this, prefill](const Result<SavedSpecs>& library) {
        fillMenus(library.valueOr({}));
        if (!library || !prefill || m_touched || library->recent.empty())
            return;
        // The next job most often runs where the last one did. The rest is a click away, under Recent.
        JobEdit edit = *m_form->edit();
        edit.values["cwd"] = library->recent.front().directory;
        edit.values["python_env"] = library->recent.front().pythonEnvironment.value_or("");
        m_form->setEdit(edit);
    });
}

void LaunchDialog::fillMenus(const SavedSpecs& library) {
    const auto offer = [this](QMenu* menu, const std::string& title, JobSpec spec) {
        spec.directory = absolutePath(spec.directory, currentDirectory());
        spec.after.clear();
        spec.beginsAt.reset();
        menu->addAction(menuText(title), this, [this, spec = std::move(spec)] { m_form->setEdit(editFor(spec)); });
    };
    m_recent->clear();
    for (const JobSpec& spec : library.recent)
        offer(m_recent,
              spec.lines.empty() ? commandText(spec.command, spec.shell)
                                 : counted(std::ssize(spec.lines), "line") + ": " + spec.lines.front(),
              spec);
    if (library.recent.empty())
        m_recent->addAction(tr("Your launches will be listed here"))->setEnabled(false);

    m_templates->clear();
    for (const auto& [name, spec] : library.templates)
        offer(m_templates, name, spec);
    m_templates->addSeparator();
    m_templates->addAction(tr("Save this form as a template…"), this, &LaunchDialog::saveTemplate);
    QMenu* removal = m_templates->addMenu(tr("Delete"));
    removal->setEnabled(!library.templates.empty());
    for (const auto& entry : library.templates) {
        removal->addAction(menuText(entry.first), this, [this, name = entry.first] {
            m_session.send(TemplateRequest{name});
            loadLibrary(false);
        });
    }
}

void LaunchDialog::setTitle(const QString& title) {
    setWindowTitle(title);
    m_title->setText(title);
}

void LaunchDialog::repurpose(const QString& title, const QString& action, QWidget* fields, Taker taker) {
    setTitle(title);
    m_launch->setText(action);
    static_cast<QBoxLayout*>(layout())->insertWidget(layout()->indexOf(m_runs), fields);
    m_taker = std::move(taker);
    m_form->setRowVisible("max_parallel", false);
}

void LaunchDialog::setKind(Kind kind) {
    m_kind = kind;
    if (kind != Kind::Job && !m_edits)
        setTitle(kind == Kind::Shell ? tr("Open a shell") : tr("Start a notebook"));
}

void LaunchDialog::startAs(Kind kind) {
    setKind(kind);
    m_sources->hide();
    m_form->keepToOneRun();
    JobEdit edit = m_form->edit().valueOr({});
    edit.values["command"] = kind == Kind::Shell ? std::string(usersShell) : "jupyter lab";
    edit.values["requeue"] = false;
    m_form->setEdit(edit);
}

std::optional<JobEdit> LaunchDialog::draft() const {
    const JobEdit edit = m_form->typed();
    return trimmed(edit.text("command").value_or("")).empty() ? std::nullopt : std::optional(edit);
}

void LaunchDialog::restoreDraft(JobEdit draft) {
    if (const FieldText place = m_form->typed().text("on"); place > "")
        draft.values["on"] = *place;
    m_form->setTyped(draft);
}

void LaunchDialog::aimAt(const std::string& place) {
    m_form->setPlace(toQt(place));
}

void LaunchDialog::openFile(const QString& path) {
    const std::string file = path.toStdString();
    if (!path.endsWith(".json", Qt::CaseInsensitive) && !path.endsWith(".jsonc", Qt::CaseInsensitive)) {
        const auto read = [file](Client&, const Submitter&) {
            const auto command = commandForScript(file).orThrow();
            return command ? JobEdit{{{"command", *command}}} : JobEdit{.lines = readCommandList(file).orThrow()};
        };
        m_session.perform(Lane::Chores, this, read, [this, file](const Result<JobEdit>& opened) {
            if (opened && !opened->lines)
                return m_form->setCommand(opened->text("command").value(), file);
            auto edit = opened ? m_form->edit() : opened.error();
            if (!edit)
                return showError(edit.error(), true);
            edit->lines = opened->lines;
            edit->values.erase("script");
            m_form->setEdit(*edit);
        });
        return;
    }
    const auto read = [file](Client& client, const Submitter&) {
        return SpecBuilder(client, parentDirectory(file)).buildFromFile(file).orThrow();
    };
    m_session.perform(Lane::Chores, this, read, [this](const Result<std::vector<JobSpec>>& specs) {
        if (!specs)
            return showError(specs.error(), false);
        if (specs->size() == 1)
            return m_form->setEdit(editFor(specs->front()));
        auto* question = new QMessageBox(QMessageBox::NoIcon, tr("Launch"),
                                         tr("The file has %1 entries. Launch them all?").arg(specs->size()),
                                         QMessageBox::Ok | QMessageBox::Cancel, this);
        question->setAttribute(Qt::WA_DeleteOnClose);
        connect(question->button(QMessageBox::Ok), &QPushButton::clicked, this, [this, all = *specs] { submit(all); });
        question->open();
    });
}

Result<JobSpec> LaunchDialog::spec() const {
    auto edit = m_form->edit();
    if (!edit)
        return edit.error();
    edit->values["cwd"] = directoryOf(*edit);
    auto built = applyEdit({}, *edit);
    if (!built || m_kind == Kind::Job)
        return built;
    if (m_kind == Kind::Shell && built->target && !lookUp(built->environment, "TERM"))
        setVariable(built->environment, "TERM", "xterm-256color");
    return m_kind == Kind::Shell ? asShell(std::move(*built)) : asNotebook(std::move(*built), randomToken());
}

void LaunchDialog::showRoom() {
    auto edit = m_form->edit();
    // Where there is room is worth knowing before there is a command.
    if (edit && !edit->lines && !edit->text("script"))
        edit->values["command"] = "true";
    const auto wanted = edit ? applyEdit({}, *edit) : edit.error();
    m_room->setText(wanted && m_session.machine() && !m_session.outage()
                        ? toQt(whereItFits(*wanted, *m_session.machine()))
                        : QString());
    m_room->setVisible(!m_room->text().isEmpty());
}

void LaunchDialog::check() {
    showRoom();
    const int number = ++m_checkNumber;
    auto edit = m_form->edit();
    if (edit) {
        const auto find = [directory = directoryOf(*edit),
                           chosen = edit->text("python_env")](Client&, const Submitter& submitter) {
            return findPython(submitter.environment, directory, chosen);
        };
        m_session.perform(Lane::Checks, this, find, [this](const Result<PythonChoices>& found) {
            if (!found)
                return m_form->setPythonHint(toQt(found.error().message));
            m_form->offerPythonEnvironments(found->environments);
            m_form->setPythonHint(found->python ? tr("Python will be %1").arg(toQt(*found->python))
                                                : tr("No Python was found there."));
        });
        const auto isTracked = [directory = directoryOf(*edit)](Client&, const Submitter& submitter) {
            const auto tree = GitTree::around(directory, submitter.environment);
            return tree && !tree->output({"-C", directory, "ls-files"}).empty();
        };
        m_session.perform(Lane::Checks, this, isTracked,
                          [this](const Result<bool>& tracked) { m_form->suggestFreezing(tracked.valueOr(false)); });
    }
    // An empty command is where everyone starts, and is no error until they press Launch.
    if (edit && !edit->lines && !edit->text("script") && trimmed(edit->text("command").value_or("")).empty())
        return showPreview({});

    const auto ask = [spec = spec(), inheritFrom = m_inheritFrom](Client& client, const Submitter& submitter) {
        Preview preview =
            client.call(PreviewRequest{{{}, {Result(spec).orThrow()}, submitter, inheritFrom}, runsPreviewed})
                .orThrow()
                .front();
        if (const auto call = batchScriptRunBy(*spec))
            preview.warnings.push_back(call->warning());
        if (const auto script = scriptRunFirst(*spec); script && !exists(absolutePath(*script, spec->directory)))
            preview.warnings.push_back(
                fmt::format("There is no {} in {}.", abbreviated(*script, 200), spec->directory));
        return preview;
    };
    m_session.perform(Lane::Checks, this, ask, [this, number](const Result<Preview>& preview) {
        if (number == m_checkNumber)
            preview ? showPreview(*preview) : showError(preview.error(), false);
    });
}

void LaunchDialog::showPreview(const Preview& preview) {
    m_form->clearErrors();
    auto warnings = preview.warnings;
    if (const auto edit = m_form->edit())
        std::ranges::move(warningsFor(*edit), std::back_inserter(warnings));
    m_corrected = preview.correctedCommand;
    m_correct->setVisible(m_corrected.has_value());
    if (const Machine* machine = m_session.machine(); machine && machine->logoutWarning)
        warnings.push_back(*machine->logoutWarning);
    m_message->setText(toQt(join(warnings, "\n")));
    setStyleProperty(m_message, "tone", "warning");

    QStringList lines;
    for (const PlannedRun& run : preview.runs)
        lines.append(toQt(printable(runLine(run, preview.request))));

    if (preview.runCount > lines.size())
        lines.append(tr("… and %1 more").arg(preview.runCount - lines.size()));
    m_runs->setPlainText(lines.join('\n'));
    m_runs->setVisible(preview.runCount > 1 && !m_taker);
    if (!m_taker)
        m_launch->setText(m_edits                ? tr("Save")
                          : preview.runCount > 1 ? tr("Launch %1 runs").arg(preview.runCount)
                                                 : tr("Launch"));

    QString cost;
    if (!preview.runs.empty()) {
        const auto [lowest, highest] = std::ranges::minmax(preview.runs, {}, &PlannedRun::workload);
        cost = "= " + QString::number(lowest.workload) +
               (highest.workload > lowest.workload ? " to " + QString::number(highest.workload) : "");
    }
    m_form->setWorkloadHint(cost);
    m_form->setNativeText(preview.native);
}

void LaunchDialog::showError(const Error& error, bool reveal) {
    showPreview({});
    if (m_form->showError(error, reveal))
        return;
    m_message->setText(asSentence(toQt(error.message)));
    setStyleProperty(m_message, "tone", "bad");
}

void LaunchDialog::launch() {
    m_checkDelay.stop();
    ++m_checkNumber;
    if (auto wanted = spec(); !wanted)
        showError(wanted.error(), true);
    else if (m_launch->isEnabled())
        m_edits ? saveChanges() : submit({std::move(*wanted)});
}

void LaunchDialog::submit(std::vector<JobSpec> specs) {
    if (m_taker) {
        const auto taken = specs.size() == 1 ? tryCall([&] { return m_taker(specs.front(), m_inheritFrom); })
                                             : badInput("choose a file with one job");
        if (!taken)
            showError(taken.error(), true);
        else if (*taken)
            accept();
        return;
    }
    m_launch->setEnabled(false);
    const auto send = [specs = std::move(specs), inheritFrom = m_inheritFrom](Client& client,
                                                                              const Submitter& submitter) {
        return client.call(SubmitRequest{randomToken(), specs, submitter, inheritFrom}).orThrow();
    };
    m_session.perform(Lane::Actions, this, send, [this](const Result<Submitted>& submitted) {
        m_launch->setEnabled(true);
        if (!submitted)
            return showError(submitted.error(), true);
        emit launched(*submitted, m_kind);
        accept();
    });
}

void LaunchDialog::saveTemplate() {
    const auto wanted = spec();
    if (!wanted)
        return showError(wanted.error(), true);
    auto* question = new QInputDialog(this);
    question->setAttribute(Qt::WA_DeleteOnClose);
    question->setWindowTitle(tr("Save a template"));
    question->setLabelText(tr("Name of the template"));
    question->setTextValue(toQt(wanted->templateName.value_or(batchName(*wanted))));
    connect(question, &QInputDialog::textValueSelected, this, [this, saved = *wanted](const QString& typed) mutable {
        saved.templateName = typed.trimmed().toStdString();
        m_session.call(this, TemplateRequest{*saved.templateName, saved}, [this, saved](const Status& done) {
            if (!done)
                return showError(done.error(), false);
            m_form->setEdit(editFor(saved));
            loadLibrary(false);
        });
    });
    question->open();
}

} // namespace pitwall
