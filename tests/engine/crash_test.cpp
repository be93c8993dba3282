#include "tests/support/crash_rig.h"

using namespace pitwall;
using namespace pitwall::test;

class CrashTest : public QObject {
    Q_OBJECT

private slots:
    void noJobIsLostOrDoubledWhateverIsKilled() {
        Sandbox box("gpu:3");
        CrashRig rig(box, {"local"}, {"PITWALL_HOME=" + box.path("state").toStdString()});
        rig.run();
        box.pitwall({"engine", "stop"});
        EVENTUALLY(rig.processes("").empty());
    }
};

PITWALL_SUITE(CrashTest, window)
#include "crash_test.moc"
