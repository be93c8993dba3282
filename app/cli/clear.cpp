#include "app/cli/command.h"
#include "app/cli/output.h"

namespace pitwall::cli {
namespace {

class ClearCommand : public Command {
    std::vector<Option> options() override {
        return {{"ID", &m_ids, "", "Finished jobs or sweeps"},
                {"--older-than", &m_age, "DURATION", "Those that finished longer ago than this; 0 is all"}};
    }

    int run() override {
        const auto age = readDuration(m_age, "older_than");
        const auto cleared =
            client()
                .call(ClearRequest{m_ids, age ? std::optional(wallClock() - *age + Duration(1)) : std::nullopt})
                .orThrow()
                .jobs;
        note(fmt::format(
            "cleared {}{}", counted(std::ssize(cleared), "job"),
            cleared.size() < m_ids.size() ? "; a job stays while it, its sweep or a job after it is unfinished" : ""));
        return cleared.size() < m_ids.size() ? exitFailure : exitSuccess;
    }

    Selection m_ids;
    FieldText m_age;
};

const Listed<ClearCommand> clearCommand{100, "clear", "Delete finished jobs and their logs"};

} // namespace
} // namespace pitwall::cli
