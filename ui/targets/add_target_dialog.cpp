#include "ui/targets/add_target_dialog.h"

#include "core/targets/registry/target_setup.h"
#include "ui/kit/controls.h"
#include "ui/kit/form.h"
#include "ui/session/task_status.h"
#include "ui/targets/sign_in_prompt.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QScrollArea>

namespace pitwall {
namespace {

QWidget* inputFor(const TargetField& field) {
    using enum TargetField::Shape;
    if (field.shape == Line || field.key == std::string_view("zone"))
        return lineEdit(field.key, field.help);
    if (field.shape != Flag)
        return codeEdit(field.key, field.help, 2);
    auto* option = new QCheckBox(field.help);
    option->setObjectName(field.key);
    return option;
}

/// The name of the property that holds what the user gave.
const char* valueOf(const QWidget* input) {
    return qobject_cast<const QCheckBox*>(input)   ? "checked"
           : qobject_cast<const QLineEdit*>(input) ? "text"
                                                   : "plainText";
}

} // namespace

AddTargetDialog::AddTargetDialog(Session& session, QWidget* parent, const Target* existing)
    : QDialog(parent), m_session(session), m_task(session), m_form(new Form(this)), m_status(new TaskStatus(m_task)),
      m_found(new QComboBox), m_kind(new QComboBox), m_name(lineEdit("name", tr("What to call it"))) {
    QPushButton* close = button(tr("Close"), "close");
    QPushButton* save = button(existing ? tr("Test and save") : tr("Test and add"), "confirm", "primary");
    QPushButton* dask = button(tr("Launch a Dask cluster…"), "addDask");
    save->setDefault(true);
    setWindowTitle(existing ? tr("Settings of %1").arg(toQt(existing->name)) : tr("Add a target"));
    setLayout(column(
        {heading(windowTitle(), 1.3),
         wrappedLabel(tr("Pitwall signs in as your own ssh, kubectl and gcloud do, and stores no password or token."),
                      "muted"),
         {scrolling(widgetWith(column({buildFields(), Stretch{}}))), 1},
         m_status,
         row({dask, Stretch{}, close, save})},
        12, {20, 18, 20, 16}));
    setAttribute(Qt::WA_DeleteOnClose);
    resize(fontMetrics().height() * 43, fontMetrics().height() * 37);

    connect(close, &QPushButton::clicked, this, &QDialog::reject);
    dask->setHidden(existing != nullptr);
    connect(dask, &QPushButton::clicked, this, [this] {
        reject();
        emit daskRequested();
    });
    connect(save, &QPushButton::clicked, this, &AddTargetDialog::tryAndSave);
    connect(&m_task, &LongTask::runningChanged, save, &QWidget::setDisabled);
    connect(m_kind, &QComboBox::currentIndexChanged, this, &AddTargetDialog::showFieldsOfKind);
    showFieldsOfKind();
    m_form->setRowVisible("found", false);
    if (!existing) {
        discover();
        return;
    }
    m_oldVariables = existing->variables;
    load(*existing);
    m_form->setRowVisible("kind", false);
    m_name->setReadOnly(true);
}

QLayout* AddTargetDialog::buildFields() {
    QLayout* fields = m_form->beginSection();
    m_found->setObjectName("found");
    m_kind->setObjectName("kind");
    for (std::size_t index = 0; index < enumNames(TargetKind{}).size(); ++index)
        m_kind->addItem(toQt(titleOf(static_cast<TargetKind>(index))));
    m_form->addRow(tr("Found here"), m_found);
    m_form->addRow(tr("Kind"), m_kind);
    m_form->addRow(tr("Name"), m_name);
    for (const TargetField& field : targetFields())
        m_form->addRow(field.title, inputFor(field));
    return fields;
}

void AddTargetDialog::discover() {
    const auto offer = [this](std::vector<Target> found) {
        std::erase_if(found, [this](const Target& target) { return m_session.target(target.name); });
        m_found->addItem(tr("Pick from your own configuration…"));
        for (const Target& target : found)
            m_found->addItem(toQt(fmt::format("{}: {}", titleOf(target.kind), target.address())));
        m_form->setRowVisible("found", !found.empty());
        connect(m_found, &QComboBox::currentIndexChanged, this, [this, found](int index) {
            if (index > 0)
                load(found.at(static_cast<std::size_t>(index - 1)));
        });
    };
    const auto search = [paths = m_session.paths(), submitter = m_session.submitter()] {
        return discoverTargets(paths, submitter.get().environment, {});
    };
    m_discovery.run(this, search, [offer](const Result<std::vector<Target>>& found) { offer(found.valueOr({})); });
}

void AddTargetDialog::load(const Target& target) {
    m_kind->setCurrentIndex(static_cast<int>(target.kind));
    m_name->setText(toQt(target.name));
    TargetEdit values = editFor(target);
    for (const TargetField& field : targetFields()) {
        auto* input = findChild<QWidget*>(field.key);
        input->setProperty(valueOf(input), toQt(values[field.key]));
    }
}

TargetKind AddTargetDialog::kind() const {
    return static_cast<TargetKind>(m_kind->currentIndex());
}

void AddTargetDialog::showFieldsOfKind() {
    m_form->clearErrors();
    for (const TargetField& field : targetFields())
        m_form->setRowVisible(field.key, field.isFor(kind()));
}

TargetEdit AddTargetDialog::edit() const {
    TargetEdit values;
    for (const TargetField& field : targetFields()) {
        const auto* input = findChild<QWidget*>(field.key);
        const QVariant value = input->property(valueOf(input));
        if (field.isFor(kind()) && value != QVariant(false))
            values[field.key] = value.toString().toStdString();
    }
    return values;
}

void AddTargetDialog::tryAndSave() {
    m_form->clearErrors();
    const auto work = [this, name = m_name->text().trimmed().toStdString(), kind = kind(), values = edit(),
                       paths = m_session.paths(), old = m_oldVariables](const LongTask::Context& context) {
        const Environment environment = overlaid(context.submitter.environment, old.value_or(Environment()));
        const Target target = makeTarget(name, kind, values, environment).orThrow();
        context.progress("Connecting…", {});
        return trialOf(target, paths, environment, promptOver(this, context.stop), context.stop);
    };
    m_task.start(work, [this](const Result<Trial>& tried) {
        if (!tried)
            return showError(tried.error());
        m_session.call(this, TargetRequest{tried->target.name, tried->target, m_oldVariables.has_value()},
                       [this, summary = toQt(tried->summary)](const Status& added) {
                           if (!added)
                               return showError(added.error());
                           emit saved(summary);
                           accept();
                       });
    });
}

void AddTargetDialog::showError(const Error& error) {
    if (!m_form->showError(error))
        m_status->displayFailure(error);
}

} // namespace pitwall
