#include "core/base/clock.h"
#include "core/base/text.h"
#include "core/input/text_file.h"
#include "tests/support/checks.h"

#include <QDateTime>

using namespace pitwall;
using namespace pitwall::test;

class PlumbingTest : public QObject {
    Q_OBJECT

    static std::string inUtc(std::string_view text) {
        const auto time = parseRfc3339(text);
        return time ? formatTimestamp(*time) : "refused";
    }

private slots:
    void storedTimesAreThoseThatQtWrites() {
        for (std::int64_t milliseconds = 0; milliseconds < 8'000'000'000'000; milliseconds += 7'654'321'987) {
            const TimePoint time{Duration(milliseconds)};
            const QString text = QDateTime::fromMSecsSinceEpoch(milliseconds).toUTC().toString(Qt::ISODateWithMs);
            QCOMPARE(textOf(formatTimestamp(time)), text);
            QCOMPARE(parseTimestamp(text.toStdString()), time);
        }
        for (const char* text : {"", "2026-01-31T08:15:00Z", "2026-02-30T08:15:00.250Z", "2026-01-31T24:15:00.250Z",
                                 "2026-01-31T08:15:00.250Z ", "2026-01-31T08:15:00.-50Z"})
            QVERIFY2(!parseTimestamp(text), text);
    }

    void anotherProgramsTimeKeepsItsZone() {
        QCOMPARE(inUtc("2026-01-31T08:15:00Z"), "2026-01-31T08:15:00.000Z");
        QCOMPARE(inUtc("2026-01-31T08:15:00.123456789Z"), "2026-01-31T08:15:00.123Z");
        QCOMPARE(inUtc("2026-01-01T00:15:00.5+05:30"), "2025-12-31T18:45:00.500Z");
        QCOMPARE(inUtc("2026-01-31T20:15:00-08:00"), "2026-02-01T04:15:00.000Z");
        QCOMPARE(inUtc("0001-01-01T00:00:00Z"), "0001-01-01T00:00:00.000Z");
        for (const char* text :
             {"", "Z", "2026-01-31", "2026-01-31T08:15:00", "2026-02-30T08:15:00Z", "2026-01-31T08:15:00+01:00 or so"})
            QCOMPARE(inUtc(text), "refused");
    }

    void eachMalformedByteIsReplacedAlone() {
        QCOMPARE(printable("é€😀"), "é€😀");
        QCOMPARE(printable("\xC0\x80|\xED\xA0\x80|\xF4\x90\x80\x80|é\xE2\x82"), "��|���|����|é��");
    }

    void malformedUtf16IsRefusedWithItsLine() {
        using namespace std::string_literals;
        const std::string firstLine = "\xFF\xFEx\0\r\0\n\0"s;
        QCOMPARE(normalizedText(firstLine + "\x3D\xD8\x00\xDE"s).orThrow(), "x\n😀");
        for (const std::string& rest : {"\x3D\xD8"s, "\x3D\xD8x\0"s, "\x00\xDE"s, "x"s})
            VERIFY_CONTAINS(normalizedText(firstLine + rest).error().message, "line 2: this is not UTF-8 or UTF-16");
    }
};

PITWALL_SUITE(PlumbingTest, unit)
#include "plumbing_test.moc"
