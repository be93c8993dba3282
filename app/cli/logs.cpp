#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/base/field_reader.h"
#include "core/display/job_notes.h"
#include "core/logs/log_reader.h"
#include "core/protocol/cluster_messages.h"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

namespace pitwall::cli {
namespace {

constexpr Duration followInterval(100);
constexpr Duration clusterFollowInterval(1000);

/// Returns the offset reached.
Bytes copyFrom(const std::string& path, Bytes offset) {
    const Fd log = openFile(path, O_RDONLY);
    if (!log && errno != ENOENT)
        throw ErrorException(systemFailure("Cannot read " + path));
    for (std::string block; !(block = readAt(log.get(), offset, mebibyte)).empty(); offset += std::ssize(block)) {
        if (!writeAll(STDOUT_FILENO, block))
            throw ErrorException(systemFailure("Cannot write the output"));
    }
    return offset;
}

class LogsCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("ID", &m_id, "A job"),
                {"-f,--follow", &m_follow, "", "Go on printing until the job has finished"},
                {"--tail", &m_tail, "N", "Start N lines before the end"}};
    }

    int run() override {
        int lines = 0;
        readCount(lines, m_tail, "tail", 0, 1'000'000);
        Job job = fetchJob(client(), m_id.value_or(""));
        if (isWaiting(job.state) && !exists(job.logPath))
            note("the job has not started. " + noteOn(job));
        fetchLog(job);
        Bytes offset = m_tail ? LogReader(job.logPath).startOfLastLines(lines) : 0;
        // The state is asked for before each copy, so the last copy comes after the job's last write.
        while (offset = copyFrom(job.logPath, offset), m_follow && !isFinished(job.state)) {
            std::this_thread::sleep_for(job.idOnTarget ? clusterFollowInterval : followInterval);
            job = fetchJob(client(), toString(job.id));
            fetchLog(job);
        }
        return exitSuccess;
    }

    void fetchLog(const Job& job) {
        const Status copied = job.idOnTarget ? client().call(FollowLogRequest{job.id, true}) : Done{};
        if (!std::exchange(m_isBehind, !copied) && !copied)
            note("the log may be incomplete. " + copied.error().message);
    }

    FieldText m_id;
    FieldText m_tail;
    bool m_follow = false;
    bool m_isBehind = false;
};

const Listed<LogsCommand> logsCommand{40, "logs", "Print a job's output"};

} // namespace
} // namespace pitwall::cli
