#include "ui/dialogs/settings_dialog.h"

#include "ui/dialogs/form.h"
#include "ui/session/session.h"
#include "ui/theme/theme.h"
#include "ui/widgets/controls.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>

namespace pitwall {
namespace {

QString poolText(const Settings& settings, const std::vector<Device>& devices) {
    if (!settings.gpuPool)
        return {};
    std::vector<std::string> numbers;
    for (const std::string& id : *settings.gpuPool)
        numbers.push_back(deviceNumbers({id}, devices));
    return numbers.empty() ? "none" : toQt(join(numbers, ","));
}

} // namespace

SettingsDialog::SettingsDialog(Session& session, Theme& theme, QWidget* parent) : QDialog(parent) {
    const Machine machine = session.machine() ? *session.machine() : Machine();
    const Settings& settings = machine.settings;
    auto* form = new Form(this);

    QLayout* appearance = form->beginSection();
    auto* scheme = new QComboBox;
    scheme->setObjectName("theme");
    scheme->addItems({tr("As the desktop"), tr("Light"), tr("Dark")});
    scheme->setCurrentIndex(static_cast<int>(theme.choice()));
    form->addRow(tr("Theme"), scheme);

    QLayout* pool = form->beginSection();
    const auto addLine = [&](const QString& title, const char* field, const QString& placeholder, const QString& text) {
        QLineEdit* input = lineEdit(field, placeholder);
        input->setText(text);
        form->addRow(title, input);
        return input;
    };
    QLineEdit* gpus = addLine(tr("GPUs"), "gpu_pool", tr("All; or like 0,1,3"), poolText(settings, machine.devices));
    QLineEdit* cpus = addLine(tr("CPUs"), "cpus", tr("All %1").arg(machine.host.cpuCount),
                              settings.cpus ? QString::number(*settings.cpus) : "");
    QLineEdit* memory = addLine(tr("Memory"), "memory", tr("All; or like 64Gi"),
                                settings.memoryBytes ? toQt(bytesText(*settings.memoryBytes)) : "");
    auto* drained = new QCheckBox(tr("Drain this machine: start no more jobs"));
    drained->setObjectName("drained");
    drained->setChecked(settings.hostDrained);
    form->addRow({}, drained);

    QLabel* problem = wrappedLabel({}, "bad");
    QPushButton* cancel = button(tr("Cancel"), "cancel");
    QPushButton* save = button(tr("Save"), "save", "primary");
    save->setDefault(true);
    setLayout(column({heading(tr("Appearance"), 1.05), appearance, heading(tr("What jobs may use"), 1.05), pool,
                      Stretch{}, row({{problem, 1}, cancel, save})},
                     12, {20, 18, 20, 16}));
    setWindowTitle(tr("Settings"));
    setAttribute(Qt::WA_DeleteOnClose);
    setMinimumWidth(500);

    connect(scheme, &QComboBox::currentIndexChanged, this,
            [&theme](int index) { theme.setChoice(static_cast<ThemeChoice>(index)); });
    connect(this, &QDialog::rejected, this, [&theme, before = theme.choice()] { theme.setChoice(before); });
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(save, &QPushButton::clicked, this, [=, this, &session] {
        // Only what was typed in is sent, so that a card which is missing just now stays in the pool.
        const auto changed = [](const QLineEdit* input) {
            return input->isModified() ? Typed(input->text().trimmed().toStdString()) : std::nullopt;
        };
        session.call(this, ConfigureRequest{changed(gpus), changed(cpus), changed(memory), drained->isChecked()},
                     [=, this](const Result<Settings>& saved) {
                         form->clearErrors();
                         if (saved)
                             accept();
                         else if (!form->showError(saved.error()))
                             problem->setText(asSentence(toQt(saved.error().message)));
                     });
    });
}

} // namespace pitwall
