#pragma once

#include "tests/support/sandbox.h"
#include "tests/support/sysfs_tree.h"

namespace pitwall::test {

/// A sandbox that can have any vendor's cards.
struct GpuRig : Sandbox {
    SysfsTree tree{path("root").toStdString()};

    /// What a job with these options is told, once it has run: `variables` is like "$A/$B".
    QString told(const QString& variables, const QStringList& options) const {
        return log(submit(options + QStringList{"--wait", "--shell", "--", "echo \"" + variables + '"'})).trimmed();
    }
    QString refusal(const QStringList& options) const {
        const Outcome outcome = pitwall(QStringList("run") + options + QStringList{"--", "true"});
        return outcome.status == 2 ? outcome.err : "it was not refused";
    }
    QString hold(const QStringList& options) const { return submit(options + QStringList{"--shell", "--", gate()}); }
    QString reasonOf(const QString& id) const { return field(id, "waiting_reason"); }
};

} // namespace pitwall::test
