#include "core/input/job_warnings.h"

#include "core/model/sweep.h"

#include <algorithm>

namespace pitwall {
namespace {

bool commandMentions(const JobSpec& spec, std::string_view text) {
    const auto holdsText = [&](const std::string& part) { return part.find(text) != std::string::npos; };
    return std::ranges::any_of(spec.command, holdsText) || std::ranges::any_of(spec.lines, holdsText);
}

bool fixesRendezvousPort(const JobSpec& spec) {
    if (commandMentions(spec, "$MASTER_PORT") || commandMentions(spec, "${MASTER_PORT"))
        return false;
    const auto options = {"--master_port", "--master-port", "--main_process_port", "MASTER_PORT="};
    return lookUp(spec.environment, "MASTER_PORT") ||
           std::ranges::any_of(options, [&](const char* option) { return commandMentions(spec, option); });
}

} // namespace

std::vector<std::string> warningsFor(const JobSpec& spec) {
    std::vector<std::string> warnings;
    const Resources& resources = spec.resources;
    const auto warnIfTiny = [&](std::optional<Bytes> size, std::string_view what) {
        if (size && *size < mebibyte) {
            warnings.push_back(
                fmt::format("The {} is {}. For gibibytes write {}Gi.", what, counted(*size, "byte"), *size));
        }
    };
    warnIfTiny(resources.requests.memoryBytes, "memory request");
    warnIfTiny(resources.limits.memoryBytes, "memory limit");
    warnIfTiny(resources.gpuMemoryBytes, "GPU memory request");

    if (spec.onWorkers && !spec.environment.empty())
        warnings.emplace_back("The job's variables reach the workers in ssh's arguments, where other users of either "
                              "machine can read them.");
    if (fixesRendezvousPort(spec)) {
        warnings.emplace_back("The job fixes its rendezvous port, so two such jobs at once will collide. "
                              "Leave it out: each job gets a free port in MASTER_PORT.");
    }
    if (commandMentions(spec, "CUDA_VISIBLE_DEVICES=")) {
        warnings.emplace_back("The command sets CUDA_VISIBLE_DEVICES itself, so it may use cards that other jobs hold. "
                              "Set it in the job's environment to choose among the cards safely.");
    }
    for (const auto& [name, values] : spec.parameters) {
        if (values.size() > 1 && !commandMentions(spec, '{' + name + '}') &&
            !commandMentions(spec, parameterVariable(name))) {
            warnings.push_back(fmt::format("The command does not use {{{}}}; the job can read it only from {}.", name,
                                           parameterVariable(name)));
        }
    }
    return warnings;
}

} // namespace pitwall
