#pragma once

#include "tests/support/sandbox.h"

#include <QFile>
#include <QJsonDocument>

namespace pitwall::test {

/// Runs `pitwall bench` and returns the report that it wrote, which must fit the published schema.
inline QJsonObject benchmark(const Sandbox& box, QStringList arguments, int expectedStatus = 0) {
    const QString file = box.path("report.json");
    QFile::remove(file);
    arguments.insert(1, "--output=" + file);
    const Outcome ran = box.pitwall(QStringList("bench") + arguments);
    const QString schema = PITWALL_SOURCE_DIR "/resources/schemas/benchmark-report.schema.json";
    const Outcome checked = box.run(PITWALL_PYTHON, {"-W", "ignore", "-m", "jsonschema", "--instance", file, schema});
    if (ran.status != expectedStatus || checked.status != 0)
        QTest::qFail(ran.err + checked.err.right(600), __FILE__, __LINE__);
    return QJsonDocument::fromJson(fileContent(file)).object();
}

} // namespace pitwall::test
