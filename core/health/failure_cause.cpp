#include "core/health/failure_cause.h"

#include "core/health/device_conditions.h"

#include <algorithm>
#include <csignal>
#include <fmt/format.h>
#include <set>

namespace pitwall {
namespace {

struct Symptom {
    std::string_view lowercaseText;
    CauseKind kind;
    std::string_view meaning;
};

constexpr std::string_view gpuMemory = "CUDA ran out of memory";
constexpr std::string_view hostMemory = "The host ran out of memory";
constexpr std::string_view sharedMemory = "A data loader ran out of shared memory in /dev/shm";
constexpr std::string_view collective = "A collective timed out waiting for a peer";

constexpr std::array symptoms{
    Symptom{"cuda out of memory", CauseKind::GpuOutOfMemory, gpuMemory},
    Symptom{"cuda error: out of memory", CauseKind::GpuOutOfMemory, gpuMemory},
    Symptom{"cuda_error_out_of_memory", CauseKind::GpuOutOfMemory, gpuMemory},
    Symptom{"cudaerrormemoryallocation", CauseKind::GpuOutOfMemory, gpuMemory},
    Symptom{"cublas_status_alloc_failed", CauseKind::GpuOutOfMemory, gpuMemory},
    Symptom{"resource_exhausted: out of memory", CauseKind::GpuOutOfMemory, "The accelerator ran out of memory"},
    Symptom{"uncorrectable ecc error", CauseKind::HardwareFault, "CUDA met an uncorrectable memory error"},
    Symptom{"defaultcpuallocator: can't allocate memory", CauseKind::HostOutOfMemory, hostMemory},
    Symptom{"cannot allocate memory", CauseKind::HostOutOfMemory, hostMemory},
    Symptom{"_arraymemoryerror", CauseKind::HostOutOfMemory, hostMemory},
    Symptom{"std::bad_alloc", CauseKind::HostOutOfMemory, hostMemory},
    Symptom{"watchdog caught collective operation timeout", CauseKind::CollectiveTimeout, collective},
    Symptom{"timed out waiting", CauseKind::CollectiveTimeout, collective},
    Symptom{"address already in use", CauseKind::PortInUse, "A port was already in use"},
    Symptom{"eaddrinuse", CauseKind::PortInUse, "A port was already in use"},
    Symptom{"insufficient shared memory", CauseKind::SharedMemory, sharedMemory},
    Symptom{"out of shared memory", CauseKind::SharedMemory, sharedMemory},
    Symptom{"no module named", CauseKind::MissingModule, "A Python module is missing"},
};

// A program may report a problem and carry on, so only its last words count. torchrun adds pages of its own.
constexpr int lastWords = 25;
constexpr std::string_view launcherError = "ChildFailedError";
constexpr std::size_t longestQuote = 300;

/// Without the "[rank3]: " that PyTorch puts before each line of a traceback.
std::string_view withoutRank(std::string_view row) {
    const auto end = row.starts_with("[rank") ? row.find("]:") : std::string_view::npos;
    return end == std::string_view::npos
               ? row
               : row.substr(std::min(row.size(), end + (row.substr(end + 2).starts_with(' ') ? 3 : 2)));
}

/// The first line after a traceback's frames names the exception.
std::set<std::size_t> exceptionRows(const std::vector<std::string>& rows) {
    std::set<std::size_t> found;
    bool inFrames = false;
    for (std::size_t index = 0; index < rows.size(); ++index) {
        const std::string_view row = withoutRank(rows[index]);
        std::string name(row.substr(0, row.find(':')));
        std::erase(name, '.');
        if (row.starts_with("  File \"")) {
            inFrames = true;
        } else if (inFrames && isIdentifier(name)) {
            found.insert(index);
            inFrames = false;
        } else if (!row.starts_with(' ') && !row.empty()) {
            inFrames = false;
        }
    }
    return found;
}

std::optional<Cause> causeInRow(std::string_view row, bool isException) {
    const std::string quote = abbreviated(trimmed(row), longestQuote);
    const std::string lower = lowercased(row);
    for (const Symptom& symptom : symptoms) {
        // Anything can time out waiting; it is a collective when Gloo says so.
        if (symptom.lowercaseText == "timed out waiting" && lower.find("gloo") == std::string::npos)
            continue;
        const auto at = lower.find(symptom.lowercaseText);
        // The loader "cannot allocate memory in static TLS block" with plenty of memory free.
        if (at == std::string::npos || lower.find("static tls") != std::string::npos)
            continue;
        const std::string module = abbreviated(trimmed(row.substr(at + symptom.lowercaseText.size())), 60);
        return Cause{symptom.kind,
                     std::string(symptom.meaning) + (symptom.kind == CauseKind::MissingModule ? ": " + module : ""),
                     {quote}};
    }
    if (!isException || row.find(launcherError) != std::string_view::npos)
        return std::nullopt;
    if (row.starts_with("MemoryError"))
        return Cause{CauseKind::HostOutOfMemory, std::string(hostMemory), {quote}};
    return Cause{CauseKind::Exception, quote, {quote}};
}

std::optional<Cause> causeInLog(const std::vector<std::string>& rows) {
    const auto exceptions = exceptionRows(rows);
    const bool launched =
        std::ranges::any_of(rows, [](const std::string& row) { return row.find(launcherError) != std::string::npos; });
    int examined = 0;
    std::optional<Cause> lastException;
    bool chained = false;
    for (std::size_t index = rows.size(); index-- > 0 && (launched || lastException || examined < lastWords);) {
        const std::string_view row = withoutRank(rows[index]);
        examined += trimmed(row).empty() || row.starts_with("frame #") ? 0 : 1;
        chained |= row.starts_with("During handling of the above") || row.starts_with("The above exception was");
        // A traceback's frames quote source code, which may name an error that did not happen.
        if (row.starts_with("    ") || (lastException && !exceptions.contains(index)))
            continue;
        // An earlier exception counts only if it led to the later one.
        if (lastException && !std::exchange(chained, false))
            break;
        const auto cause = causeInRow(row, exceptions.contains(index));
        if (cause && cause->kind != CauseKind::Exception)
            return cause;
        lastException = lastException ? lastException : cause;
    }
    return lastException;
}

std::optional<Cause> causeInEvents(const std::vector<Event>& incidents, CauseKind kind) {
    std::optional<Cause> cause;
    for (const Event& event : incidents) {
        const bool hardware = event.severity == Severity::Fault || event.kind == containedErrorKind;
        if (kind == CauseKind::HardwareFault ? !hardware : event.kind != applicationXidKind)
            continue;
        if (!cause)
            cause = {event.kind.starts_with("tpu_") ? CauseKind::TpuUnrecoverable : kind,
                     event.message.substr(0, event.message.size() - 1)};
        cause->evidence.push_back(formatLocalTime(event.time) + ' ' + event.message);
    }
    return cause;
}

bool endedBySigkill(const FailureSigns& signs) {
    const auto namesIt = [](const std::string& row) {
        return row.find("SIGKILL") != std::string::npos || row.find("Killed") != std::string::npos;
    };
    return signs.signal == SIGKILL || signs.exitCode == 128 + SIGKILL || std::ranges::any_of(signs.lastRows, namesIt);
}

} // namespace

Cause explainFailure(const FailureSigns& signs) {
    const std::string status = signs.signal ? fmt::format("signal {} ({})", *signs.signal, strsignal(*signs.signal))
                                            : fmt::format("status {}", signs.exitCode.value_or(0));
    // No program ends itself in these ways, so what it logged before is something that it survived.
    const bool cutShort = signs.signal == SIGSEGV || signs.signal == SIGBUS || signs.signal == SIGKILL;
    const auto logged = cutShort ? std::nullopt : causeInLog(signs.lastRows);
    auto cause = causeInEvents(signs.incidents, CauseKind::HardwareFault);
    if (!cause && signs.kernelKilled && endedBySigkill(signs))
        cause = {CauseKind::HostOutOfMemory,
                 std::string(hostMemory),
                 {"The kernel's count of out-of-memory kills rose as the job was killed."}};
    // An Xid tells more than the exception that it led to, but less than a symptom with a remedy of its own.
    if (!cause && (!logged || logged->kind == CauseKind::Exception))
        cause = causeInEvents(signs.incidents, CauseKind::GpuProgramFault);
    if (cause && logged)
        cause->evidence.push_back(logged->evidence.front());
    if (!cause)
        cause = logged;
    if (!cause)
        return signs.signal ? Cause{CauseKind::Signal, fmt::format("Ended by {}.", status)}
                            : Cause{CauseKind::ExitStatus, fmt::format("Exited with {}.", status)};

    if (cause->sentence.ends_with('.'))
        cause->sentence.pop_back();
    cause->sentence += fmt::format(". It ended with {}.", status);
    return *cause;
}

} // namespace pitwall
