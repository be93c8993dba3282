#pragma once

#include <QObject>

#include <memory>
#include <string_view>

namespace pitwall::test {

using SuiteFactory = std::unique_ptr<QObject> (*)();

/// The suite of tests/engine/kill_test.cpp gets the name "engine/kill".
bool addSuite(std::string_view file, SuiteFactory make);
/// Runs the suite that the first argument names, and gives Qt Test the others.
int runSuite(QStringList arguments);

} // namespace pitwall::test

/// PITWALL_SUITE(Class, program[, kind]) ends a *_test.cpp, and the build reads it too.
///
/// The program is `unit`, which runs no other program; `engine`, which may run any but the window; or `window`.
/// ThreadSanitizer runs the kind `threaded` too, and the kind `cluster` runs only under tests/clusters/with.
/// Several files are compiled as one, so names outside the class must be unique within the program.
#define PITWALL_SUITE(Class, ...)                                                                                      \
    [[maybe_unused]] const bool added##Class =                                                                         \
        pitwall::test::addSuite(__FILE__, [] { return std::unique_ptr<QObject>(new (Class)); });
