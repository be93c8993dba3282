// The part of LaunchDialog that fills the form from a recent launch, a template or a file.

#include "ui/launch/launch_dialog.h"

#include "core/base/shell_words.h"
#include "core/client/spec_builder.h"
#include "core/system/identity.h"
#include "ui/kit/controls.h"
#include "ui/launch/job_form.h"
#include "ui/session/session.h"

#include <QInputDialog>
#include <QMenu>
#include <QMessageBox>

namespace pitwall {
namespace {

QString menuText(const std::string& text) {
    return toQt(abbreviated(text, 80)).replace('&', "&&");
}

} // namespace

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
