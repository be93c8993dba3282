#include "core/process/terminal_modes.h"
#include "tests/support/checks.h"

using namespace pitwall;

class TerminalModesTest : public QObject {
    Q_OBJECT

private slots:
    void aModeIsFollowedWhereverItsSequenceIsSplit_data() {
        QTest::addColumn<QByteArray>("set");
        QTest::addColumn<QByteArray>("undo");
        const auto row = [](const char* name, const char* set, const char* undo) {
            QTest::newRow(name) << QByteArray(set) << QByteArray(undo);
        };
        row("the alternate screen", "\033[?1049h", "\033[?1049l");
        row("a hidden cursor", "\033[?25l", "\033[?25h");
        row("the keypad", "\033=", "\033>");
        row("xterm's modified keys", "\033[>4;2m", "\033[>4m");
        row("kitty's keys, pushed", "\033[>1u", "\033[<u");
        row("kitty's keys, set", "\033[=1;1u", "\033[=0u");
    }
    void aModeIsFollowedWhereverItsSequenceIsSplit() {
        QFETCH(QByteArray, set);
        QFETCH(QByteArray, undo);
        const std::string output = "\033[31mred" + set.toStdString() + "text";
        for (std::size_t split = 0; split < output.size(); ++split) {
            TerminalModes modes;
            modes.follow(output.substr(0, split));
            modes.follow(output.substr(split));
            QCOMPARE(modes.setting(), set.toStdString());
            QCOMPARE(modes.undoing(), undo.toStdString());
            modes.follow(undo.toStdString());
            QCOMPARE(modes.setting() + modes.undoing(), "");
        }
    }

    void outputThatIsShownAgainAsksNothing() {
        QCOMPARE(withoutQueries("a\033[6nb\033[?uc\033]11;?\033\\d\033[1me\033]0;title\a"),
                 "abcd\033[1me\033]0;title\a");
    }
};

PITWALL_SUITE(TerminalModesTest, unit)
#include "terminal_modes_test.moc"
