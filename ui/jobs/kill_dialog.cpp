#include "ui/jobs/kill_dialog.h"

#include "ui/kit/controls.h"
#include "ui/session/session.h"

#include <QCheckBox>
#include <QDialog>
#include <QLineEdit>

namespace pitwall {
namespace {

constexpr qsizetype mostNamed = 6;

/// It deletes itself when it closes.
class KillDialog : public QDialog {
public:
    /// `jobs` stand for `count` in all.
    KillDialog(Session& session, const std::vector<JobId>& jobs, qsizetype count, bool anyRunning, const Selection& ids,
               QWidget* parent);
};

KillDialog::KillDialog(Session& session, const std::vector<JobId>& jobs, qsizetype count, bool anyRunning,
                       const Selection& ids, QWidget* parent)
    : QDialog(parent) {
    QStringList lines;
    Duration grace{};
    for (const JobId id : jobs) {
        if (!session.job(id))
            continue;
        const Job& job = *session.job(id);
        const auto elapsed = job.elapsed(wallClock());
        if (isActive(job.state))
            grace = std::max(grace, job.stopping.graceOrDefault());
        if (lines.size() < mostNamed)
            lines.append(toQt(toString(id) + "  " + abbreviated(job.name, 40) + " · " + std::string(nameOf(job.state)) +
                              (elapsed ? " for " + formatDuration(*elapsed) : "")));
    }
    if (count > lines.size() && !lines.isEmpty())
        lines.append(tr("and %1 more").arg(count - lines.size()));

    const QString effect = anyRunning ? tr("A running job's main program is asked to end, and the rest follow it. When "
                                           "the time to save is up, all are forced to.")
                                      : tr("Waiting jobs are taken out of the queue, and listed as killed.");
    auto* graceInput = new QLineEdit;
    graceInput->setObjectName("grace");
    graceInput->setAccessibleName(tr("Time to save"));
    graceInput->setPlaceholderText(toQt(durationText(grace)));
    QWidget* graceRow = widgetWith(row({label(tr("Time to save")), {graceInput, 1}}));
    auto* force = new QCheckBox(tr("Force at once, with no time to save"));
    QPushButton* cancel = button(tr("Cancel"), "cancel");
    const QString verb = anyRunning ? tr("Kill") : tr("Dequeue");
    QPushButton* confirm = button(verb, "confirmKill", "bad");
    setLayout(column({heading(count == 1 ? tr("%1 this job?").arg(verb) : tr("%1 %2 jobs?").arg(verb).arg(count), 1.15),
                      label(lines.join('\n')), wrappedLabel(effect, "muted"), graceRow, force,
                      row({Stretch{}, cancel, confirm})},
                     12, {20, 18, 20, 16}));
    force->setVisible(anyRunning);
    graceRow->setVisible(anyRunning);
    const auto typedGrace = [graceInput] { return parseDuration(graceInput->text().toStdString()); };
    const auto check = [=] {
        graceInput->setEnabled(!force->isChecked());
        const bool isSound = force->isChecked() || graceInput->text().isEmpty() || typedGrace();
        confirm->setEnabled(isSound);
        graceInput->setToolTip(isSound ? QString() : toQt(typedGrace().error().message));
    };
    connect(graceInput, &QLineEdit::textChanged, this, check);
    connect(force, &QCheckBox::toggled, this, check);
    cancel->setAutoDefault(true);
    confirm->setDefault(true);
    confirm->setFocus();
    setWindowTitle(verb);
    setAttribute(Qt::WA_DeleteOnClose);
    setMinimumWidth(420);

    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(confirm, &QPushButton::clicked, this, [this, &session, force, typedGrace, ids] {
        const auto chosen = force->isChecked() ? Duration(0) : typedGrace();
        session.send(ControlRequest::kill(ids, chosen ? std::optional(*chosen) : std::nullopt));
        accept();
    });
}

} // namespace

void askToKill(Session& session, const std::vector<JobId>& active, const std::vector<JobId>& waiting,
               const Selection& ids, QWidget* parent) {
    std::vector<JobId> jobs = active;
    std::copy_n(waiting.begin(), std::min<qsizetype>(std::ssize(waiting), mostNamed), std::back_inserter(jobs));
    jobs.resize(std::min<std::size_t>(jobs.size(), maxJobsPerPage));
    if (jobs.empty())
        return;
    // A kill starts an engine if there is none, so it must be possible without the jobs' names.
    session.load(parent, {jobs},
                 [=, &session, count = std::ssize(active) + std::ssize(waiting), anyRunning = !active.empty()](
                     const Status&) { (new KillDialog(session, jobs, count, anyRunning, ids, parent))->open(); });
}

} // namespace pitwall
