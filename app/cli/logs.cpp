#include "app/cli/command.h"
#include "app/cli/output.h"
#include "core/base/field_reader.h"
#include "core/display/job_notes.h"
#include "core/logs/log_notes.h"
#include "core/logs/log_reader.h"
#include "core/protocol/cluster_messages.h"

#include <fcntl.h>
#include <unistd.h>

#include <thread>

namespace pitwall::cli {
namespace {

constexpr Duration followInterval(100);
constexpr Duration clusterFollowInterval(1000);

/// With a rank, only its whole lines, without their labels.
class LogPrinter {
public:
    LogPrinter(std::string path, std::optional<int> rank, Bytes offset)
        : m_path(std::move(path)), m_rank(rank), m_offset(offset) {}

    void printNew() {
        const Fd log = openFile(m_path, O_RDONLY);
        if (!log && errno != ENOENT)
            throw ErrorException(systemFailure("Cannot read " + m_path));
        for (std::string block; !(block = readAt(log.get(), m_offset, mebibyte)).empty();
             m_offset += std::ssize(block)) {
            if (!writeAll(STDOUT_FILENO, m_rank ? linesOfRank(block) : block))
                throw ErrorException(systemFailure("Cannot write the output"));
        }
    }

private:
    std::string linesOfRank(const std::string& block) {
        auto lines = split(m_unfinished + block, '\n');
        m_unfinished = lines.back().substr(0, mebibyte);
        lines.pop_back();
        std::string text;
        for (std::string_view line : lines) {
            if (takeRankLabel(line) == m_rank || isAttemptHeading(line))
                text.append(line) += '\n';
        }
        return text;
    }

    std::string m_path;
    std::optional<int> m_rank;
    Bytes m_offset;
    std::string m_unfinished;
};

class LogsCommand : public Command {
    std::vector<Option> options() override {
        return {requiredArgument("ID", &m_id, "A job"),
                {"-f,--follow", &m_follow, "", "Go on printing until the job has finished"},
                {"--tail", &m_tail, "N", "Start N lines before the end"},
                {"--rank", &m_rank, "N", "Only what one task of a job on several nodes wrote, counted from 0"}};
    }

    int run() override {
        int lines = 0;
        readCount(lines, m_tail, "tail", 0, 1'000'000);
        Job job = fetchJob(client(), m_id.value_or(""));
        int rank = 0;
        if (m_rank && job.ranks == 0)
            refuseField("rank", fmt::format("job {} has one task, or starts its own", toString(job.id)));
        readCount(rank, m_rank, "rank", 0, job.ranks - 1);
        if (isWaiting(job.state) && job.progress.attempt == 1 && !exists(job.logPath))
            note("the job has not started. " + noteOn(job));
        fetchLog(job);
        const auto chosen = m_rank ? std::optional(rank) : std::nullopt;
        LogPrinter printer(job.logPath, chosen, m_tail ? LogReader(job.logPath, chosen).startOfLastLines(lines) : 0);
        // The state is asked for before each copy, so the last copy comes after the job's last write.
        while (printer.printNew(), m_follow && !isFinished(job.state)) {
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
    FieldText m_rank;
    bool m_follow = false;
    bool m_isBehind = false;
};

const Listed<LogsCommand> logsCommand{40, "logs", "Print a job's output"};

} // namespace
} // namespace pitwall::cli
