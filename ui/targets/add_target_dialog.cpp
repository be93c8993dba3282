#include "ui/targets/add_target_dialog.h"

#include "core/cloudtpu/tpu_client.h"
#include "core/model/field_reader.h"
#include "ui/dialogs/form.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/task_status.h"

#include <QCheckBox>
#include <QFormLayout>
#include <QLayout>
#include <QLineEdit>

namespace pitwall {

AddTargetDialog::AddTargetDialog(Session& session, QWidget* parent)
    : QDialog(parent), m_session(session), m_task(session), m_form(new Form(this)), m_status(new TaskStatus(m_task)) {
    QLayout* fields = m_form->beginSection();
    m_form->addRow(tr("Name"), lineEdit("name", tr("What to call it")));
    m_form->addRow(tr("Project"), lineEdit("project", "my-project"));
    m_form->addRow(tr("Zones"), lineEdit("zone", tr("us-central2-b, europe-west4-a; or - for all")));
    for (const auto& [name, text] : {std::pair("apiV1", tr("Use API v1, for the older TPU Nodes")),
                                     std::pair("runtimeOom", tr("End a job whose node runs out of host memory")),
                                     std::pair("hbmOom", tr("End a job whose node runs out of HBM"))}) {
        auto* option = new QCheckBox(text);
        option->setObjectName(name);
        option->setChecked(option->objectName().endsWith("Oom"));
        m_form->addRow({}, option);
    }

    QPushButton* close = button(tr("Close"), "close");
    QPushButton* add = button(tr("Test and add"), "confirm", "primary");
    add->setDefault(true);
    setLayout(column({heading(tr("Add a Cloud TPU project"), 1.3),
                      wrappedLabel(tr("Pitwall signs in as gcloud does, and stores no token."), "muted"), fields,
                      m_status, Stretch{}, row({Stretch{}, close, add})},
                     12, {20, 18, 20, 16}));
    layout()->setSizeConstraint(QLayout::SetMinimumSize);
    setWindowTitle(tr("Add target"));
    setAttribute(Qt::WA_DeleteOnClose);
    resize(560, 380);

    connect(close, &QPushButton::clicked, this, &QDialog::reject);
    connect(add, &QPushButton::clicked, this, &AddTargetDialog::tryAndAdd);
    connect(&m_task, &LongTask::runningChanged, add, &QWidget::setDisabled);
}

Target AddTargetDialog::target() const {
    const auto text = [this](const char* field) { return findChild<QLineEdit*>(field)->text().trimmed(); };
    const auto isOn = [this](const char* name) { return findChild<QCheckBox*>(name)->isChecked(); };
    Target target{.name = text("name").toStdString(),
                  .project = text("project").toStdString(),
                  .apiVersion = isOn("apiV1") ? "v1" : "v2",
                  .oomEnds = {isOn("runtimeOom"), isOn("hbmOom")}};
    for (const QString& zone : text("zone").replace(',', ' ').split(' ', Qt::SkipEmptyParts))
        target.zones.push_back(zone.toStdString());
    return target;
}

void AddTargetDialog::tryAndAdd() {
    m_form->clearErrors();
    const auto work = [typed = target()](const LongTask::Context& context) {
        const Environment& environment = context.submitter.environment;
        Target target = typed;
        target.variables = toolVariables(environment);
        readText(target.apiUrl, lookUp(environment, "PITWALL_TPU_API_URL"));
        context.progress("Asking for its nodes…", {});
        tryTarget(target, environment, context.stop);
        return target;
    };
    m_task.start(work, [this](const Result<Target>& tried) {
        if (!tried)
            return showError(tried.error());
        m_session.call(this, TargetRequest{tried->name, *tried},
                       [this](const Status& added) { added ? accept() : showError(added.error()); });
    });
}

void AddTargetDialog::showError(const Error& error) {
    if (!m_form->showError(error))
        m_status->displayFailure(error);
}

} // namespace pitwall
