#pragma once

#include "tests/support/sandbox.h"
#include "ui/jobs/job_table.h"
#include "ui/launch/launch_dialog.h"
#include "ui/main_window.h"
#include "ui/session/session.h"

#include <QAbstractButton>
#include <QAbstractItemModelTester>
#include <QAction>
#include <QApplication>
#include <QKeySequence>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QWidget>

namespace pitwall::test {

/// The real window, with its embedded engine, over a sandbox.
class WindowRig {
public:
    explicit WindowRig(const Sandbox& box, Preferences preferences = {})
        : m_theme(preferences.theme), m_session(enter(box), {box.variables()}, false),
          window(m_session, m_theme, std::move(preferences)) {
        new QAbstractItemModelTester(table().model(), &window);
        window.show();
        if (!QTest::qWaitForWindowActive(&window) || !QTest::qWaitFor([this] { return isReady(); }, patienceMs))
            qFatal("the window did not come up");
    }

    /// The one in sight, in the front dialog if there is one.
    template <class Widget>
    Widget* find(const QString& name = {}) const {
        const QWidget* front = QApplication::activeModalWidget();
        for (Widget* widget : (front ? front : &window)->template findChildren<Widget*>(name)) {
            if (widget->isVisible())
                return widget;
        }
        return nullptr;
    }

    void click(const QString& name) const {
        QVERIFY2(QTest::qWaitFor([&] { return find<QPushButton>(name) && find<QPushButton>(name)->isEnabled(); },
                                 patienceMs),
                 qPrintable(name));
        QTest::mouseClick(find<QPushButton>(name), Qt::LeftButton);
    }

    /// One of the job table's. It is enabled a moment after the rows have changed.
    QAction* awaitAction(const QString& name) const {
        const QWidget* scope = &table();
        while (!scope->findChild<QAction*>(name))
            scope = scope->parentWidget();
        QAction* action = scope->findChild<QAction*>(name);
        [&] { EVENTUALLY(action->isEnabled()); }();
        return action;
    }

    /// To whichever window has the keyboard.
    void press(const QKeySequence& keys) {
        QWidget* front = QApplication::activeModalWidget() ? QApplication::activeModalWidget() : &window;
        front->activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(front));
        QTest::keySequence(front->windowHandle(), keys);
    }

    /// Fills a field of the front dialog, on whichever tab it is.
    static void fill(const QString& field, const QString& text) {
        if (auto* line = QApplication::activeModalWidget()->findChild<QLineEdit*>(field))
            line->setText(text);
        else
            QApplication::activeModalWidget()->findChild<QPlainTextEdit*>(field)->setPlainText(text);
    }

    QAbstractButton* eventRow(const QString& text) const {
        for (QAbstractButton* row : window.findChildren<QAbstractButton*>("event")) {
            if (row->isVisible() && row->accessibleName().contains(text))
                return row;
        }
        return nullptr;
    }

    QString text(const QString& name) const {
        if (const auto* label = find<QLabel>(name))
            return label->text();
        return find<QPlainTextEdit>(name) ? find<QPlainTextEdit>(name)->toPlainText() : QString();
    }

    JobTable& table() const {
        return find<JobTable>() ? *find<JobTable>() : *window.findChild<QWidget*>("current")->findChild<JobTable*>();
    }

    /// A column from top to bottom, joined by spaces.
    QString cells(JobTableModel::Column column) const {
        QStringList all;
        for (int row = 0; row < table().model()->rowCount(); ++row)
            all.append(table().model()->index(row, column).data().toString());
        return all.join(' ');
    }

    void clickRow(int row, Qt::KeyboardModifiers modifiers = {}) const {
        QTest::mouseClick(table().viewport(), Qt::LeftButton, modifiers,
                          table().visualRect(table().model()->index(row, 0)).center());
    }

private:
    bool isReady() const { return m_session.machine() && m_session.machine()->driver.state != DriverState::Starting; }

    /// The embedded engine's helpers inherit this process's environment.
    static StatePaths enter(const Sandbox& box) {
        for (const char* name : {"FAKE_DRIVER", "LD_LIBRARY_PATH", "PITWALL_SYSTEM_ROOT", "PITWALL_TPU_TOKEN"})
            qputenv(name, box.environment.value(name).toUtf8());
        return box.paths();
    }

    Theme m_theme;
    Session m_session;

public:
    MainWindow window;
};

} // namespace pitwall::test
