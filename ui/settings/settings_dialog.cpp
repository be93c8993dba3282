#include "ui/settings/settings_dialog.h"

#include "core/devices/hardware_report.h"
#include "ui/kit/controls.h"
#include "ui/kit/form.h"
#include "ui/kit/panels.h"
#include "ui/kit/theme.h"
#include "ui/session/session.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFileDialog>
#include <QLayout>
#include <QLineEdit>
#include <QScreen>
#include <QScrollArea>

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

std::vector<std::string> namesIn(const std::string& list) {
    std::vector<std::string> names;
    for (const std::string& name : split(list, ',')) {
        if (!trimmed(name).empty())
            names.emplace_back(trimmed(name));
    }
    return names;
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
    QLineEdit* programs = addLine(tr("Ignored programs"), "ignored_programs", tr("None; or like ollama, blender"),
                                  toQt(join(settings.ignoredPrograms, ", ")));
    programs->setToolTip(tr("These never keep jobs off a card"));
    auto* drained = new QCheckBox(tr("Drain this machine: start no more jobs"));
    drained->setObjectName("drained");
    drained->setChecked(settings.hostDrained);
    form->addRow({}, drained);

    QLayout* watching = form->beginSection();
    auto* notify = new QComboBox;
    notify->setObjectName("notify");
    notify->addItems({tr("Problems and finished jobs"), tr("Problems only"), tr("Never")});
    notify->setCurrentIndex(static_cast<int>(settings.notify));
    QLabel* noDesktop = wrappedLabel(toQt(machine.noDesktopReason.value_or("")), "muted");
    noDesktop->setFont(textFont(0.88));
    if (!machine.noDesktopReason)
        noDesktop->hide();
    form->addRow(tr("Notify me of"), notify, column({notify, noDesktop}, 3));
    QLineEdit* command = addLine(tr("On each event"), "on_event", tr("A shell command that reads JSON"),
                                 toQt(settings.eventCommand.value_or("")));
    QLineEdit* stall = addLine(tr("Warn of a stall"), "stall_after", tr("After 10m; 0 is never"),
                               toQt(durationText(settings.stallAfter)));
    QLineEdit* reclaimAfter = lineEdit("reclaim_after", tr("Never; or after, like 30m"));
    reclaimAfter->setText(settings.reclaiming.after ? toQt(durationText(*settings.reclaiming.after)) : "");
    reclaimAfter->setToolTip(
        tr("Stop a job of yours that has been idle, hung or NaN for this long. It is warned halfway."));
    QComboBox* reclaimBy =
        choiceOf("reclaimBy", tr("What to do with such a job"),
                 {tr("End it"), tr("Requeue it"), tr("End it if another waits"), tr("Requeue it if another waits")});
    const int reclaimedBy = (settings.reclaiming.requeues ? 1 : 0) + (settings.reclaiming.whenNeeded ? 2 : 0);
    reclaimBy->setCurrentIndex(reclaimedBy);
    form->addRow(tr("Reclaim waste"), reclaimAfter, row({reclaimAfter, reclaimBy}));
    QLineEdit* xids = addLine(tr("Jobs' own Xids"), "application_xids", toQt(Settings().applicationXidsText()),
                              toQt(settings.applicationXidsText()));
    xids->setToolTip(tr("These are a program's fault, and do not quarantine its GPU"));
    QLineEdit* keep = addLine(tr("Keep finished jobs"), "keep_jobs", tr("For ever; or like 90d"),
                              settings.keepJobs ? toQt(durationText(*settings.keepJobs)) : "");
    QLineEdit* prometheus = addLine(tr("Prometheus file"), "prometheus_file", tr("None; or a .prom for node_exporter"),
                                    toQt(settings.prometheusFile.value_or("")));
    prometheus->setToolTip(tr("Rewritten every 15 seconds, so the engine stays running"));
    auto* always = new QCheckBox(tr("Record with no job and no window too"));
    always->setObjectName("recordAlways");
    always->setChecked(settings.recordAlways);
    form->addRow({}, always);

    QPushButton* report = button(tr("Save a hardware report…"), "hardwareReport");
    report->setToolTip(tr("What each GPU driver says, with no secrets, for a bug report"));
    form->addRow({}, report, row({report, Stretch{}}));

    QLabel* problem = wrappedLabel({}, "bad");
    QPushButton* cancel = button(tr("Cancel"), "cancel");
    QPushButton* save = button(tr("Save"), "save", "primary");
    save->setDefault(true);
    QWidget* sections =
        widgetWith(column({heading(tr("Appearance"), 1.05), appearance, heading(tr("What jobs may use"), 1.05), pool,
                           heading(tr("Health and history"), 1.05), watching, Stretch{}},
                          12));
    setLayout(column({{scrolling(sections), 1}, row({{problem, 1}, cancel, save})}, 12, {20, 18, 20, 16}));
    setWindowTitle(tr("Settings"));
    setAttribute(Qt::WA_DeleteOnClose);
    setMinimumWidth(600);
    resize(minimumWidth(),
           std::min(sections->sizeHint().height() + 100, screen()->availableGeometry().height() * 9 / 10));

    connect(scheme, &QComboBox::currentIndexChanged, this,
            [&theme](int index) { theme.setChoice(static_cast<ThemeChoice>(index)); });
    connect(this, &QDialog::rejected, this, [&theme, before = theme.choice()] { theme.setChoice(before); });
    connect(report, &QPushButton::clicked, this, [=, this, &session] {
        const QString path = QFileDialog::getSaveFileName(this, tr("Save a hardware report"), "pitwall-hardware.json",
                                                          tr("JSON (*.json)"));
        if (path.isEmpty())
            return;
        const auto write = [file = path.toStdString()](Client& client, const Submitter&) {
            return writeHardwareReport(file, client.paths()).orThrow();
        };
        session.perform(Lane::Chores, this, write, [=](const Status& written) {
            problem->setText(written ? QString() : asSentence(toQt(written.error().message)));
            report->setText(written ? tr("Saved. Save another…") : report->text());
        });
    });
    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(save, &QPushButton::clicked, this, [=, this, &session] {
        // Only what was changed here is sent. A card that is missing just now stays in the pool, and a machine that
        // was drained from the command line meanwhile stays drained.
        const auto changed = [](const QLineEdit* input) {
            return input->isModified() ? FieldText(input->text().trimmed().toStdString()) : std::nullopt;
        };
        const auto toggled = [](const QCheckBox* box, bool before) {
            return box->isChecked() == before ? std::nullopt : std::optional(!before);
        };
        const auto wanted = namesIn(changed(programs).value_or(""));
        std::vector<std::string> dropped;
        std::ranges::copy_if(settings.ignoredPrograms, std::back_inserter(dropped), [&](const std::string& name) {
            return programs->isModified() && std::ranges::count(wanted, name) == 0;
        });
        FieldText prometheusFile = changed(prometheus);
        if (prometheusFile > "")
            prometheusFile = absolutePath(*prometheusFile, currentDirectory());
        const auto reclaimBit = [&](int bit) {
            const int chosen = reclaimBy->currentIndex();
            return chosen == reclaimedBy ? std::nullopt : std::optional((chosen & bit) != 0);
        };
        const auto notifyOf = static_cast<Notify>(notify->currentIndex());
        session.call(
            this,
            ConfigureRequest{.gpuPool = changed(gpus),
                             .cpus = changed(cpus),
                             .memory = changed(memory),
                             .hostDrained = toggled(drained, settings.hostDrained),
                             .ignorePrograms = wanted,
                             .heedPrograms = dropped,
                             .recordAlways = toggled(always, settings.recordAlways),
                             .notify = notifyOf == settings.notify ? std::nullopt : FieldText(nameOf(notifyOf)),
                             .eventCommand = changed(command),
                             .applicationXids = changed(xids),
                             .stallAfter = changed(stall),
                             .keepJobs = changed(keep),
                             .prometheusFile = prometheusFile,
                             .reclaimAfter = changed(reclaimAfter),
                             .reclaimRequeues = reclaimBit(1),
                             .reclaimWhenNeeded = reclaimBit(2)},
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
