#include "core/health/symptoms.h"

#include "core/base/signal_names.h"
#include "core/base/text.h"

#include <algorithm>
#include <csignal>

namespace pitwall {
namespace {

using enum CauseKind;

constexpr bool alone = true;
constexpr std::string_view cudaMemory = "CUDA ran out of memory";
constexpr std::string_view deviceMemory = "The accelerator ran out of memory";
constexpr std::string_view hostMemory = "The host ran out of memory";
constexpr std::string_view loaderMemory = "A data loader ran out of shared memory in /dev/shm";
constexpr std::string_view ncclMemory = "NCCL ran out of shared memory in /dev/shm";
constexpr std::string_view lockedMemory = "The network card's buffers could not be locked in memory";
constexpr std::string_view collective = "A collective timed out waiting for a peer";
constexpr std::string_view kernelAssertion = "An assertion failed in a GPU kernel";
constexpr std::string_view badAccess = "A GPU kernel touched memory that is not its own";
constexpr std::string_view portTaken = "A port was already in use";
constexpr std::string_view fullDisk = "The disk is full";
constexpr std::string_view checkIndices =
    "This is most often an index out of range, such as a token or a label too large for its table. Rerun with "
    "CUDA_LAUNCH_BLOCKING=1, or on the CPU, to see the line.";
constexpr std::string_view lowerUtilization =
    "Lower --gpu-memory-utilization or --max-model-len, or give the job a card to itself.";
constexpr std::string_view otherBuild = "Install a build of the framework that was made for this card.";
constexpr std::string_view olderCuda = "Install a build for an older CUDA, or have the driver updated.";

// The first row that matches counts, so the more particular come first.
constexpr Symptom symptoms[]{
    // The loader says this with plenty of memory free.
    {{"cannot allocate memory in static tls"}, Exception, {}, "Import that library first, or name it in LD_PRELOAD."},

    // NCCL, RCCL and Gloo
    {{"ibv_reg_mr", "cannot allocate memory"}, LockedMemoryLimit, lockedMemory, {}, alone},
    {{"ibv_create_", "cannot allocate memory"}, LockedMemoryLimit, lockedMemory, {}, alone},
    {{"ibv_reg_mr failed"}, LockedMemoryLimit, lockedMemory, {}, alone},
    {{"rlimit_memlock", "fail"}, LockedMemoryLimit, lockedMemory, {}, alone},
    {{"error while creating shared memory segment"}, SharedMemory, ncclMemory, {}, alone},
    {{"failed to extend /dev/shm"}, SharedMemory, ncclMemory, {}, alone},
    {{"call to posix_fallocate failed"}, SharedMemory, ncclMemory, {}, alone},
    {{"cuda failure", "out of memory"}, GpuOutOfMemory, cudaMemory, {}, alone},
    {{"failed to cuda calloc"}, GpuOutOfMemory, cudaMemory, {}, alone},
    {{"watchdog caught collective operation timeout"}, CollectiveTimeout, collective, {}, alone},
    {{"watchdog got stuck for"}, CollectiveTimeout, collective, {}, alone},
    {{"timed out waiting", "gloo"}, CollectiveTimeout, collective},
    {{"timed out", "waiting for clients"}, CollectiveTimeout, "Not every rank joined in time"},
    {{"timed out initializing process group"}, CollectiveTimeout, "Not every rank joined in time"},
    {{"rendezvoustimeouterror"}, CollectiveTimeout, "Not every rank joined in time"},
    {{"deadline_exceeded", "barrier"}, CollectiveTimeout, collective},
    {{"duplicate gpu detected"}, Exception, "Two ranks used the same card", "Start one process for each GPU.", alone},

    // PyTorch's data loader and checkpoints
    {{"insufficient shared memory"}, SharedMemory, loaderMemory, {}, alone},
    {{"out of shared memory"}, SharedMemory, loaderMemory},
    {{"unable to allocate shared memory"}, SharedMemory, loaderMemory, {}, alone},
    {{"unable to write to file </torch_"}, SharedMemory, loaderMemory, {}, alone},
    {{"/dev/shm", "no space left"}, SharedMemory, "Shared memory in /dev/shm ran out"},
    {{"inline_container.cc", "unexpected pos"},
     DiskFull,
     "A checkpoint could not be written, as when the disk is full"},
    {{"pytorchstreamwriter failed writing"}, DiskFull, "A checkpoint could not be written, as when the disk is full"},

    // CUDA and HIP
    {{"uncorrectable ecc error"}, HardwareFault, "CUDA met an uncorrectable memory error", {}, alone},
    {{"uncorrectable nvlink error"}, HardwareFault, "CUDA met an uncorrectable NVLink error", {}, alone},
    {{"thread: [", "assertion"}, GpuProgramFault, kernelAssertion, checkIndices, alone},
    {{"device-side assert"}, GpuProgramFault, kernelAssertion, checkIndices},
    {{"illegal memory access"}, GpuProgramFault, badAccess},
    {{"cuda_error_illegal_address"}, GpuProgramFault, badAccess},
    {{"cuda error: misaligned address"}, GpuProgramFault, badAccess},
    {{"memory access fault by gpu"}, GpuProgramFault, badAccess, {}, alone},
    {{"hsa_status_error_memory_aperture_violation"}, GpuProgramFault, badAccess, {}, alone},
    {{"cuda out of memory"}, GpuOutOfMemory, cudaMemory},
    {{"cuda error", "out of memory"}, GpuOutOfMemory, cudaMemory},
    {{"cuda_error_out_of_memory"}, GpuOutOfMemory, cudaMemory},
    {{"cudaerrormemoryallocation"}, GpuOutOfMemory, cudaMemory},
    {{"cudamalloc failed"}, GpuOutOfMemory, cudaMemory},
    {{"blas_status_alloc_failed"}, GpuOutOfMemory, cudaMemory},
    {{"cudnn_status_alloc_failed"}, GpuOutOfMemory, cudaMemory},
    {{"cupy.cuda.memory.outofmemoryerror"}, GpuOutOfMemory, cudaMemory},
    {{"hip out of memory"}, GpuOutOfMemory, "HIP ran out of memory"},
    {{"hip error: out of memory"}, GpuOutOfMemory, "HIP ran out of memory"},
    {{"hiperroroutofmemory"}, GpuOutOfMemory, "HIP ran out of memory"},
    {{"torch.", "outofmemoryerror"}, GpuOutOfMemory, deviceMemory},
    {{"no kernel image is available"}, Exception, {}, otherBuild},
    {{"hip error: invalid device function"}, Exception, {}, otherBuild},
    {{"driver on your system is too old"}, Exception, {}, olderCuda},
    {{"driver version is insufficient"}, Exception, {}, olderCuda},
    {{"system not yet initialized"},
     Exception,
     {},
     "The NVLink fabric has not started. See 'systemctl status nvidia-fabricmanager'."},
    {{"invalid device ordinal"}, Exception, {}, "It used more cards than the job has. Ask for more with --gpus."},
    {{"no cuda gpus are available"}, Exception, {}, "A job sees only the cards that it asks for, with --gpus."},
    {{"does not match the version torch was compiled"}, Exception, {}, "Point CUDA_HOME at the toolkit that matches."},
    {{"valid cudnn algorithm"}, Exception, {}, "This often means too little free GPU memory. Try a smaller batch."},

    // TensorFlow, JAX and vLLM
    {{"oom when allocating tensor", "by allocator cpu"}, HostOutOfMemory, hostMemory, {}, alone},
    {{"oom when allocating tensor", "device:cpu"}, HostOutOfMemory, hostMemory, {}, alone},
    {{"oom when allocating tensor"}, GpuOutOfMemory, deviceMemory, {}, alone},
    {{"ran out of memory in memory space"}, GpuOutOfMemory, "The TPU ran out of memory"},
    {{"resource_exhausted", "out of host memory"}, HostOutOfMemory, hostMemory},
    {{"resource_exhausted", "out of memory"}, GpuOutOfMemory, deviceMemory},
    {{"resource_exhausted", "allocat"}, GpuOutOfMemory, deviceMemory},
    {{"resource exhausted: out of memory"}, GpuOutOfMemory, deviceMemory},
    {{"resourceexhaustederror", "failed to allocate memory"}, GpuOutOfMemory, deviceMemory},
    {{"free memory on device", "less than desired"},
     GpuOutOfMemory,
     "Too little of the card was free",
     lowerUtilization},
    {{"no available memory for the cache blocks"}, GpuOutOfMemory, "The KV cache does not fit", lowerUtilization},
    {{"kv cache", "larger than the"}, GpuOutOfMemory, "The KV cache does not fit", lowerUtilization},

    // Slurm and Ray
    {{"detected", "oom-kill event"}, HostOutOfMemory, "Slurm ended a step for going over its memory", {}, alone},
    {{"detected", "oom_kill event"}, HostOutOfMemory, "Slurm ended a step for going over its memory", {}, alone},
    {{"srun: error", "out of memory"}, HostOutOfMemory, "Slurm ended a step for going over its memory", {}, alone},
    {{"exceeded job memory limit"}, HostOutOfMemory, "Slurm ended a step for going over its memory", {}, alone},
    {{"cancelled at", "due to time limit"}, TimeLimit, "Slurm ended a step at its time limit", {}, alone},
    {{"cancelled at", "due to preemption"}, Preempted, "Slurm gave its nodes to another job", {}, alone},
    {{"cancelled at", "due to node failure"}, HardwareFault, "One of its nodes failed", {}, alone},
    {{"due to the node running low on memory"}, HostOutOfMemory, hostMemory},

    // Python and the system
    {{"defaultcpuallocator", "memory"}, HostOutOfMemory, hostMemory},
    {{"cannot allocate memory"}, HostOutOfMemory, hostMemory},
    {{"std::bad_alloc"}, HostOutOfMemory, hostMemory},
    {{"memoryerror"}, HostOutOfMemory, hostMemory},
    {{"no space left on device"}, DiskFull, fullDisk},
    {{"disk quota exceeded"}, DiskFull, "Your quota of the disk is used up"},
    {{"not enough", "disk space"}, DiskFull, fullDisk},
    {{"address already in use"}, PortInUse, portTaken},
    {{"eaddrinuse"}, PortInUse, portTaken},
    {{"another process is utilizing it"}, PortInUse, portTaken},
    {{"no module named"}, MissingModule, "A Python module is missing"},
    {{"cannot open shared object file"}, Exception, {}, "Install that library, or add its folder to LD_LIBRARY_PATH."},
    {{"too many open files"}, Exception, {}, "Raise ulimit -n in the shell from which you submit it."},
};

constexpr std::string_view followOns[]{"childfailederror",
                                       "calledprocesserror",
                                       "processraisedexception",
                                       "processexitedexception",
                                       "signalexception",
                                       "exceptiongroup:",
                                       "see root cause above",
                                       "see stack trace",
                                       "enginedeaderror",
                                       "engine process failed to start",
                                       "connection closed by peer",
                                       "connection reset by peer",
                                       "remote process exited",
                                       "ncclremoteerror",
                                       "communicator was aborted",
                                       "failed to recv, got 0 bytes",
                                       "broken pipe",
                                       "eoferror",
                                       "exited unexpectedly",
                                       "killed by signal: terminated",
                                       "brokenprocesspool",
                                       "rendezvousconnectionerror",
                                       "error: caught ",
                                       "exception: caught ",
                                       "coordination service detected"};

constexpr std::string_view boilerplate[]{
    // Launchers
    "torch/distributed/elastic", "torch.distributed.elastic", "[launch.py:", "[runner.py:", "pdsh@",
    "srun:", "slurmstepd:", "mpirun ", "primary job", "non-zero exit code", "conda.cli.main_run", "make: ***",
    "] terminating process", "error executing job with overrides", "hydra_full_error", "process name:", "exit code:",
    // Trackers
    "wandb:", "comet info", "[neptune]", "clearml", "view run ", "view experiment ",
    // Runtimes
    "frame #", "exception raised from", "terminate called", "warning", "warnings.warn(", "resource_tracker",
    "destroy_process_group()", "nccl info", "kernel errors might be", "for debugging consider", "torch_use_",
    "hint:", "extension modules:", "(most recent call first)", "jax has removed its internal frames"};

constexpr auto signalDescriptions = std::to_array<std::pair<std::string_view, int>>({{"killed", SIGKILL},
                                                                                     {"segmentation fault", SIGSEGV},
                                                                                     {"bus error", SIGBUS},
                                                                                     {"aborted", SIGABRT},
                                                                                     {"illegal instruction", SIGILL},
                                                                                     {"floating point exc", SIGFPE},
                                                                                     {"terminated", SIGTERM}});

/// From the number, name or description with which the text starts.
std::optional<int> signalAtStartOf(std::string_view text) {
    for (const auto& [description, signal] : signalDescriptions) {
        if (text.starts_with(description))
            return signal;
    }
    const auto signal = parseSignal(text.substr(0, text.find_first_of(" :.,)>")));
    return signal ? std::optional(*signal) : std::nullopt;
}

/// "run.sh: line 3: 4101 Killed  python train.py", "srun: error: node1: task 0: Killed", or the bare word.
std::optional<int> shellsSignalIn(std::string_view line) {
    const bool hasPlace = mentions(line, ": line ") || line.starts_with("srun: error");
    const auto place = line.find(": ", line.find(line.starts_with("srun") ? ": task" : ": line ") + 1);
    std::string_view rest = hasPlace && place != std::string_view::npos ? line.substr(place + 1) : line;
    rest.remove_prefix(hasPlace ? std::min(rest.size(), rest.find_first_not_of(" 0123456789")) : 0);
    for (const auto& [description, signal] : signalDescriptions) {
        if (rest.starts_with(description) && (hasPlace || trimmed(rest.substr(0, rest.find('('))) == description))
            return signal;
    }
    return std::nullopt;
}

} // namespace

const Symptom* symptomIn(std::string_view line) {
    const auto* found = std::ranges::find_if(
        symptoms, [&](const Symptom& it) { return mentions(line, it.words[0]) && mentions(line, it.words[1]); });
    return found == std::end(symptoms) ? nullptr : found;
}

bool isFollowOn(std::string_view line) {
    return std::ranges::any_of(followOns, [&](std::string_view words) { return mentions(line, words); });
}

bool isBoilerplate(std::string_view line) {
    return line.find_first_not_of(" \t-=*#+|") == std::string_view::npos ||
           std::ranges::any_of(boilerplate, [&](std::string_view words) { return mentions(line, words); });
}

std::optional<int> reportedSignalIn(std::string_view line) {
    for (const std::string_view lead : {"traceback : signal ", "failed (exitcode: -", "return code = -",
                                        "died with <signals.", "killed by signal: ", "terminated with signal ",
                                        "terminated with code -", "exited on signal ", "fatal python error: "}) {
        if (mentions(line, lead))
            return signalAtStartOf(line.substr(line.rfind(lead) + lead.size()));
    }
    return shellsSignalIn(line);
}

std::optional<std::string> nextStepFor(CauseKind kind) {
    switch (kind) {
    case GpuOutOfMemory:
        return "Use a smaller batch, gradient checkpointing or lower precision, or ask for a larger card.";
    case HostOutOfMemory:
        return "Use fewer loader workers or load less at once, and reserve what it needs with --mem.";
    case MemoryLimit:
        return "Raise its memory limit, or use fewer loader workers.";
    case TimeLimit:
        return "Give it a longer time limit, or resume it from its last checkpoint.";
    case SharedMemory:
        return "Use fewer loader workers, or make /dev/shm larger; Docker's option is --shm-size.";
    case DiskFull:
        return "Free space where it writes, and distrust the last file that it saved.";
    case LockedMemoryLimit:
        return "Raise ulimit -l to unlimited, run 'pitwall engine stop', and submit it from that shell.";
    case PortInUse:
        return "Give the launcher \"$MASTER_PORT\", which is a free port of the job's own.";
    case MissingModule:
        return "Install it, or choose the right environment with --python-env.";
    case CollectiveTimeout:
        return "One rank stalled or took another path. Look at what each logged last; NCCL_DEBUG=INFO tells more.";
    case GpuProgramFault:
        return "Rerun with CUDA_LAUNCH_BLOCKING=1 to see which line started the kernel.";
    case HardwareFault:
    case TpuUnrecoverable:
        return "Rerun it on other devices, and see Health for the one that failed.";
    case Preempted:
        return "Rerun it from its last checkpoint. With --retries that happens by itself.";
    case Signal:
        return "For a crash, rerun with PYTHONFAULTHANDLER=1 to see where. A SIGKILL most often means that memory ran "
               "out.";
    case Exception:
        return "Its log has the traceback. Correct that, and rerun it.";
    case ExitStatus:
        return "Read the end of its log.";
    case CannotStart:
        return "Correct the command or its directory, and queue it again.";
    case Dependency:
        return "Rerun the job that it depends on, and then this one.";
    case Lost:
    case DamagedRecord:
        return "Check its log and its results, and rerun it if they are not whole.";
    case EarlyStop:
        return "To see how it would have ended, run it again without --early-stop.";
    case Stalled:
        return "Find out from its log what held it up. 'pitwall config --reclaim-after' sets how long such a job may "
               "stay.";
    case Killed:
        break;
    }
    return std::nullopt;
}

} // namespace pitwall
