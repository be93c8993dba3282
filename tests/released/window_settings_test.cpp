#include "tests/ui/window_rig.h"

using namespace pitwall;
using namespace pitwall::test;

class ReleasedWindowSettingsTest : public QObject {
    Q_OBJECT

private slots:
    void theWindowOpensAsTheReleasedOneLeftIt() {
        const Preferences pinned = Preferences::load(PITWALL_SOURCE_DIR "/tests/released/golden/window.json").orThrow();
        const Sandbox box;
        const WindowRig rig(box, pinned);
        QCOMPARE(rig.window.preferences().theme, ThemeChoice::Dark);
        QCOMPARE(rig.window.preferences().page, 1);
        QVERIFY(QWidget().restoreGeometry(pinned.state("window")));

        // A window keeps the entries that it was given, so only a new one shows which it still uses.
        const Sandbox other;
        const Preferences written = WindowRig(other, {.page = 1}).window.preferences();
        QVERIFY(pinned.layout.size() > 1);
        for (const auto& [name, state] : pinned.layout)
            QVERIFY2(written.layout.contains(name), name.c_str());
    }
};

PITWALL_SUITE(ReleasedWindowSettingsTest, window)
#include "window_settings_test.moc"
