// How long the window's thread stalls with many hosts or many jobs. It runs beside tests/clusters/with slurm.

#include "tests/clusters/cluster_rig.h"
#include "tests/perf/measure.h"
#include "ui/main_window.h"
#include "ui/session/session.h"

#include <QApplication>
#include <QLineEdit>
#include <QTableView>
#include <QTimer>

using namespace pitwall;
using namespace pitwall::test;

namespace {

/// CPU time, since the hosts share this machine's cores and would be charged to a clock on the wall.
double threadMilliseconds() {
    return millisecondsOn(CLOCK_THREAD_CPUTIME_ID);
}

/// Times each event that the loop delivers.
class TimedApplication : public QApplication {
public:
    using QApplication::QApplication;

    double longestWork = 0;
    qint64 longestWait = 0;

    bool notify(QObject* receiver, QEvent* event) override {
        if (QThread::currentThread() != thread() || m_busy)
            return QApplication::notify(receiver, event);
        const double began = threadMilliseconds();
        QElapsedTimer wall;
        wall.start();
        m_busy = true;
        const bool handled = QApplication::notify(receiver, event);
        m_busy = false;
        longestWork = std::max(longestWork, threadMilliseconds() - began);
        longestWait = std::max(longestWait, wall.elapsed());
        return handled;
    }

private:
    bool m_busy = false;
};

/// Counts from the first paint, while the data comes in and then on each page in turn.
void measure(TimedApplication& application, const char* what, const ClusterRig& rig,
             const std::function<bool(const Session&, const MainWindow&)>& isLoaded) {
    Theme theme(ThemeChoice::Light);
    Session session(rig.paths(), {rig.variables()}, false);
    MainWindow window(session, theme, {});
    window.resize(1440, 900);
    window.show();
    window.grab();
    application.longestWork = 0;
    application.longestWait = 0;
    if (!QTest::qWaitFor([&] { return isLoaded(session, window); }, 4 * patienceMs))
        qFatal("%s never appeared", what);
    for (const char* page : {"pageOverview", "pageJobs", "pageHealth"}) {
        QTest::mouseClick(window.findChild<QWidget*>(page), Qt::LeftButton);
        QTest::qWait(6000);
    }
    fmt::print("{:56} {:5.1f} ms of work, {} ms on the clock  (target: 50 ms)\n",
               fmt::format("Longest stall with {}", what), application.longestWork, application.longestWait);
}

void manyHosts(TimedApplication& application) {
    constexpr int hosts = 32;
    ClusterRig rig;
    rig.environment.insert("PITWALL_SIMULATE", "gpu:8");
    for (int host = 0; host < hosts; ++host) {
        const QString name = QString("host%1").arg(host);
        rig.pitwall({"target", "add", name, "--kind", "ssh", "--install", "--ssh-config",
                     rig.sshConfig({}, "PITWALL_SIMULATE=gpu:8", name)});
        rig.submitAll({"--on", name, "--gpus", "2", "--sweep", "n=1..3", "--", "sleep", "600"});
    }
    measure(application, "32 SSH hosts of 8 simulated GPUs", rig, [](const Session& session, const MainWindow&) {
        return std::ranges::count_if(session.devices(), [](const Device& device) { return device.host.has_value(); }) ==
               hosts * 8;
    });
}

void manyJobs(TimedApplication& application) {
    constexpr int jobs = 10'000;
    ClusterRig rig;
    rig.native(QString("sbatch --array=1-%1 --gres=gpu:1 --output=/dev/null --wrap 'sleep 2'").arg(jobs));
    rig.addTarget();
    measure(application, "10,000 Slurm jobs", rig, [](const Session&, const MainWindow& window) {
        return window.findChild<QWidget*>("current")->findChild<QTableView*>()->model()->rowCount() >= jobs;
    });
    rig.pitwall({"target", "remove", "far"});
}

} // namespace

int main(int argc, char** argv) {
    TimedApplication application(argc, argv);
    manyHosts(application);
    manyJobs(application);
}
