#include "core/base/clock.h"
#include "core/model/web_address.h"
#include "tests/support/checks.h"

using namespace pitwall;
using namespace pitwall::test;

class AddressesTest : public QObject {
    Q_OBJECT

private slots:
    void addressesAreFoundAsProgramsPrintThem_data() {
        QTest::addColumn<QString>("line");
        QTest::addColumn<QString>("found");
        QTest::newRow("TensorBoard") << "TensorBoard 2.18.0 at http://localhost:6006/ (Press CTRL+C to quit)"
                                     << "localhost 6006 /;";
        QTest::newRow("http.server") << "Serving HTTP on 0.0.0.0 port 8000 (http://0.0.0.0:8000/) ..."
                                     << "0.0.0.0 8000 /;";
        QTest::newRow("a sentence") << "See https://example.org/a_(b), or http://[::1]:80."
                                    << "example.org 0 /a_(b);[::1] 80 ;";
        QTest::newRow("markup") << R"(<a href="http://n1:99?x=1">httpd http:// http://)"
                                << "n1 99 ?x=1;";
    }

    void addressesAreFoundAsProgramsPrintThem() {
        QFETCH(QString, line);
        QString found;
        for (const WebAddress& address : webAddressesIn(line.toStdString()))
            found +=
                QString("%1 %2 %3;").arg(textOf(address.host)).arg(address.port.value_or(0)).arg(textOf(address.rest));
        QTEST(found, "found");
    }

    void aBeginningIsADelayATimeOfDayOrADate() {
        const TimePoint now = parseDate("2026-03-10 09:30").value();
        const auto local = [&](const char* text) { return formatLocalTime(parseFutureTime(text, now).orThrow()); };
        QCOMPARE(local("2h"), "2026-03-10 11:30:00");
        QCOMPARE(local("now+90m"), "2026-03-10 11:00:00");
        QCOMPARE(local("+2h"), "2026-03-10 11:30:00");
        VERIFY_CONTAINS(parseFutureTime("2300-01-01", now).error().message, "ten years");
        QCOMPARE(local(" 22:00"), "2026-03-10 22:00:00");
        QCOMPARE(local("9:15:30"), "2026-03-11 09:15:30");
        QCOMPARE(local("2026-04-01T08:00"), "2026-04-01 08:00:00");
        QCOMPARE(local("10pm"), "2026-03-10 22:00:00");
        QCOMPARE(local("9:15 AM"), "2026-03-11 09:15:00");
        QCOMPARE(local("noon"), "2026-03-10 12:00:00");
        for (const char* midnight : {"midnight", "12am", "Tomorrow"})
            QCOMPARE(local(midnight), "2026-03-11 00:00:00");
        QCOMPARE(local("tomorrow 22:00"), "2026-03-11 22:00:00");
        for (const char* bad : {"25:00", "13pm", "tomorrow 9", ""})
            VERIFY_CONTAINS(parseFutureTime(bad, now).error().message, QString("'%1' is not").arg(bad));
    }
};

PITWALL_SUITE(AddressesTest, unit)
#include "addresses_test.moc"
