#include "core/dask/plan.h"
#include "core/system/identity.h"
#include "core/targets/registry/kind_traits.h"
#include "ui/dask/dask_dialogs.h"
#include "ui/kit/controls.h"
#include "ui/kit/form.h"
#include "ui/session/session.h"

#include <QComboBox>
#include <QDialog>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QScrollArea>
#include <QTabWidget>

namespace pitwall {
namespace {

class LaunchDaskDialog : public QDialog {
public:
    LaunchDaskDialog(Session& session, QWidget* parent) : QDialog(parent), m_session(session) {
        QPushButton* preview = button(tr("Preview"), "preview");
        QPushButton* cancel = button(tr("Cancel"), "cancel");
        QPushButton* launch = button(tr("Launch"), "confirm", "primary");
        launch->setDefault(true);
        setWindowTitle(tr("Launch a Dask cluster"));
        QLayout* essentials = buildEssentials();
        addRole(tr("Both roles"), "");
        addRole(tr("Scheduler"), "scheduler_");
        addRole(tr("Each worker"), "worker_");
        buildMore();
        m_message->setObjectName("problem");
        setLayout(column({heading(windowTitle(), 1.3),
                          {scrolling(widgetWith(column({essentials, {m_tabs, 1}}, 12))), 1},
                          row({{m_message, 1}, preview, cancel, launch})},
                         12, {20, 18, 20, 16}));
        setAttribute(Qt::WA_DeleteOnClose);
        resize(fontMetrics().height() * 49, fontMetrics().height() * 34);
        offerPlaces();
        connect(&session, &Session::machineChanged, this, [this] { offerPlaces(); });
        connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
        connect(preview, &QPushButton::clicked, this, [this] { showPreview(); });
        connect(launch, &QPushButton::clicked, this, [this] { submit(); });
    }

private:
    void addField(const QString& title, const std::string& key, const QString& placeholder) {
        m_form->addRow(title, m_fields[key] = lineEdit(key.c_str(), placeholder));
    }

    void addTab(const QString& title, QLayout* content) {
        m_tabs->addTab(widgetWith(column({content, Stretch{}}, 0, {0, 12, 0, 0})), title);
    }

    void offerPlaces() {
        std::vector<std::string> places;
        for (const TargetStatus& status : m_session.machine()->targets) {
            if (traitsOf(status.target.kind).takes.dask)
                places.push_back(status.target.name);
        }
        offerChoices(m_place, places);
    }

    QLayout* buildEssentials() {
        QLayout* left = m_form->beginSection();
        addField(tr("Name"), "name", "dask");
        m_form->addRow(tr("Target"), m_place);
        addField(tr("Environment"), "python_env", tr("Here: one that has Dask"));
        addField(tr("Image"), "image", tr("On Kubernetes"));
        QLayout* right = m_form->beginSection();
        addField(tr("Workers"), "workers", tr("As the load asks"));
        addField(tr("At least"), "min_workers", QString::number(DaskSize().least));
        addField(tr("At most"), "max_workers", QString::number(DaskSize().most));
        addField(tr("Threads of each"), "nthreads", "1");
        return row({{left, 1}, {right, 1}}, 20);
    }

    void addRole(const QString& title, const std::string& prefix) {
        QBoxLayout* halves = row({}, 20);
        for (std::size_t half = 0; half < 2; ++half) {
            halves->addLayout(m_form->beginSection(), 1);
            for (std::size_t index = half; index < daskResourceFields().size(); index += 2)
                addField(daskResourceFields()[index].title, prefix + daskResourceFields()[index].key,
                         prefix.empty() ? daskResourceFields()[index].help : tr("As for both"));
        }
        addTab(title, halves);
    }

    void buildMore() {
        QLayout* section = m_form->beginSection();
        addField(tr("Idle timeout"), "idle_timeout", tr("1h; 0 is never"));
        addField(tr("Namespace"), "namespace", tr("The target's"));
        addField(tr("Mounts"), "mount", tr("Like pvc:data:/data, with spaces between"));
        m_form->addRow(tr("Variables"), m_variables);
        addTab(tr("More"), section);
        m_preview->setReadOnly(true);
        m_preview->setMaximumHeight(QWIDGETSIZE_MAX);
        m_preview->setAccessibleName(tr("What would be launched"));
        m_tabs->setTabVisible(m_tabs->addTab(m_preview, tr("Preview")), false);
    }

    /// Runs `work` on another thread with the request that the form describes.
    template <class Work, class Receiver>
    void withRequest(Work work, Receiver done) {
        std::map<std::string, std::string> fields;
        for (const auto& [key, input] : m_fields) {
            if (!input->text().trimmed().isEmpty())
                fields[key] = input->text().trimmed().toStdString();
        }
        DaskEdit edit{fields.contains("name") ? fields.at("name") : "dask", fields};
        edit.job.values["on"] = m_place->currentText().toStdString();
        for (const char* key : {"python_env", "namespace", "image"}) {
            if (fields.contains(key))
                edit.job.values[key] = fields.at(key);
        }
        edit.job.values["mount"] = piecesOf(m_fields.at("mount")->text(), ' ');
        edit.job.values["env"] = piecesOf(m_variables->toPlainText(), '\n');

        m_form->clearErrors();
        m_message->clear();
        setEnabled(false);
        m_session.perform(
            Lane::Actions, this,
            [edit, work, paths = m_session.paths()](Client& client, const Submitter& submitter) {
                return work(
                    client,
                    SubmitRequest{randomToken(), {planDask(edit, paths, submitter.environment).orThrow()}, submitter});
            },
            [this, done](const auto& result) {
                setEnabled(true);
                if (result)
                    done(*result);
                else if (const QWidget* input = m_form->showError(result.error()); !input || !input->isVisible())
                    m_message->setText(asSentence(toQt(result.error().message)));
            });
    }

    void showPreview() {
        withRequest([](Client& client,
                       const SubmitRequest& request) { return client.call(PreviewRequest{request}).orThrow().front(); },
                    [this](const Preview& preview) {
                        m_preview->setPlainText(toQt(preview.native.value_or(displayJson(preview.request))));
                        m_tabs->setTabVisible(m_tabs->indexOf(m_preview), true);
                        m_tabs->setCurrentWidget(m_preview);
                    });
    }

    void submit() {
        withRequest([paths = m_session.paths()](
                        Client& client, const SubmitRequest& request) { return launchDask(client, request, paths); },
                    [this](const Submitted& submitted) {
                        if (!submitted.warnings.empty())
                            emit m_session.problem(toQt(join(submitted.warnings, "\n")));
                        accept();
                    });
    }

    Session& m_session;
    Form* m_form = new Form(this);
    QTabWidget* m_tabs = new QTabWidget;
    QComboBox* m_place = editableChoice("on", tr("This machine"));
    QPlainTextEdit* m_variables = codeEdit("env", tr("NAME=value, one a line"), 2);
    QPlainTextEdit* m_preview = codeEdit("native", {}, 3);
    QLabel* m_message = wrappedLabel({}, "bad");
    std::map<std::string, QLineEdit*> m_fields;
};

} // namespace

void askForDaskCluster(Session& session, QWidget* parent) {
    if (session.machine())
        (new LaunchDaskDialog(session, parent))->open();
}

} // namespace pitwall
