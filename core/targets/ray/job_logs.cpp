#include "core/targets/ray/job_logs.h"

#include "core/base/field_reader.h"

namespace pitwall {
namespace {

constexpr auto chunkSize = static_cast<std::size_t>(LogChunk::mostBytes);
// Up to this, the whole log costs no more than its last lines.
constexpr Bytes shortLog = 32 * kibibyte;
constexpr Duration timeForChunk = std::chrono::minutes(2);
constexpr Duration idleDownloadKept = std::chrono::minutes(2);
// Ray's own limit is on a whole download.
constexpr int downloadSeconds = 86'400;

void dropRaysLines(std::string& log, const std::string& announcement) {
    if (const auto end = log.find('\n');
        end != std::string::npos && std::string_view(log).substr(0, end).ends_with("Runtime env is setting up."))
        log.erase(0, end + 1);
    if (const auto start = log.find(announcement); start != std::string::npos)
        log.erase(start, announcement.size());
}

} // namespace

LogChunk RayLogs::read(const std::string& id, const LogCursor& cursor) {
    std::erase_if(m_downloads,
                  [](const auto& entry) { return steadyClock() - entry.second.usedAt > idleDownloadKept; });
    const HttpReply described = m_dashboard.exchange({.url = RayDashboard::jobPath(id)});
    if (described.status == RayDashboard::notFound)
        return {};
    m_dashboard.expectSuccess(described);
    const Json job = parsedAnswer(described.body, "Ray");
    const std::string node = textAt(job, {"driver_node_id"});
    if (node.empty())
        return {};
    const std::string status = textAt(job, {"status"});
    const Source source{
        fmt::format("/api/v0/logs/file?format=text&timeout={}&node_id={}&filename=job-driver-{}.log&lines=",
                    downloadSeconds, percentEncoded(node), percentEncoded(id)),
        fmt::format("Running entrypoint for job {}: {}\n", id, textAt(job, {"entrypoint"})),
        status != "PENDING" && status != "RUNNING"};
    if (!servesFiles())
        return fromJobsApi(id, source, cursor);

    // It is taken out, so that one that fails or ends is closed.
    auto open = m_downloads.extract(id);
    // The last lines are found by their text, so the last read of a log goes by the offset, which cannot mislead.
    if (!open && !source.isFinished && cursor.offset > shortLog) {
        if (auto chunk = fromLastLines(source, cursor))
            return std::move(*chunk);
    }
    Download download = open ? std::move(open.mapped()) : Download();
    LogChunk chunk = chunkOfFile(cursor, [&](Bytes offset) { return readAt(download, source, offset); });
    download.usedAt = steadyClock();
    if (chunk.hasMore)
        m_downloads[id] = std::move(download);
    return chunk;
}

/// Before the summer of 2024, Ray put a byte of its own before each block of a file.
bool RayLogs::servesFiles() {
    if (!m_servesFiles) {
        const auto version = split(textAt(m_dashboard.get("/api/version"), {"ray_version"}) + '.', '.');
        m_servesFiles = std::pair(parseInteger(version[0]).value_or(0), parseInteger(version[1]).value_or(0)) >=
                            std::pair<std::int64_t, std::int64_t>(2, 35) &&
                        m_dashboard.exchange({.url = "/api/v0/logs"}).status != RayDashboard::notFound;
    }
    return *m_servesFiles;
}

LogChunk RayLogs::fromJobsApi(const std::string& id, const Source& source, const LogCursor& cursor) const {
    const HttpReply reply = m_dashboard.exchange({.url = RayDashboard::jobPath(id) + "/logs"});
    if (reply.status == RayDashboard::badRequest || reply.hopeless)
        refuseField("",
                    "Ray gives no log of it: " + (reply.hopeless ? reply.problem : RayDashboard::complaintIn(reply)));
    m_dashboard.expectSuccess(reply);
    std::string log = textAt(parsedAnswer(reply.body, "Ray"), {"logs"});
    dropRaysLines(log, source.announcement);
    return chunkOfFile(cursor, [&](Bytes offset) {
        return log.substr(std::min(static_cast<std::size_t>(offset), log.size()), chunkSize);
    });
}

/// Nothing unless they fit into a chunk, and hold the cursor's tail just once.
std::optional<LogChunk> RayLogs::fromLastLines(const Source& source, const LogCursor& cursor) const {
    for (const int newLines : {32, 512, 8192, 131'072}) {
        const auto lines = std::ranges::count(cursor.tail, '\n') + newLines;
        const HttpReply reply =
            m_dashboard.stream({.url = source.query + std::to_string(lines), .deadline = timeForChunk})
                ->next(chunkSize);
        m_dashboard.expectSuccess(reply);
        const auto seam = reply.body.find(cursor.tail);
        if (reply.body.size() == chunkSize || seam != reply.body.rfind(cursor.tail))
            break;
        if (seam != std::string::npos) {
            std::string bytes = reply.body.substr(seam + cursor.tail.size());
            const Bytes end = cursor.offset + std::ssize(bytes);
            return LogChunk{std::move(bytes), {end}};
        }
    }
    return std::nullopt;
}

std::string RayLogs::readAt(Download& download, const Source& source, Bytes offset) const {
    // A download ends where the file did when it began.
    if (!download.stream || offset < download.start || download.isOfFinishedJob != source.isFinished) {
        download = {m_dashboard.stream({.url = source.query + "-1", .deadline = timeForChunk}), source.isFinished};
        fetchMore(download);
        dropRaysLines(download.buffer, source.announcement);
    }
    for (;;) {
        const Bytes passed = std::min(offset - download.start, Bytes{std::ssize(download.buffer)});
        download.buffer.erase(0, static_cast<std::size_t>(passed));
        download.start += passed;
        if (download.hasEnded || download.buffer.size() >= chunkSize)
            return download.buffer.substr(0, chunkSize);
        fetchMore(download);
    }
}

void RayLogs::fetchMore(Download& download) const {
    const HttpReply reply = download.stream->next(chunkSize);
    m_dashboard.expectSuccess(reply);
    download.buffer += reply.body;
    download.hasEnded = reply.body.size() < chunkSize;
}

} // namespace pitwall
