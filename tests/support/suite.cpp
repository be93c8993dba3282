#include "tests/support/suite.h"

#include <QTest>

#include <fmt/format.h>

#include <map>

namespace pitwall::test {

namespace {

std::map<QString, SuiteFactory>& suites() {
    static std::map<QString, SuiteFactory> byName;
    return byName;
}

} // namespace

bool addSuite(std::string_view file, SuiteFactory make) {
    const QString name = QString::fromUtf8(file).section("tests/", -1).section("_test.cpp", 0, 0);
    return suites().emplace(name, make).second;
}

int runSuite(QStringList arguments) {
    const auto suite = suites().find(arguments.value(1));
    if (suite == suites().end()) {
        fmt::print(stderr, "Name one of these suites, and then any tests or options of Qt Test:\n");
        for (const auto& [name, make] : suites())
            fmt::print(stderr, "  {}\n", name.toStdString());
        return 2;
    }
    arguments.removeAt(1);
    return QTest::qExec(suite->second().get(), arguments);
}

} // namespace pitwall::test
