#pragma once

#include "core/targets/ray/dashboard.h"

namespace pitwall {

/// Reads jobs' logs by cursor, though Ray serves a file only whole or by its last lines. A log that grows is followed
/// by its last lines. Any other read is a download from the beginning, which stays open from one chunk to the next.
class RayLogs {
public:
    explicit RayLogs(const RayDashboard& dashboard) : m_dashboard(dashboard) {}

    LogChunk read(const std::string& id, const LogCursor& cursor);

private:
    struct Source {
        /// The path of the file, to which a number of lines is added.
        std::string query;
        /// A line that Ray writes among the job's first.
        std::string announcement;
        bool isFinished = false;
    };

    struct Download {
        std::unique_ptr<HttpStream> stream;
        bool isOfFinishedJob = false;
        /// The latest bytes, which begin at `start` in the job's own output.
        std::string buffer;
        Bytes start = 0;
        bool hasEnded = false;
        Duration usedAt{};
    };

    bool servesFiles();
    LogChunk fromJobsApi(const std::string& id, const Source& source, const LogCursor& cursor) const;
    std::optional<LogChunk> fromLastLines(const Source& source, const LogCursor& cursor) const;
    std::string readAt(Download& download, const Source& source, Bytes offset) const;
    void fetchMore(Download& download) const;

    const RayDashboard& m_dashboard;
    std::optional<bool> m_servesFiles;
    /// By the job's id.
    std::map<std::string, Download> m_downloads;
};

} // namespace pitwall
