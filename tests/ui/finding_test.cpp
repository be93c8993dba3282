#include "tests/ui/window_rig.h"
#include "ui/devices/device_card.h"

#include <QClipboard>
#include <QScrollBar>
#include <QTableWidget>
#include <QTextBlock>

using namespace pitwall;
using namespace pitwall::test;

/// Getting back to a run, its log and what was typed.
class FindingTest : public QObject {
    Q_OBJECT

    static QString column(const WindowRig& rig, const QString& table, int index) {
        QStringList cells;
        const auto* list = rig.find<QTableWidget>(table);
        for (int row = 0; list && row < list->rowCount(); ++row)
            cells.append(list->item(row, index)->text());
        return cells.join('|');
    }

    static QStringList logsInSight() {
        QStringList texts;
        if (!QApplication::activeModalWidget())
            return texts;
        for (const auto* log : QApplication::activeModalWidget()->findChildren<QPlainTextEdit*>("log"))
            texts.append(log->toPlainText().section('\n', 0, 0));
        texts.sort();
        return texts;
    }

private slots:
    void aRunIsFoundByItsParameterOrDateAndItsCommandCopied() {
        const Sandbox box;
        box.submitAll({"--sweep", "lr=2,2e-3,20", "--wait", "--", "echo", "a b", "{lr}"});
        WindowRig rig(box);
        rig.click("pageJobs");
        auto* filter = rig.find<QLineEdit>("filter");
        filter->setText("LR=2");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "s1 1");
        rig.clickRow(1);
        rig.press(QKeySequence::Copy);
        QCOMPARE(QApplication::clipboard()->text(), "echo 'a b' 2");
        filter->setText("2001-01");
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "");
        filter->setText(
            QDateTime::fromString(box.field("1", "submitted_at"), Qt::ISODate).toLocalTime().toString("yyyy-MM-dd"));
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "s1");
    }

    void aSweepsLogsAreSearchedAndStandSideBySide() {
        const Sandbox box;
        box.submitAll({"--sweep", "n=0..2", "--wait", "--shell", "--",
                       "echo run {n}; seq {n} | sed 's/.*/loss NaN nan/'; printf %0900d 0"});
        WindowRig rig(box);
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Id), "s1");
        rig.awaitAction("showLogs")->trigger();
        EVENTUALLY_EQUAL(logsInSight(), QStringList{"run 0"});
        const auto* log = rig.find<QPlainTextEdit>("log");
        EVENTUALLY(log->horizontalScrollBar()->maximum() > 0);
        rig.click("wrap");
        EVENTUALLY_EQUAL(log->horizontalScrollBar()->maximum(), 0);
        rig.fill("searchAll", "nan");
        EVENTUALLY_EQUAL(column(rig, "logList", 1), "–|1|2");
        rig.find<QTableWidget>("logList")->selectRow(2);
        EVENTUALLY_EQUAL(rig.text("searchStatus"), "2 lines");
        rig.find<QTableWidget>("logList")->setRangeSelected({1, 0, 1, 1}, true);
        EVENTUALLY_EQUAL(logsInSight(), (QStringList{"run 1", "run 2"}));
    }

    void thePaletteLeadsToJobsActionsAndTargets() {
        const Sandbox box("gpu:1");
        const QString wanted = box.submit({"--name", "needle", "--hold", "--", "true"});
        box.submit({"--name", "hay", "--", "sleep", "999"});
        WindowRig rig(box);
        EVENTUALLY_EQUAL(rig.cells(JobTableModel::Name), "hay needle");
        const auto goTo = [&](const QString& words) {
            rig.press({"Ctrl+K"});
            EVENTUALLY(rig.find<QLineEdit>("paletteQuery"));
            rig.fill("paletteQuery", words);
            QTest::keyClick(rig.find<QLineEdit>("paletteQuery"), Qt::Key_Return);
            EVENTUALLY(!rig.find<QLineEdit>("paletteQuery"));
        };
        rig.press({"Ctrl+K"});
        EVENTUALLY(column(rig, "paletteList", 0).contains("Rerun"));
        QCOMPARE(rig.find<QTableWidget>("paletteList")->currentRow(), -1);
        rig.fill("paletteQuery", "erun");
        QCOMPARE(column(rig, "paletteList", 0), "");
        rig.press(Qt::Key_Escape);
        goTo("need");
        EVENTUALLY_EQUAL(rig.text("jobTitle"), "needle");
        goTo("release");
        EVENTUALLY_EQUAL(box.state(wanted), "succeeded");
        goTo("this machine");
        EVENTUALLY(!rig.find<DeviceCard>());
        goTo("benchmark scheduler");
        EVENTUALLY(rig.find<QLineEdit>("total_num_actors"));
    }

    void theFormKeepsItsDraftCompletesPathsAndMissesAScript() {
        const Sandbox box;
        writeFile(box.path("code/train $(x).sh"), "echo trained");
        WindowRig rig(box);
        rig.click("launchJob");
        rig.fill("cwd", box.path("co"));
        QTest::keyClick(rig.find<QLineEdit>("cwd"), Qt::Key_Tab);
        QCOMPARE(rig.find<QLineEdit>("cwd")->text(), box.path("code/"));
        rig.fill("gpus", "0");
        rig.fill("command", "bash fit.sh");
        EVENTUALLY(rig.text("launchMessage").contains("There is no fit.sh in"));
        rig.fill("sweep", "half typed");
        rig.click("cancel");

        rig.click("launchJob");
        QCOMPARE(rig.text("command"), "bash fit.sh");
        QCOMPARE(QApplication::activeModalWidget()->findChild<QPlainTextEdit*>("sweep")->toPlainText(), "half typed");
        rig.fill("sweep", "");
        QTest::keyClicks(rig.find<QPlainTextEdit>("command"), "bash tr\t");
        rig.click("launch");
        EVENTUALLY(!QApplication::activeModalWidget());
        box.finished("1");
        QCOMPARE(box.log("1"), "trained\n");
        rig.click("launchJob");
        QCOMPARE(rig.text("command"), "");
    }

    void aCommandIsNeverWrappedInsideAFlag() {
        const Sandbox box;
        WindowRig rig(box);
        rig.click("launchJob");
        const QString command = QString("--resume-from runs/a/b.pt ").repeated(30);
        rig.fill("command", command);
        const auto* input = rig.find<QPlainTextEdit>("command");
        const QTextBlock block = input->document()->firstBlock();
        input->document()->documentLayout()->blockBoundingRect(block);
        QVERIFY(block.layout()->lineCount() > 4);
        for (int line = 1; line < block.layout()->lineCount(); ++line) {
            QCOMPARE(command.at(block.layout()->lineAt(line).textStart() - 1), ' ');
            QVERIFY(block.layout()->lineAt(line - 1).naturalTextWidth() <= input->viewport()->width());
        }
    }

    void namesAndCardsGetTheRoomThatThereIs() {
        const Sandbox box("gpu:16,tpu:4");
        const QString name = "ablation lr=1e-4 seed=1 with a long tail";
        box.submit({"--name", name, "--wait", "--", "true"});
        WindowRig rig(box);
        rig.window.resize(1900, 720);
        EVENTUALLY(rig.table().columnWidth(JobTableModel::Name) > rig.table().fontMetrics().horizontalAdvance(name));
        const auto cards = rig.window.findChildren<DeviceCard*>();
        QCOMPARE(cards.size(), 20);
        for (const DeviceCard* card : cards)
            EVENTUALLY_EQUAL(card->visibleRegion().boundingRect(), card->rect());
        EVENTUALLY(rig.table().height() > rig.window.height() / 2);
    }
};

PITWALL_SUITE(FindingTest, window)
#include "finding_test.moc"
