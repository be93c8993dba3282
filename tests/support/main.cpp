#include "tests/support/suite.h"

#ifdef QT_WIDGETS_LIB
#include <QApplication>
using Application = QApplication;
#else
#include <QCoreApplication>
using Application = QCoreApplication;
#endif

int main(int argc, char** argv) {
    // No test shows itself on the desktop of whoever runs it.
    qputenv("QT_QPA_PLATFORM", "offscreen");
    qputenv("DBUS_SESSION_BUS_ADDRESS", "");
    Application::setAttribute(Qt::AA_Use96Dpi);
    Application application(argc, argv);
    return pitwall::test::runSuite(Application::arguments());
}
