#include "core/store/reading_store.h"

#include "core/base/json.h"
#include "core/store/migrations.h"

#include <cmath>
#include <cstring>

namespace pitwall {
namespace {

using Packed = ReadingStore::Packed;
using Page = ReadingStore::Page;

constexpr std::int64_t finePage = ReadingStore::pageLength.count();
constexpr std::int64_t thinnedPage = 24 * 3600;
constexpr std::size_t mostUnsavedSamples = 500'000;

std::int64_t secondOf(TimePoint time) {
    return millisecondsOf(time) / 1000;
}

std::int64_t storedName(std::string_view text) {
    return static_cast<std::int64_t>(stableHash(text));
}

template <class Whole>
Whole figureOf(std::optional<double> reading) {
    return reading
               ? static_cast<Whole>(std::clamp<double>(std::round(*reading) + 1, 1, std::numeric_limits<Whole>::max()))
               : Whole{};
}

Packed pack(const CardSample& sample) {
    return {static_cast<std::uint32_t>(secondOf(sample.time)),
            figureOf<std::uint32_t>(sample.memoryUsedBytes ? std::optional(*sample.memoryUsedBytes / mebibyte)
                                                           : std::nullopt),
            static_cast<std::uint16_t>(std::clamp<std::int64_t>(std::llround(toSeconds(sample.covers)), 1, finePage)),
            figureOf<std::uint16_t>(sample.utilizationPercent),
            figureOf<std::uint16_t>(sample.temperatureCelsius),
            figureOf<std::uint16_t>(sample.powerWatts)};
}

std::optional<double> unpack(const Packed& sample, Metric metric) {
    const std::uint32_t figure = metric == Metric::Utilization   ? sample.percent
                                 : metric == Metric::Memory      ? sample.mebibytes
                                 : metric == Metric::Temperature ? sample.celsius
                                                                 : sample.watts;
    return figure > 0 ? std::optional((figure - 1.0) * (metric == Metric::Memory ? mebibyte : 1)) : std::nullopt;
}

Page pageIn(std::string_view bytes) {
    Page page(bytes.size() / sizeof(Packed));
    if (!page.empty())
        std::memcpy(static_cast<void*>(page.data()), bytes.data(), page.size() * sizeof(Packed));
    return page;
}

/// The page is in the order of time, and not empty.
Packed meanOf(const Page& page) {
    const auto mean = [&](Metric metric) {
        double sum = 0;
        double seconds = 0;
        for (const Packed& sample : page) {
            if (const auto value = unpack(sample, metric)) {
                sum += *value * sample.seconds;
                seconds += sample.seconds;
            }
        }
        return seconds > 0 ? std::optional(sum / seconds) : std::nullopt;
    };
    std::chrono::seconds covered{};
    for (const Packed& sample : page)
        covered += std::chrono::seconds(sample.seconds);
    return pack({.time = TimePoint(std::chrono::seconds(page.back().second)),
                 .covers = covered,
                 .utilizationPercent = mean(Metric::Utilization),
                 .memoryUsedBytes = mean(Metric::Memory),
                 .temperatureCelsius = mean(Metric::Temperature),
                 .powerWatts = mean(Metric::Power)});
}

/// A sample counts in each step that it stands for a part of.
Series seriesOf(const SeriesKey& key, const Page& samples, TimePoint from, Duration step, std::int64_t count) {
    const std::vector<std::optional<double>> unknown(static_cast<std::size_t>(count));
    Series series{key, unknown, unknown, unknown};
    std::vector<double> weights(unknown.size());
    for (const Packed& sample : samples) {
        const auto value = unpack(sample, key.metric);
        const Duration end = TimePoint(std::chrono::seconds(sample.second)) - from;
        const Duration begin = std::max(Duration(), end - std::chrono::seconds(sample.seconds));
        for (std::int64_t index = begin / step; value && index < count && step * index < end; ++index) {
            const auto at = static_cast<std::size_t>(index);
            const double weight = toSeconds(std::min(end, step * (index + 1)) - std::max(begin, step * index));
            const double before = series.mean[at].value_or(*value);
            series.mean[at] = before + (*value - before) * weight / (weights[at] += weight);
            series.minimum[at] = std::min(series.minimum[at].value_or(*value), *value);
            series.maximum[at] = std::max(series.maximum[at], value);
        }
    }
    for (auto& mean : series.mean)
        mean = mean ? std::optional(std::round(*mean * 100) / 100) : mean;
    return series;
}

} // namespace

ReadingStore::ReadingStore(const std::string& path, Bytes sizeLimit) : m_database(path), m_sizeLimit(sizeLimit) {
    m_database.script("PRAGMA synchronous = NORMAL");
    migrate(m_database, path, Schema::Readings);
}

void ReadingStore::add(const std::vector<CardSample>& samples) {
    for (const CardSample& sample : samples)
        m_unsaved[secondOf(sample.time) / finePage * finePage][storedName(sample.device)].push_back(pack(sample));
    if ((m_unsavedCount += samples.size()) > mostUnsavedSamples)
        m_database.transaction([this] { flush(); });
}

void ReadingStore::add(std::vector<Span> spans) {
    for (Span& span : spans) {
        SpanKey key{span.subject, millisecondsOf(span.from),
                    storedName(span.label) ^ numberOf(span.job.value_or(JobId{}))};
        m_unsavedSpans.insert_or_assign(std::move(key), std::move(span));
    }
}

Page ReadingStore::load(std::int64_t length, std::int64_t start, std::int64_t device) {
    Query row = m_database.query("SELECT samples FROM pages WHERE length = ? AND start = ? AND device = ?", length,
                                 start, device);
    return row.next() ? pageIn(row.blob(0)) : Page();
}

void ReadingStore::append(std::int64_t length, std::int64_t start, std::int64_t device, const Page& added) {
    Page page(added.rbegin(), added.rend());
    std::ranges::copy(load(length, start, device), std::back_inserter(page));
    std::ranges::stable_sort(page, {}, &Packed::second);
    page.erase(std::ranges::unique(page, {}, &Packed::second).begin(), page.end());
    m_database.execute("REPLACE INTO pages VALUES (?, ?, ?, ?)", length, start, device,
                       Blob{{reinterpret_cast<const char*>(page.data()), page.size() * sizeof(Packed)}});
}

/// What cannot be written is given up, so that memory stays bounded.
void ReadingStore::flush() {
    const auto spans = std::exchange(m_unsavedSpans, {});
    m_unsavedCount = 0;
    for (const auto& [start, pages] : std::exchange(m_unsaved, {})) {
        for (const auto& [device, added] : pages)
            append(finePage, start, device, added);
    }
    for (const auto& [key, span] : spans)
        m_database.execute("REPLACE INTO spans VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", span.subject, std::get<1>(key),
                           std::get<2>(key), millisecondsOf(span.to), nameOf(span.kind), span.label,
                           span.health ? nameOf(*span.health) : "", numberOf(span.job.value_or(JobId{})),
                           std::int64_t{span.failed});
    while (m_database.bytesInUse() > m_sizeLimit && shrink()) {
    }
}

void ReadingStore::save(const std::string& target, const std::string& bookmark, TimePoint now) {
    m_database.transaction([&] {
        m_database.execute("REPLACE INTO bookmarks VALUES (?, ?)", target, bookmark);
        flush();
        if (now - m_prunedAt > std::chrono::days(1)) {
            dropBefore(secondOf(now - historySpan));
            m_prunedAt = now;
        }
    });
}

std::string ReadingStore::bookmarkOf(const std::string& target) {
    Query row = m_database.query("SELECT body FROM bookmarks WHERE target = ?", target);
    return row.next() ? std::string(row.text(0)) : "";
}

void ReadingStore::dropBefore(std::int64_t second) {
    for (const std::int64_t length : {finePage, thinnedPage})
        m_database.execute("DELETE FROM pages WHERE length = ? AND start <= ?", length, second - length);
    m_database.execute("DELETE FROM spans WHERE until < ?", second * 1000);
}

/// Thins the oldest pages that have all their samples, or once only the latest hours do, drops the oldest day.
bool ReadingStore::shrink() {
    constexpr std::int64_t sparedSeconds = 3 * 3600;
    const std::int64_t oldest = m_database.number("SELECT min(start) FROM pages WHERE length = ?", finePage);
    const std::int64_t newest = m_database.number("SELECT max(start) FROM pages WHERE length = ?", finePage);
    const std::int64_t oldestDay = m_database.number("SELECT min(start) FROM pages WHERE length = ?", thinnedPage);
    if (oldestDay > 0 && oldest > newest - sparedSeconds) {
        m_database.execute("DELETE FROM pages WHERE length = ? AND start = ?", thinnedPage, oldestDay);
        m_database.execute("DELETE FROM spans WHERE until < ?", std::min(oldestDay + thinnedPage, oldest) * 1000);
        return true;
    }
    std::vector<std::pair<std::int64_t, Packed>> means;
    for (Query rows =
             m_database.query("SELECT device, samples FROM pages WHERE length = ? AND start = ?", finePage, oldest);
         rows.next();) {
        if (const Page page = pageIn(rows.blob(1)); !page.empty())
            means.emplace_back(rows.integer(0), meanOf(page));
    }
    m_database.execute("DELETE FROM pages WHERE length = ? AND start = ?", finePage, oldest);
    for (const auto& [device, mean] : means)
        append(thinnedPage, oldest / thinnedPage * thinnedPage, device, {mean});
    return oldest > 0;
}

Page ReadingStore::samplesOf(const std::string& device, TimePoint from, TimePoint to) {
    const std::int64_t name = storedName(device);
    const std::int64_t last = secondOf(to) + finePage;
    Page all;
    for (const std::int64_t length : {finePage, thinnedPage}) {
        const std::int64_t oldest = m_database.number("SELECT min(start) FROM pages WHERE length = ?", length);
        for (std::int64_t start = std::max(oldest, secondOf(from) / length * length); oldest > 0 && start <= last;
             start += length)
            std::ranges::copy(load(length, start, name), std::back_inserter(all));
    }
    for (const auto& [start, pages] : m_unsaved) {
        if (const auto found = pages.find(name); found != pages.end())
            std::ranges::copy(found->second, std::back_inserter(all));
    }
    return all;
}

std::vector<Series> ReadingStore::readSeries(const std::vector<SeriesKey>& keys, TimePoint from, TimePoint to,
                                             Duration step) {
    std::vector<Series> all;
    Page samples;
    for (const SeriesKey& key : keys) {
        if (std::ranges::count(clusterMetrics, key.metric) == 0)
            continue;
        if (all.empty() || all.back().key.subject != key.subject)
            samples = samplesOf(key.subject, from, to);
        all.push_back(seriesOf(key, samples, from, step, (to - from) / step));
    }
    return all;
}

std::vector<Span> ReadingStore::readSpans(const std::vector<std::string>& subjects, TimePoint from, TimePoint to) {
    std::vector<Span> spans;
    for (const std::string& subject : subjects) {
        for (Query rows = m_database.query("SELECT * FROM spans WHERE subject = ? AND since < ? AND until >= ?",
                                           subject, millisecondsOf(to), millisecondsOf(from));
             rows.next();) {
            const auto kind = enumNamed<SpanKind>(rows.text(4));
            if (kind && !m_unsavedSpans.contains({subject, rows.integer(1), rows.integer(2)}))
                spans.push_back({subject, *kind, TimePoint(Duration(rows.integer(1))),
                                 TimePoint(Duration(rows.integer(3))), std::string(rows.text(5)),
                                 enumNamed<Health>(rows.text(6)),
                                 rows.integer(7) > 0 ? std::optional(JobId{rows.integer(7)}) : std::nullopt, 1,
                                 rows.integer(8) != 0});
        }
        for (auto next = m_unsavedSpans.lower_bound({subject, 0, 0});
             next != m_unsavedSpans.end() && next->second.subject == subject; ++next) {
            if (next->second.from < to && next->second.to >= from)
                spans.push_back(next->second);
        }
    }
    return spans;
}

} // namespace pitwall
