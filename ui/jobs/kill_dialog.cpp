#include "ui/jobs/kill_dialog.h"

#include "ui/kit/controls.h"
#include "ui/session/session.h"

#include <QCheckBox>

namespace pitwall {
namespace {

constexpr qsizetype mostNamed = 6;

} // namespace

KillDialog::KillDialog(Session& session, const std::vector<JobId>& jobs, const Selection& ids, QWidget* parent)
    : QDialog(parent) {
    QStringList lines;
    bool anyRunning = false;
    for (const JobId id : jobs) {
        const JobEntry& job = *session.jobs().find(id);
        const auto elapsed = job.elapsed(wallClock());
        anyRunning |= isActive(job.state);
        if (lines.size() < mostNamed)
            lines.append(toQt(toString(id) + "  " + abbreviated(job.whole().name, 40) + " · " +
                              std::string(nameOf(job.state)) + (elapsed ? " for " + formatDuration(*elapsed) : "")));
    }
    if (std::ssize(jobs) > mostNamed)
        lines.append(tr("and %1 more").arg(std::ssize(jobs) - mostNamed));

    const QString effect = anyRunning ? tr("Every process of a running job is asked to end, and is forced to after %1.")
                                            .arg(toQt(formatDuration(defaultGrace)))
                                      : tr("Waiting jobs are taken out of the queue.");
    auto* force = new QCheckBox(tr("Force at once, with no time to save"));
    QPushButton* cancel = button(tr("Cancel"), "cancel");
    QPushButton* confirm = button(tr("Kill"), "confirmKill", "bad");
    setLayout(column({heading(jobs.size() == 1 ? tr("Kill this job?") : tr("Kill %1 jobs?").arg(jobs.size()), 1.15),
                      label(lines.join('\n')), wrappedLabel(effect, "muted"), force, row({Stretch{}, cancel, confirm})},
                     12, {20, 18, 20, 16}));
    force->setVisible(anyRunning);
    cancel->setAutoDefault(true);
    confirm->setDefault(true);
    confirm->setFocus();
    setWindowTitle(tr("Kill"));
    setAttribute(Qt::WA_DeleteOnClose);
    setMinimumWidth(420);

    connect(cancel, &QPushButton::clicked, this, &QDialog::reject);
    connect(confirm, &QPushButton::clicked, this, [this, &session, force, ids] {
        session.send(ControlRequest{JobAction::Kill, ids, force->isChecked() ? Duration(0) : defaultGrace});
        accept();
    });
}

} // namespace pitwall
