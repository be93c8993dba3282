#include "core/base/json.h"
#include "core/health/failure_cause.h"
#include "core/health/symptoms.h"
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
            "step done");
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
        add("nothing", "", "exit_status", "");
        add("last words", "loss 0.3\nthe loss diverged\nwandb: Run summary:\nwandb: loss 9\n", "exit_status",
            "diverged");

        const QString oom = "torch.OutOfMemoryError: CUDA out of memory.";
        const QString lostPeer = "RuntimeError: [gloo/pair.cc:1] Connection closed by peer";
        const QString steps = QString("\nstep 5 loss 0.1").repeated(3);
        const auto summary = [](int rank, const QString& signal = {}) {
            return '\n' + traceback("torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ") +
                   QString("\n==========\nFailures:\n[1]:\n  rank      : 7 (local_rank: 7)\n  traceback : Signal 9 "
                           "(SIGKILL) "
                           "received by PID 2\n---\nRoot Cause (first observed failure):\n[0]:\n  rank      : %1 "
                           "(local_rank: 0)\n  traceback : %2\n==========")
                       .arg(rank)
                       .arg(signal.isEmpty() ? "see the docs" : signal);
        };
        for (const char* prefix : {"[default3]:", "gpu-07: ", " 3: ", "[1,3]<stderr>:",
                                   "(Worker_TP1 pid=88) ERROR 03-04 [x.py:9] ", "2026-01-02T03:04:05.678Z ", "    | "})
            add(prefix, traceback("KeyError: 'k'", prefix), "exception", "KeyError: 'k'");
        add("mixed ranks",
            "[rank0]:   File \"a.py\", line 1, in f\n[rank1]:   File \"a.py\", line 2, in g\nstep 1\n[rank0]: " +
                lostPeer + "\n[rank1]: IndexError: 9",
            "exception", "IndexError");
        add("the blamed rank",
            traceback("OSError: odd", "[rank0]: ") + '\n' + traceback("KeyError: 1", "[rank1]: ") + summary(1),
            "exception", "KeyError");
        add("others go on", traceback("KeyError: 1", "[rank1]: ") + steps + steps + summary(1), "exception",
            "KeyError");
        add("a rank's crash", traceback(lostPeer, "[rank0]: ") + summary(1, "Signal 11 (SIGSEGV) received by PID 1"),
            "signal", "SIGSEGV");
        add("a rank's exit", "no data here\n" + traceback(lostPeer, "[rank0]: ") + summary(1), "exit_status",
            "no data here");
        add("an earlier launch", traceback(oom, "[rank0]: ") + summary(0) + steps + "\nno data", "exit_status",
            "no data");
        add("a long launcher line",
            "[ERROR] [launch.py:1] ['" + QString("--flag', '").repeated(90) + "] exits with return code = -11",
            "signal", "return code = -11");
        add("a shell's report", "step 1\nrun.sh: line 4: 812 Killed                  python train.py", "signal",
            "812 Killed");
        add("got past", traceback(oom) + steps + "\nbad config", "exit_status", "bad config");
        add("a later complaint", traceback("KeyError: 1") + "\nloading\nError: no dataset", "exit_status",
            "no dataset");
        add("a script's echo", traceback(oom) + "\nsee the manual\nERROR: training failed", "gpu_out_of_memory",
            "CUDA out");
        add("diverged later", traceback(oom) + "\nEpoch 1: loss 0.3\nLoss is nan", "exit_status", "Loss is nan");
        add("tpu",
            traceback("jax.XlaRuntimeError: RESOURCE_EXHAUSTED: Ran out of memory in memory space hbm.") +
                QString("\n  1. Size: 2G\n     Operator: op_name=\"jit(train_step)/add2\"").repeated(20),
            "gpu_out_of_memory", "hbm");
        add("recovered", traceback(oom) + "\nRetrying with batch 8\nbad config", "exit_status", "bad config");
        add("a last bar", traceback(oom) + "\n  3%|▎  | 3/90 [00:09<04:00, 2.9s/it]\nTraining failed",
            "gpu_out_of_memory", "CUDA out");
        add("an optional import",
            "Traceback (most recent call last):\n  File \"/e/site-packages/x/__init__.py\", line 1, in <module>\n"
            "ModuleNotFoundError: No module named 'apex'\nno such dataset",
            "exit_status", "no such dataset");
        add("a destructor",
            traceback("ValueError: 1") + "\nException ignored in: <function X.__del__>\n" +
                traceback("AttributeError: x"),
            "exception", "ValueError");
        add("a wrapper",
            traceback("ValueError: 1") + '\n' + traceback("subprocess.CalledProcessError: Command 'x' returned 1"),
            "exception", "ValueError");
        add("a box",
            "╭─ Traceback (most recent call last) ─╮\n│ 3 print('CUDA out of memory') │\n╰──────╯\nTypeError: no",
            "exception", "TypeError");
        add("source in a frame",
            "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n    log('out of shared "
            "memory')\nsocket.timeout: late",
            "exception", "socket.timeout");
        add("c++",
            "terminate called after throwing an instance of 'std::bad_alloc'\n  what():  std::bad_alloc\nAborted (core "
            "dumped)",
            "host_out_of_memory", "bad_alloc");
        add("an assertion first",
            "Loss.cu:9: k: block: [0,0,0], thread: [3,0,0] Assertion `t < n` failed.\n" +
                traceback("RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED"),
            "gpu_program_fault", "t < n");
        add("a timeout later", traceback("KeyError: 1") + "\nWatchdog caught collective operation timeout", "exception",
            "KeyError");
        add("keras",
            traceback("tensorflow.ResourceExhaustedError: Graph execution error:") +
                "\n\nDetected at node 'c' defined at (most recent call last):\n    File \"a.py\", line 3, in f\n      "
                "g()\nNode: 'c'\n"
                "OOM when allocating tensor with shape[9] on /device:GPU:0 by allocator GPU_0_bfc",
            "gpu_out_of_memory", "OOM when");
        add("jax",
            traceback(
                "jax.errors.JaxRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 9 bytes.") +
                QString("\n\tBuffer 1:\n\t\tOperator: op_name=\"jit(train_step)/dot\"\n").repeated(99),
            "gpu_out_of_memory", "RESOURCE");
        add("locked memory",
            "n1:9:9 [0] ibvwrap.cc:1 NCCL WARN Call to ibv_create_cq failed with error Cannot allocate memory\n" +
                traceback("torch.distributed.DistBackendError: NCCL error"),
            "locked_memory_limit", "ibv_create_cq");
        add("quota", traceback("OSError: [Errno 122] Disk quota exceeded"), "disk_full", "Errno 122");
        add("slurm",
            "slurmstepd: error: *** STEP 7.0 ON n1 CANCELLED AT 2026-01-01 DUE TO TIME LIMIT ***\nsrun: error: n1: "
            "task 0: Terminated",
            "time_limit", "TIME LIMIT");
        add("srun ends the rest", traceback("KeyError: 1", "0: ") + "\nsrun: error: n1: task 1: Killed", "exception",
            "KeyError");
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

    void everyKindButAKillHasANextStep() {
        for (std::size_t kind = 0; kind < enumNames(CauseKind{}).size(); ++kind)
            QCOMPARE(nextStepFor(static_cast<CauseKind>(kind)).has_value(),
                     static_cast<CauseKind>(kind) != CauseKind::Killed);
    }

    void aKillIsPutDownToMemoryOnlyIfTheKernelKilledSomething() {
        QVERIFY(explainFailure({.signal = SIGKILL}).kind == CauseKind::Signal);
        QVERIFY(explainFailure({.signal = SIGKILL, .kernelKilled = true}).kind == CauseKind::HostOutOfMemory);
        QVERIFY(explainFailure({.exitCode = 1, .kernelKilled = true}).kind == CauseKind::ExitStatus);
        QVERIFY(explainFailure(
                    {.exitCode = 247, .lastRows = {"[launch.py:1] exits with return code = -9"}, .kernelKilled = true})
                    .kind == CauseKind::HostOutOfMemory);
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
