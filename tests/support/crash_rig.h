#pragma once

#include "core/process/process_table.h"
#include "tests/support/sandbox.h"

#include <QRandomGenerator>

#include <csignal>

namespace pitwall::test {

/// Kills Pitwall's programs at random while jobs are queued, edited and pre-empted, and then checks every promise.
/// PITWALL_TEST_KILLS and PITWALL_TEST_SEED make it longer, or different.
class CrashRig {
public:
    /// `marks` are the variables by which the programs of this machine, and of any other, are known.
    CrashRig(Sandbox& box, QStringList targets, std::vector<std::string> marks)
        : m_box(box), m_targets(std::move(targets)), m_marks(std::move(marks)) {}

    void run() {
        const int kills = qEnvironmentVariable("PITWALL_TEST_KILLS", "60").toInt();
        m_box.environment.insert("QT_QPA_PLATFORM", "offscreen");
        // A lock that is held already shows a card with two owners.
        writeFile(m_box.path("job"), R"sh(#!/bin/sh
echo "$PITWALL_JOB_ID $PITWALL_ATTEMPT $1" >>started
flock -n -E 99 "card-${SLURMD_NODENAME:-${HOME##*/}}-$CUDA_VISIBLE_DEVICES" sleep "$2"
[ $? != 99 ] || touch shared
)sh",
                  true);
        // Jobs this short would otherwise always find room before they came to the last target.
        const QStringList farthestFirst(m_targets.rbegin(), std::prev(m_targets.rend()));
        const auto submitter =
            m_box.start("/bin/sh", {"-c", R"sh(exec 2>/dev/null
until [ -e enough ]; do
    ids=$("$0" run --on "$1" --gpus 1 --preemptible --sweep n=1..5 --halt-after 0 -- ./job first 0.15 | tee -a acknowledged)
    last=$(echo "$ids" | tail -n 1)
    "$0" edit "$last" --retries 1 -- ./job edited 0.03 && echo "$last" >>edited
    "$0" run --gpus 1 --priority 1 -- ./job first 0.03 >>acknowledged
    [ -z "$2" ] || "$0" run --on "$2" --gpus 1 -- ./job first 0.03 >>acknowledged
    sleep 0.1
done)sh",
                                    program("pitwall"), m_targets.join(','), farthestFirst.join(',')});
        killAtRandom(kills);
        m_box.openGate("enough");
        QVERIFY(submitter->waitForFinished(3 * patienceMs));
        QTRY_VERIFY_WITH_TIMEOUT(m_box.list("jobs --unfinished").isEmpty(), patienceMs + 100 * kills);
        audit();
    }

    /// Those that the sandbox's programs have started, whose names begin so.
    ProcessTable processes(std::string_view name) const {
        ProcessTable found = readAllProcesses();
        std::erase_if(found, [&](const ProcessInfo& process) {
            return process.zombie || !process.name.starts_with(name) ||
                   std::ranges::none_of(m_marks,
                                        [&](const std::string& mark) { return hasVariable(process.pid, mark); });
        });
        return found;
    }

private:
    /// Until it execs, a job has its supervisor's name, and killing it would rightly fail it.
    static ProcessTable withoutChildren(const ProcessTable& all) {
        ProcessTable parents = all;
        std::erase_if(parents, [&](const ProcessInfo& process) {
            return std::ranges::count(all, process.parent, &ProcessInfo::pid) > 0;
        });
        return parents;
    }

    QStringList linesOf(const QString& file) const {
        return textOf(fileContent(m_box.path(file))).split('\n', Qt::SkipEmptyParts);
    }

    void killAtRandom(int kills) {
        QRandomGenerator random(qEnvironmentVariable("PITWALL_TEST_SEED", "1").toUInt());
        // An engine must live long enough to reach another machine now and then.
        const int longestPauseMs = m_marks.size() > 1 ? 600 : 80;
        std::unique_ptr<QProcess> window;
        for (int done = 0; done < kills;) {
            if (!window || window->state() == QProcess::NotRunning)
                window = m_box.start(program("pitwall-window"), {});
            QTest::qWait(random.bounded(1, longestPauseMs));
            const char* kind =
                std::array{"pitwall-engine", "pitwall-engine", "pitwall-super", "pitwall-super", "pitwall-window"}.at(
                    random.bounded(5U));
            if (const ProcessTable victims = withoutChildren(processes(kind)); !victims.empty()) {
                signalProcess(victims[random.bounded(static_cast<quint32>(victims.size()))], SIGKILL);
                ++m_killed[kind];
                ++done;
            }
        }
        window->kill();
        window->waitForFinished(patienceMs);
    }

    void audit() const {
        QMap<QString, QJsonObject> jobs;
        QMap<QString, int> counts;
        for (const auto each : m_box.list("jobs")) {
            const QJsonObject job = jobs[each.toObject()["id"].toString()] = each.toObject();
            // Slurm also lists what earlier tests left there.
            if (job["id"].toString().toInt() == 0)
                continue;
            ++counts[job["state"].toString()];
            ++counts["on " + job["target"].toString()];
            counts["pre-emptions"] += job["preemptions"].toInt();
        }
        QSet<QString> attempts;
        QMap<QString, QString> lastCommands;
        for (const QString& start : linesOf("started")) {
            QVERIFY2(!attempts.contains(start.section(' ', 0, 1)), qPrintable(start + " was started twice"));
            attempts.insert(start.section(' ', 0, 1));
            lastCommands[start.section(' ', 0, 0)] = start.section(' ', 2);
        }
        const auto about = [this](const QString& id) { return m_box.pitwall({"show", id}).out.simplified(); };
        QVERIFY(!linesOf("acknowledged").isEmpty());
        for (const QString& id : linesOf("acknowledged")) {
            const QJsonObject job = jobs[id];
            QVERIFY2(job["state"] == "lost" || (job["state"] == "succeeded" && lastCommands.contains(id)), about(id));
            // No failure has started it again, so every further attempt is one for which it gave way.
            QVERIFY2(job["attempt"].toInt() == 1 + job["preemptions"].toInt(), about(id));
        }
        for (const QString& id : linesOf("edited"))
            QVERIFY2(jobs[id]["retries"] == 1 && (jobs[id]["state"] == "lost" || lastCommands[id] == "edited"),
                     about(id));
        for (const QString& target : m_targets)
            QVERIFY2(counts["on " + target] > 0, qPrintable("no job ran on " + target));
        // Only the death of its own supervisor can hide how a job ended.
        QVERIFY(counts["lost"] <= m_killed["pitwall-super"]);
        QVERIFY(!QFile::exists(m_box.path("shared")));
        qInfo() << jobs.size() << "jobs and" << linesOf("edited").size() << "edits:" << counts << "after" << m_killed;
    }

    Sandbox& m_box;
    QStringList m_targets;
    std::vector<std::string> m_marks;
    QMap<QString, int> m_killed;
};

} // namespace pitwall::test
