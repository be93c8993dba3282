#include "core/logs/log_reader.h"
#include "tests/support/checks.h"

#include <map>

using namespace pitwall;
using namespace pitwall::test;

class LogTest : public QObject {
    Q_OBJECT

    static std::string textOfRows(const std::vector<LogRow>& rows) {
        std::string text;
        for (const LogRow& row : rows)
            text += row.text() + '|';
        return text;
    }

    static std::vector<LogRow> render(std::string_view bytes) {
        TerminalScreen screen;
        screen.write(bytes, 0);
        return screen.rows();
    }

    LogReader logOf(const QByteArray& content) {
        return LogReader(writeFile(m_folder.filePath("log"), content).toStdString());
    }

    QTemporaryDir m_folder;

private slots:
    void rendersAsATerminalWould() {
        const std::map<std::string, std::string> table{
            {" 10%\r 50%\r100%\ndone\r\n", "100%|done|"},
            {"long line\rshort", "shortline|"},
            {"long line\r\x1b[Kshort", "short|"},
            {"ab\b\bc\td", "cb      d|"},
            {"outer 1\ninner 1\x1b[A\router 2\n\rinner 2", "outer 2|inner 2|"},
            {"\x1b]0;title\a\x1b[?25l\x1b(Ba\x1b[2J", "a|"},
            {"caf\xe9 é\x1b[", "caf\uFFFD é|"}};
        for (const auto& [bytes, shown] : table)
            QCOMPARE(textOfRows(render(bytes)), shown);
    }

    void keepsColours() {
        const auto spans = render("\x1b[1;31ma\x1b[22;48;2;1;2;3mb\x1b[0;38;5;196mc\x1b[md").at(0).spans;
        QCOMPARE(spans.at(0).style, (TextStyle{.foreground = TerminalColor{1}, .bold = true}));
        QCOMPARE(spans.at(1).style, (TextStyle{TerminalColor{1}, TerminalColor{0x010203, true}}));
        QCOMPARE(spans.at(2).style, (TextStyle{TerminalColor{0xFF0000, true}}));
        QCOMPARE(spans.at(3).style, TextStyle());
    }

    void aFloodOfProgressBarsDoesNotHideWhatCameBefore() {
        QByteArray flood = "epoch 1\n";
        for (int step = 0; step < 200'000; ++step)
            flood += "\rstep " + QByteArray::number(step);
        QCOMPARE(textOfRows(logOf(flood).tail(50).rows), "epoch 1|step 199999|");
        QCOMPARE(textOfRows(logOf("epoch 1\nouter" + QByteArray("\n\rinner\x1b[A").repeated(2000)).tail(50).rows),
                 "epoch 1|outer|inner|");
    }

    void aHugeLogIsReadAPageAtATime() {
        constexpr qint64 size = qint64{5} << 30;
        QFile file(writeFile(m_folder.filePath("huge"), "first\n"));
        QVERIFY(file.open(QIODevice::ReadWrite));
        QVERIFY(file.seek(size));
        QVERIFY(file.write("\nlast\n") > 0);
        QVERIFY(file.flush());
        const LogReader log(file.fileName().toStdString());

        const LogPage tail = log.tail(500);
        QCOMPARE(tail.rows.back().text(), "last");
        QCOMPARE(log.around(0, 500).rows.front().text(), "first");
        for (const LogPage& page : {tail, log.around(size / 2, 500)}) {
            QVERIFY(page.end - page.begin < (qint64{64} << 20));
            QVERIFY(textOfRows(page.rows).size() < 100'000);
        }
    }

    void pagesAndSearchesByLine() {
        QByteArray content;
        for (int line = 0; line < 300'000; ++line)
            content += (line % 100'000 == 7 ? "\x1b[31mLoss\x1b[0m: NaN " : "line ") + QByteArray::number(line) + '\n';
        const LogReader log = logOf(content);
        QCOMPARE(textOfRows(log.around(content.indexOf("line 5000\n") + 3, 2).rows),
                 "line 4998|line 4999|line 5000|line 5001|");

        using enum LogReader::Direction;
        const auto always = [](std::int64_t) { return true; };
        const auto lineAt = [&](std::optional<std::int64_t> offset) {
            return log.around(offset.value(), 1).rows.back().text();
        };
        const auto last = log.find("loss: nan", -1, Backward, always);
        QCOMPARE(lineAt(last), "Loss: NaN 200007");
        const auto earlier = log.find("loss: nan", last.value(), Backward, always);
        QCOMPARE(lineAt(earlier), "Loss: NaN 100007");
        QCOMPARE(log.find("loss: nan", earlier.value(), Forward, always), last);
        QVERIFY(!log.find("loss: nan", last.value(), Forward, always));
        QVERIFY(!log.find("loss: nan", -1, Forward, [](std::int64_t) { return false; }));
        QCOMPARE(log.countLines("loss: nan", always), 3);
    }

    void aLineCountsOnceHoweverLong() {
        const QTemporaryDir folder;
        const QByteArray frames = QByteArray("loss=inf\r").repeated(400'000);
        const LogReader log(writeFile(folder.filePath("log"), frames + "\nfine\n" + frames + "\ninf").toStdString());
        QCOMPARE(log.countLines("INF", [](std::int64_t) { return true; }), 3);
    }
};

PITWALL_SUITE(LogTest, unit)
#include "log_test.moc"
