#include "core/health/failure_cause.h"

#include <fmt/format.h>

#include <cstring>

namespace pitwall {
namespace {

struct Symptom {
    std::string_view lowercaseText;
    CauseKind kind;
    std::string_view meaning;
};

constexpr std::array symptoms{
    Symptom{"cuda out of memory", CauseKind::GpuOutOfMemory, "CUDA out of memory"},
    Symptom{"cuda error: out of memory", CauseKind::GpuOutOfMemory, "CUDA out of memory"},
    Symptom{"cuda_error_out_of_memory", CauseKind::GpuOutOfMemory, "CUDA out of memory"},
    Symptom{"address already in use", CauseKind::PortInUse, "A port was already in use"},
};

} // namespace

Cause explainFailure(std::optional<int> exitCode, std::optional<int> signal, const std::vector<std::string>& lastRows) {
    const std::string status = signal ? fmt::format("signal {} ({})", *signal, strsignal(*signal))
                                      : fmt::format("status {}", exitCode.value_or(0));
    for (auto row = lastRows.rbegin(); row != lastRows.rend(); ++row) {
        const std::string lower = lowercased(*row);
        for (const Symptom& symptom : symptoms) {
            if (lower.find(symptom.lowercaseText) != std::string::npos)
                return {symptom.kind, fmt::format("{}, says its log; it ended with {}.", symptom.meaning, status)};
        }
    }
    if (signal)
        return {CauseKind::Signal, fmt::format("Ended by {}.", status)};
    return {CauseKind::ExitStatus, fmt::format("Exited with {}.", status)};
}

} // namespace pitwall
