#include "core/store/metric_store.h"

#include "core/store/migrations.h"

#include <bit>
#include <cstring>

namespace pitwall {
namespace {

constexpr std::size_t pointsPerChunk = 1024;
constexpr std::size_t pointsPerBucket = 128;

static_assert(std::endian::native == std::endian::little && sizeof(MetricPoint) == 24 && sizeof(CurveBucket) == 48,
              "They are stored as they are in memory");

template <class Item>
Blob blobOf(std::span<const Item> items) {
    return {{reinterpret_cast<const char*>(items.data()), items.size_bytes()}};
}

template <class Item>
void appendFrom(std::string_view blob, std::vector<Item>& items) {
    const std::size_t count = blob.size() / sizeof(Item);
    items.resize(items.size() + count);
    if (count > 0)
        std::memcpy(static_cast<void*>(&items[items.size() - count]), blob.data(), count * sizeof(Item));
}

} // namespace

MetricStore::MetricStore(const std::string& path) : m_database(path) {
    // What a power cut loses is read again from the logs.
    m_database.script("PRAGMA synchronous = NORMAL");
    migrate(m_database, path, Schema::Metrics);
}

std::int64_t MetricStore::findSeries(JobId job, std::string_view name, Origin origin) {
    return m_database.number("SELECT id FROM series WHERE job = ? AND name = ? AND from_log = ?", numberOf(job), name,
                             std::int64_t{origin == Origin::Log});
}

void MetricStore::insert(std::int64_t series, std::span<const MetricPoint> points) {
    for (std::vector<CurveBucket> outline; !points.empty(); outline.clear()) {
        const auto chunk = points.first(std::min(points.size(), pointsPerChunk));
        for (std::size_t index = 0; index < chunk.size(); ++index) {
            if (index % pointsPerBucket == 0)
                outline.push_back(CurveBucket::of(chunk[index]));
            else
                outline.back().add(CurveBucket::of(chunk[index]));
        }
        m_database.execute("INSERT INTO chunks VALUES (NULL, ?)", blobOf(chunk));
        m_database.execute("INSERT INTO outlines VALUES (?, ?, ?, ?, ?)", series, chunk.back().step,
                           static_cast<std::int64_t>(chunk.size()), m_database.lastInsertedId(),
                           blobOf<CurveBucket>(outline));
        points = points.subspan(chunk.size());
    }
}

#define SELECT_CHUNKS "SELECT body, last_step FROM outlines JOIN chunks ON chunks.id = chunk WHERE series = ? "

bool MetricStore::append(JobId job, std::string_view name, Origin origin, std::span<const MetricPoint> points) {
    std::int64_t series = findSeries(job, name, origin);
    if (series == 0) {
        m_database.execute("INSERT INTO series VALUES (NULL, ?, ?, ?, 0)", numberOf(job), name,
                           std::int64_t{origin == Origin::Log});
        series = m_database.lastInsertedId();
    }
    // The chunk that they begin in, or else the last, is written again with them.
    const std::int64_t first = points.front().step;
    const std::int64_t from = m_database.number(
        "SELECT coalesce((SELECT min(last_step) FROM outlines WHERE series = ?1 AND last_step >= ?2), "
        "(SELECT max(last_step) FROM outlines WHERE series = ?1), ?2)",
        series, first);
    MetricPoints joined;
    if (Query row = m_database.query(SELECT_CHUNKS "AND last_step = ?", series, from); row.next())
        appendFrom(row.blob(0), joined);
    std::erase_if(joined, [first](const MetricPoint& point) { return point.step >= first; });
    joined.insert(joined.end(), points.begin(), points.end());
    m_database.execute("DELETE FROM outlines WHERE series = ? AND last_step >= ?", series, from);
    insert(series, joined);

    const bool isTooLong = m_database.number("SELECT points FROM series WHERE id = ?", series) > maxPointsPerMetric;
    if (isTooLong)
        thin(series);
    return isTooLong;
}

/// Keeps one point in each of equal stretches of steps, so that old and new parts stay equally dense.
void MetricStore::thin(std::int64_t series) {
    const std::int64_t last = m_database.number("SELECT max(last_step) FROM outlines WHERE series = ?", series);
    MetricPoints kept;
    MetricPoints chunk;
    std::int64_t stretch = 0;
    for (Query rows = m_database.query(SELECT_CHUNKS "ORDER BY last_step", series); rows.next(); chunk.clear()) {
        appendFrom(rows.blob(0), chunk);
        for (const MetricPoint& point : chunk) {
            if (kept.empty())
                stretch = (last - point.step) / (maxPointsPerMetric / 2) + 1;
            if (kept.empty() || point.step / stretch != kept.back().step / stretch || point.step == last)
                kept.push_back(point);
        }
    }
    m_database.execute("DELETE FROM outlines WHERE series = ?", series);
    insert(series, kept);
}

std::int64_t MetricStore::seriesToRead(JobId job, std::string_view name) {
    return m_database.number("SELECT id FROM series WHERE job = ? AND name = ? ORDER BY from_log", numberOf(job), name);
}

MetricPoints MetricStore::points(JobId job, std::string_view name, std::int64_t fromStep, std::size_t most) {
    MetricPoints found;
    const std::int64_t series = seriesToRead(job, name);
    for (Query rows = m_database.query(SELECT_CHUNKS "AND last_step >= ? ORDER BY last_step", series, fromStep);
         found.size() < most && rows.next();) {
        appendFrom(rows.blob(0), found);
        found.erase(found.begin(), std::ranges::lower_bound(found, fromStep, {}, &MetricPoint::step));
    }
    found.resize(std::min(found.size(), most));
    return found;
}

std::vector<CurveBucket> MetricStore::curve(JobId job, std::string_view name, std::size_t mostBuckets) {
    std::vector<CurveBucket> buckets;
    const std::int64_t series = seriesToRead(job, name);
    // The outlines alone will do once they have a third of the buckets that are wanted.
    if (static_cast<std::size_t>(m_database.number("SELECT points FROM series WHERE id = ?", series)) >=
        mostBuckets * pointsPerBucket / 3) {
        for (Query rows = m_database.query("SELECT buckets FROM outlines WHERE series = ? ORDER BY last_step", series);
             rows.next();)
            appendFrom(rows.blob(0), buckets);
    } else {
        MetricPoints all;
        for (Query rows = m_database.query(SELECT_CHUNKS "ORDER BY last_step", series); rows.next();)
            appendFrom(rows.blob(0), all);
        std::ranges::transform(all, std::back_inserter(buckets), CurveBucket::of);
    }
    return coarsened(std::move(buckets), mostBuckets);
}

bool MetricStore::hasPoints(JobId job) {
    return m_database.number("SELECT 1 FROM series WHERE job = ?", numberOf(job)) != 0;
}

std::map<std::string, Bytes> MetricStore::offsets(JobId job) {
    std::map<std::string, Bytes> found;
    for (Query rows = m_database.query("SELECT path, position FROM files WHERE job = ?", numberOf(job)); rows.next();)
        found.emplace(rows.text(0), rows.integer(1));
    return found;
}

void MetricStore::saveOffset(JobId job, const std::string& path, Bytes offset) {
    m_database.execute("REPLACE INTO files VALUES (?, coalesce(?, ''), ?)", numberOf(job), path, offset);
}

std::map<std::int64_t, std::vector<RungEntry>> MetricStore::rungs(BatchId sweep) {
    std::map<std::int64_t, std::vector<RungEntry>> found;
    for (Query rows =
             m_database.query("SELECT step, job, cost FROM rungs WHERE sweep = ? ORDER BY id", numberOf(sweep));
         rows.next();)
        found[rows.integer(0)].push_back({JobId{rows.integer(1)}, rows.real(2)});
    return found;
}

void MetricStore::saveRungEntry(BatchId sweep, std::int64_t step, RungEntry entry) {
    m_database.execute("INSERT INTO rungs VALUES (NULL, ?, ?, ?, ?)", numberOf(sweep), step, numberOf(entry.job),
                       entry.cost);
}

void MetricStore::remove(JobId job) {
    m_database.execute("DELETE FROM outlines WHERE series IN (SELECT id FROM series WHERE job = ?)", numberOf(job));
    m_database.execute("DELETE FROM series WHERE job = ?", numberOf(job));
    m_database.execute("DELETE FROM files WHERE job = ?", numberOf(job));
    m_database.execute("DELETE FROM rungs WHERE job = ?", numberOf(job));
}

} // namespace pitwall
