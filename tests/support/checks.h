#pragma once

#include "tests/support/suite.h"

#include <QTemporaryDir>
#include <QTest>

#include <string>

// Their QTRY macros narrow a duration to an int.
#if QT_VERSION >= 0x060800
#pragma GCC diagnostic ignored "-Wconversion"
#endif

namespace QTest {

template <>
inline char* toString(const std::string& text) {
    return toString(QByteArray::fromStdString(text));
}

} // namespace QTest

namespace pitwall::test {

/// Lower it to see a failure sooner.
inline const int patienceMs = qEnvironmentVariable("PITWALL_TEST_PATIENCE_MS", "30000").toInt();

inline QString textOf(const QString& text) {
    return text;
}
inline QString textOf(const QByteArray& text) {
    return QString::fromUtf8(text);
}
inline QString textOf(const std::string& text) {
    return QString::fromStdString(text);
}

/// Creates the folders on the way, and returns the path.
QString writeFile(const QString& path, const QByteArray& content, bool executable = false);
QByteArray fileContent(const QString& path);
/// A zombie counts as gone.
bool isRunning(qint64 pid);
/// It fails the test for a pid that was not found, with which `kill` would reach the whole process group.
void sendSignal(int pid, int signal);

} // namespace pitwall::test

#define EVENTUALLY(condition) QTRY_VERIFY_WITH_TIMEOUT(condition, pitwall::test::patienceMs)
#define EVENTUALLY_EQUAL(actual, expected) QTRY_COMPARE_WITH_TIMEOUT(actual, expected, pitwall::test::patienceMs)
#define VERIFY_CONTAINS(text, part)                                                                                    \
    do {                                                                                                               \
        const QString whole = pitwall::test::textOf(text);                                                             \
        QVERIFY2(whole.contains(part), qPrintable(whole));                                                             \
    } while (false)
