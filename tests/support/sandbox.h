#pragma once

#include "core/system/file.h"
#include "core/system/state_paths.h"
#include "tests/support/checks.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QProcess>

#include <QProcessEnvironment>
#include <algorithm>
#include <memory>

namespace pitwall::test {

inline constexpr qint64 gib = qint64{1} << 30;

/// The path of a built program.
QString program(const QString& name);

struct Outcome {
    int status = -1;
    QByteArray out;
    QByteArray err;
};

/// A state folder of its own, with the real programs run against it. Its driver is always the stand-in, with no
/// cards until it is given some, so a test never touches a real GPU. Everything in it is killed at the end.
class Sandbox {
public:
    explicit Sandbox(const QString& simulate = {});
    ~Sandbox();

    QProcessEnvironment environment;

    QString path(const QString& name = {}) const { return m_folder.filePath(name); }
    StatePaths paths() const;
    Environment variables() const;
    std::unique_ptr<QProcess> start(const QString& executable, const QStringList& arguments) const;
    Outcome run(const QString& executable, const QStringList& arguments) const;
    Outcome pitwall(const QStringList& arguments) const { return run(program("pitwall"), arguments); }
    /// What `pitwall` prints. Any status but 0 fails the test.
    QByteArray output(const QStringList& arguments) const;
    /// The ids that `pitwall run` prints. A refusal fails the test.
    QStringList submitAll(const QStringList& arguments) const;
    QString submit(const QStringList& arguments) const { return submitAll(arguments).value(0); }

    /// A shell command that runs until `openGate` is called.
    QString gate(const QString& name = "gate") const;
    void openGate(const QString& name = "gate") const { writeFile(path(name), {}); }

    /// Empty until there is such a job. It is const so that a key which is missing reads as undefined, not as null.
    const QJsonObject job(const QString& id) const;
    QString field(const QString& id, const QString& key) const { return job(id)[key].toVariant().toString(); }
    QString state(const QString& id) const { return field(id, "state"); }
    /// Waits for the job to finish.
    const QJsonObject finished(const QString& id) const;
    QByteArray log(const QString& id) const { return pitwall({"logs", id}).out; }
    /// Those that `unruly` has printed.
    QList<int> pidsIn(const QString& id) const;
    /// What `pitwall WHAT --json` prints. Anything but an array and a status of 0 fails the test.
    QJsonArray list(const QString& what) const;
    /// What `pitwall ARGUMENTS --json` prints.
    const QJsonDocument json(const QStringList& arguments) const {
        return QJsonDocument::fromJson(output(arguments + QStringList("--json")));
    }
    /// Runs a script in the sandbox, as a user who has set Git up. Any status but 0 fails the test.
    QByteArray shell(const QString& script) const;
    const QJsonObject device(int position) const { return list("devices").at(position).toObject(); }
    QList<QJsonObject> events(const QString& kind) const;
    bool engineIsRunning() const;
    /// 0 while none answers.
    int enginePid() const;
    void crashEngine() const;

    /// An idle card with every reading. Its UUID is unique to this sandbox, since device locks span the host.
    QJsonObject card(int index, const QJsonObject& changes = {}) const;
    QString uuid(int index) const { return m_uuidStem + QString("%1").arg(index, 2, 10, QChar('0')); }
    void setCards(const QJsonArray& cards, QJsonObject machine = {}) const;
    /// "current", "r535" or "r450".
    void useDriverGeneration(const QString& generation);

protected:
    void killEveryJob() const;

private:
    QTemporaryDir m_folder;
    QString m_uuidStem;
    Fd m_driverFile;
};

} // namespace pitwall::test
