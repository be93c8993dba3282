#include "core/targets/local/supervisor_watch.h"

#include "core/process/process_table.h"

#include <fmt/format.h>

#include <csignal>

namespace pitwall {

std::optional<std::string> checkSupervisor(const AttemptRecord& record, Duration stopUnansweredFor) {
    constexpr Duration patience = std::chrono::seconds(3);
    const auto supervisor = readProcess(record.supervisorPid.value_or(0));
    if (!supervisor || !supervisor->name.starts_with("pitwall-"))
        return std::nullopt;
    if (supervisor->suspended) {
        signalProcess(*supervisor, SIGCONT);
        return fmt::format("Its supervisor, process {}, was suspended, and has been continued.", supervisor->pid);
    }
    if (stopUnansweredFor > patience)
        return fmt::format("Its supervisor, process {0}, did not answer. If the job does not end, run 'kill -9 {0}', "
                           "and the engine ends it itself.",
                           supervisor->pid);
    return std::nullopt;
}

} // namespace pitwall
