#include "tests/support/checks.h"

#include <QSaveFile>
#include <csignal>

namespace pitwall::test {

QString writeFile(const QString& path, const QByteArray& content, bool executable) {
    QDir().mkpath(QFileInfo(path).path());
    QSaveFile file(path);
    if (!file.open(QIODevice::WriteOnly) || file.write(content) != content.size() || !file.commit())
        qFatal("cannot write %s", qPrintable(path));
    if (executable)
        QFile::setPermissions(path, QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner);
    return path;
}

QByteArray fileContent(const QString& path) {
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
}

void sendSignal(int pid, int signal) {
    QVERIFY(pid > 1);
    kill(pid, signal);
}

bool isRunning(qint64 pid) {
    const QByteArray stat = fileContent(QString("/proc/%1/stat").arg(pid));
    return !stat.isEmpty() && !stat.contains(") Z");
}

} // namespace pitwall::test
