#include "core/base/json.h"
#include "core/health/failure_cause.h"
#include "tests/support/checks.h"
#include <csignal>

using namespace pitwall;
using namespace pitwall::test;

class CauseTest : public QObject {
    Q_OBJECT

    static QString traceback(const QString& last, const QString& rank = {}) {
        return QString("%1Traceback (most recent call last):\n%1  File \"train.py\", line 9, in <module>\n%1    "
                       "step()\n%1%2")
            .arg(rank, last);
    }

private slots:
    void readsTheLog_data() {
        QTest::addColumn<QString>("log");
        QTest::addColumn<QString>("kind");
        QTest::addColumn<QString>("evidence");
        const auto add = [](const char* name, const QString& log, const char* kind, const char* evidence) {
            QTest::newRow(name) << log << kind << evidence;
        };
        add("cuda", traceback("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB"),
            "gpu_out_of_memory", "Tried to allocate");
        add("host", traceback("MemoryError"), "host_out_of_memory", "MemoryError");
        add("nccl",
            "[rank1]:[E ProcessGroupNCCL.cpp:563] Watchdog caught collective operation timeout: WorkNCCL\n" +
                QString("frame #0: x\n").repeated(40),
            "collective_timeout", "Watchdog");
        add("port", traceback("OSError: [Errno 98] Address already in use"), "port_in_use", "Errno 98");
        add("module", traceback("ModuleNotFoundError: No module named 'flash_attn'"), "missing_module", "flash_attn");
        add("exception", traceback("KeyError: 'labels'") + "\nwandb: Run summary", "exception", "KeyError: 'labels'");
        add("torchrun",
            traceback("ValueError: bad shape", "[rank2]: ") + QString("\nnoise").repeated(40) + '\n' +
                traceback("torch.distributed.elastic.multiprocessing.errors.ChildFailedError: "),
            "exception", "ValueError: bad shape");
        add("survived", "CUDA out of memory, halving the batch" + QString("\nstep done").repeated(40), "exit_status",
            "");
        add("later error", "CUDA out of memory, halving the batch\n" + traceback("KeyError: 3"), "exception",
            "KeyError");
        add("loader", traceback("ImportError: libgomp.so.1: cannot allocate memory in static TLS block"), "exception",
            "libgomp");
        add("chained",
            traceback("RuntimeError: CUDA out of memory") +
                "\n\nDuring handling of the above exception, another exception occurred:\n\n" +
                traceback("KeyError: 3"),
            "gpu_out_of_memory", "out of memory");
        add("unchained", traceback("RuntimeError: CUDA out of memory") + '\n' + traceback("KeyError: 3"), "exception",
            "KeyError");
        add("nothing", "loss 0.3\nloss 0.2", "exit_status", "");
    }

    void readsTheLog() {
        QFETCH(QString, log);
        QFETCH(QString, kind);
        QFETCH(QString, evidence);
        const Cause cause = explainFailure({.exitCode = 1, .lastRows = split(log.toStdString(), '\n')});
        QCOMPARE(textOf(std::string(nameOf(cause.kind))), kind);
        QCOMPARE(cause.evidence.empty(), evidence.isEmpty());
        VERIFY_CONTAINS(join(cause.evidence, "\n"), evidence);
        VERIFY_CONTAINS(cause.sentence, "status 1");
    }

    void aKillIsPutDownToMemoryOnlyIfTheKernelKilledSomething() {
        QVERIFY(explainFailure({.signal = SIGKILL}).kind == CauseKind::Signal);
        QVERIFY(explainFailure({.signal = SIGKILL, .kernelKilled = true}).kind == CauseKind::HostOutOfMemory);
        QVERIFY(explainFailure({.exitCode = 1, .kernelKilled = true}).kind == CauseKind::ExitStatus);
    }

    void aCrashOutranksWhatWasSurvived() {
        QVERIFY(explainFailure({.signal = SIGSEGV, .lastRows = {"CUDA out of memory, halving the batch"}}).kind ==
                CauseKind::Signal);
    }

    void hardwareOutranksWhatItLedTo() {
        const Cause cause =
            explainFailure({.exitCode = 1,
                            .lastRows = {"Watchdog caught collective operation timeout"},
                            .incidents = {{.severity = Severity::Fault, .message = "GPU 7 fell off the bus."}}});
        QCOMPARE(cause.sentence, "GPU 7 fell off the bus. It ended with status 1.");
        QCOMPARE(cause.evidence.size(), 2U);
    }
};

PITWALL_SUITE(CauseTest, unit)
#include "cause_test.moc"
