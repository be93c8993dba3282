#include "ui/bench/bench_dialogs.h"

#include "core/bench/device_benchmark.h"
#include "core/bench/job_benchmark.h"
#include "core/bench/scheduler_benchmark.h"
#include "ui/kit/controls.h"
#include "ui/kit/form.h"
#include "ui/kit/form_dialog.h"
#include "ui/launch/launch_dialog.h"
#include "ui/session/session.h"

#include <QCheckBox>
#include <QLayout>
#include <QLineEdit>

namespace pitwall {

namespace {

struct Field {
    QString title;
    const char* name;
    QString placeholder;
    std::string text;
};

QLayout* addFields(Form& form, std::initializer_list<Field> fields) {
    QLayout* section = form.beginSection();
    for (const Field& field : fields)
        form.addRow(field.title, lineEdit(field.name, field.placeholder));
    return section;
}

FieldText typedIn(const QWidget& dialog, const char* field) {
    const QString text = dialog.findChild<QLineEdit*>(field)->text().trimmed();
    return text.isEmpty() ? FieldText() : text.toStdString();
}

template <class Plan>
Benchmark workFor(Result<Plan> plan) {
    return [planned = std::move(plan).orThrow()](const BenchContext& context) { return planned.run(context); };
}

/// `plan` reads the dialog's fields, and throws ErrorException if they are wrong.
void ask(QWidget* parent, const QString& title, const QString& purpose, std::initializer_list<Field> fields,
         const std::function<Benchmark(const QWidget&)>& plan, const BenchmarkReceiver& receiver) {
    auto* dialog = new FormDialog(parent, title, purpose, QDialog::tr("Run"));
    for (const Field& field : fields)
        dialog->addLine(field.title, field.name, field.placeholder, field.text);
    dialog->openFor([=] {
        const Benchmark benchmark = plan(*dialog);
        dialog->accept();
        receiver(benchmark);
    });
    dialog->checkAsTyped([=] { plan(*dialog); });
}

} // namespace

LaunchDialog* askForJobBenchmark(Session& session, QWidget* parent, const BenchmarkReceiver& receiver) {
    auto* dialog = new LaunchDialog(session, parent);
    auto* form = new Form(dialog);
    auto* warmUp = new QCheckBox(QDialog::tr("Warm up with one untimed run"));
    auto* each = new QCheckBox(QDialog::tr("A result for each setting of the sweep or dataset"));
    each->setObjectName("each");
    warmUp->setChecked(true);
    each->setChecked(true);
    QLayout* left = addFields(*form, {{QDialog::tr("Rounds"), "rounds", QString::number(JobBenchmark::usualRounds)},
                                      {QDialog::tr("Runs at once"), "concurrency", "1"}});
    QLayout* right = addFields(*form, {{QDialog::tr("Dataset"), "dataset", QDialog::tr("The sweep; or a JSON file")},
                                       {QDialog::tr("Seed"), "seed", "0"}});

    dialog->repurpose(
        QDialog::tr("Benchmark a job"), QDialog::tr("Run"),
        widgetWith(column(
            {row({{left, 1}, {right, 1}}, 20), row({warmUp, each, Stretch{}}, 18),
             wrappedLabel(
                 QDialog::tr(
                     "Every run writes where the command does, so change an output folder that you want to keep."),
                 "muted")})),
        [=](JobSpec spec, std::optional<JobId> inheritFrom) {
            FieldText dataset = typedIn(*dialog, "dataset");
            dataset = dataset ? FieldText(absolutePath(*dataset, spec.directory)) : dataset;
            const auto plan =
                JobBenchmark::plan(std::move(spec),
                                   {typedIn(*dialog, "rounds"), typedIn(*dialog, "concurrency"),
                                    typedIn(*dialog, "seed"), dataset, !warmUp->isChecked(), each->isChecked()},
                                   inheritFrom);
            form->clearErrors();
            if (!plan && form->showError(plan.error()))
                return false;
            receiver(workFor(plan));
            return true;
        });
    dialog->open();
    return dialog;
}

void askForSchedulerBenchmark(Session& session, QWidget* parent, const BenchmarkReceiver& receiver) {
    const auto plan = [&session](const QWidget& dialog) {
        const FieldText actors = typedIn(dialog, "total_num_actors");
        return workFor(SchedulerBenchmark::plan({actors, actors, typedIn(dialog, "total_num_task"),
                                                 typedIn(dialog, "num_cpu_per_task"),
                                                 typedIn(dialog, "task_duration_s"), typedIn(dialog, "repeat")},
                                                *session.machine()));
    };
    ask(parent, QDialog::tr("Benchmark the scheduler"),
        QDialog::tr("Actors submit tasks that only sleep, as in Ray's scheduling benchmark. They go through a queue of "
                    "their own, and stay out of your job history."),
        {{QDialog::tr("Actors"), "total_num_actors", {}, "10"},
         {QDialog::tr("Tasks of each"), "total_num_task", QDialog::tr("None"), "100"},
         {QDialog::tr("CPUs for a task"), "num_cpu_per_task", QDialog::tr("The CPUs divided by the tasks"), "1"},
         {QDialog::tr("Seconds a task"), "task_duration_s", "1", "0"},
         {QDialog::tr("Repeats"), "repeat", "1", "5"}},
        plan, receiver);
}

void askForDeviceBenchmark(Session& session, QWidget* parent, const BenchmarkReceiver& receiver) {
    const auto plan = [&session](const QWidget& dialog) {
        return workFor(
            DeviceBenchmark::plan({typedIn(dialog, "gpus"), typedIn(dialog, "burn_in")}, *session.machine()));
    };
    ask(parent, QDialog::tr("Benchmark the GPUs"),
        QDialog::tr("Memory, transfers, matrix products and a burn-in, with the results verified. It waits in the "
                    "queue until the cards are free."),
        {{QDialog::tr("GPUs"), "gpus", QDialog::tr("All; or like 0,1")},
         {QDialog::tr("Burn-in"), "burn_in", QDialog::tr("0 is none"), durationText(DeviceBenchmark::usualBurnIn)}},
        plan, receiver);
}

} // namespace pitwall
