#include "tests/support/sandbox.h"

#include <QJsonDocument>
#include <QUuid>

#include <QCoreApplication>
#include <QDir>
#include <QFile>
#include <QJsonValue>
#include <csignal>
#include <fcntl.h>

namespace pitwall::test {

namespace {

void failCommand(const QStringList& arguments, const QString& how) {
    QTest::qFail(qPrintable("pitwall " + arguments.join(' ') + ' ' + how), __FILE__, __LINE__);
}

} // namespace

QString program(const QString& name) {
    return QCoreApplication::applicationDirPath() + '/' + name;
}

Sandbox::Sandbox(const QString& simulate)
    : m_uuidStem("GPU-" + QUuid::createUuid().toString(QUuid::WithoutBraces).chopped(2)) {
    // The stand-in comes first, or a gcloud that is installed here would call Google.
    QDir().mkpath(path("bin"));
    QFile::link(PITWALL_SOURCE_DIR "/tests/support/fake_gcloud", path("bin/gcloud"));
    environment.insert("PATH", path("bin") + ":/usr/bin:/bin");
    environment.insert("HOME", m_folder.path());
    environment.insert("PITWALL_HOME", path("state"));
    environment.insert("PITWALL_SIMULATE", simulate);
    environment.insert("PITWALL_SYSTEM_ROOT", path("root"));
    // Nothing listens there, so that a test which forgets its own server still stays on loopback.
    environment.insert("PITWALL_TPU_API_URL", "http://127.0.0.1:1");
    environment.insert("FAKE_DRIVER", path("driver"));
    // Some tests list their own process on a card.
    m_driverFile = openFile(writeFile(path("driver-files/dev/nvidiactl"), {}).toStdString(), O_RDONLY);
    environment.insert("FAKE_UUID_STEM", m_uuidStem);
    for (const char* name : {"ASAN_OPTIONS", "LSAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"}) {
        if (qEnvironmentVariableIsSet(name))
            environment.insert(name, qEnvironmentVariable(name));
    }
    useDriverGeneration("current");
}

Sandbox::~Sandbox() {
    setCards({});
    killEveryJob();
    pitwall({"engine", "stop"});
}

void Sandbox::killEveryJob() const {
    QStringList kill{"kill", "--grace", "0"};
    // Some tests leave a state that cannot be listed.
    for (const auto job : QJsonDocument::fromJson(pitwall({"jobs", "--json"}).out).array())
        kill.append(job.toObject()["id"].toString());
    pitwall(kill);
}

void Sandbox::useDriverGeneration(const QString& generation) {
    environment.insert("LD_LIBRARY_PATH", program("../tests/driver-" + generation));
}

StatePaths Sandbox::paths() const {
    return StatePaths::from(variables()).orThrow();
}

Environment Sandbox::variables() const {
    Environment entries;
    for (const QString& entry : environment.toStringList())
        entries.push_back(entry.toStdString());
    return entries;
}

std::unique_ptr<QProcess> Sandbox::start(const QString& executable, const QStringList& arguments) const {
    auto process = std::make_unique<QProcess>();
    process->setProcessEnvironment(environment);
    process->setWorkingDirectory(m_folder.path());
    process->setStandardInputFile(QProcess::nullDevice());
    process->start(executable, arguments);
    return process;
}

Outcome Sandbox::run(const QString& executable, const QStringList& arguments) const {
    const auto process = start(executable, arguments);
    const bool exited = process->waitForFinished(2 * patienceMs) && process->exitStatus() == QProcess::NormalExit;
    return {exited ? process->exitCode() : -1, process->readAllStandardOutput(), process->readAllStandardError()};
}

QByteArray Sandbox::output(const QStringList& arguments) const {
    const Outcome outcome = pitwall(arguments);
    if (outcome.status != 0)
        failCommand(arguments, QString("exited with %1: %2").arg(outcome.status).arg(textOf(outcome.err)));
    return outcome.out;
}

QStringList Sandbox::submitAll(const QStringList& arguments) const {
    return QString(output(QStringList("run") + arguments)).split('\n', Qt::SkipEmptyParts);
}

QByteArray Sandbox::shell(const QString& script) const {
    const Outcome ran = run(
        "/bin/sh", {"-ec", "git() { command git -c user.name=test -c user.email=test@localhost \"$@\"; }; " + script});
    if (ran.status != 0)
        QTest::qFail(ran.err.constData(), __FILE__, __LINE__);
    return ran.out.trimmed();
}

QString Sandbox::gate(const QString& name) const {
    return QString("until [ -e %1 ]; do sleep 0.02; done").arg(path(name));
}

const QJsonObject Sandbox::job(const QString& id) const {
    return QJsonDocument::fromJson(pitwall({"show", id, "--json"}).out).object();
}

const QJsonObject Sandbox::finished(const QString& id) const {
    pitwall({"wait", id});
    return job(id);
}

QList<int> Sandbox::pidsIn(const QString& id) const {
    QList<int> pids;
    for (const QByteArray& line : log(id).split('\n')) {
        if (line.startsWith("pid "))
            pids.append(line.mid(4).toInt());
    }
    return pids;
}

QJsonArray Sandbox::list(const QString& what) const {
    const QStringList arguments = what.split(' ') << "--json";
    const QJsonDocument printed = QJsonDocument::fromJson(output(arguments));
    if (!printed.isArray())
        failCommand(arguments, "printed no array");
    return printed.array();
}

QList<QJsonObject> Sandbox::events(const QString& kind) const {
    QList<QJsonObject> found;
    for (const auto event : list("events")) {
        if (event.toObject()["kind"] == kind)
            found.append(event.toObject());
    }
    return found;
}

bool Sandbox::engineIsRunning() const {
    return QJsonDocument::fromJson(output({"engine", "status", "--json"}))["running"].toBool();
}

int Sandbox::enginePid() const {
    return QJsonDocument::fromJson(pitwall({"engine", "status", "--json"}).out)["pid"].toInt();
}

void Sandbox::crashEngine() const {
    const int pid = enginePid();
    QVERIFY(pid > 1);
    kill(pid, SIGKILL);
    QVERIFY(QTest::qWaitFor([pid] { return !isRunning(pid); }, patienceMs));
}

QJsonObject Sandbox::card(int index, const QJsonObject& changes) const {
    QJsonObject card{{"uuid", uuid(index)},         {"name", "NVIDIA A100-SXM4-80GB"},
                     {"bus", 0x10 + index},         {"total", 80 * gib},
                     {"reserved", gib / 2},         {"utilization", 0},
                     {"temperature", 34},           {"milliwatts", 58'500},
                     {"limit_milliwatts", 400'000}, {"sm_clock", 1410},
                     {"memory_clock", 1593},        {"slowdown", 1},
                     {"slowdown_temperature", 89}};
    for (const QString& key : changes.keys())
        card.insert(key, changes[key].isNull() ? QJsonValue(QJsonValue::Undefined) : changes[key]);
    return card;
}

void Sandbox::setCards(const QJsonArray& cards, QJsonObject machine) const {
    machine["gpus"] = cards;
    writeFile(environment.value("FAKE_DRIVER"), QJsonDocument(machine).toJson());
}

} // namespace pitwall::test
