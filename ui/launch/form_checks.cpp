// The part of LaunchDialog that makes a job of the form as one types, and shows its runs, warnings and errors.

#include "ui/launch/launch_dialog.h"

#include "core/base/shell_script.h"
#include "core/base/shell_words.h"
#include "core/client/job_documents.h"
#include "core/code/git_tree.h"
#include "core/display/target_load.h"
#include "core/input/job_warnings.h"
#include "core/model/interactive.h"
#include "core/system/identity.h"
#include "core/system/spawn.h"
#include "ui/kit/controls.h"
#include "ui/launch/job_form.h"
#include "ui/session/session.h"

#include <QPlainTextEdit>

namespace pitwall {
namespace {

constexpr int runsPreviewed = 100;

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

} // namespace

Result<JobSpec> LaunchDialog::spec() const {
    auto edit = m_form->edit();
    if (!edit)
        return edit.error();
    edit->values["cwd"] = directoryOf(*edit);
    auto built = applyEdit({}, *edit);
    if (!built || m_kind == Kind::Job)
        return built;
    if (m_kind == Kind::Shell && !lookUp(built->environment, "TERM"))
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
                        ? toQt(whereItFits(*wanted, *m_session.machine(), m_behind))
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
    // A job that is being edited keeps its own place in line.
    m_behind = m_edits ? std::nullopt : preview.behind;
    showRoom();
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

} // namespace pitwall
