#pragma once

#include "core/store/series_store.h"
#include "core/store/span_store.h"

namespace pitwall {

/// The record of readings, health and assignments. It has a file of its own, so that its size or its loss never
/// touches the jobs. Failures throw ErrorException.
class HistoryStore {
public:
    static constexpr Bytes usualSizeLimit = 256'000'000;

    explicit HistoryStore(const std::string& path);

    /// One second's readings, and the spans that hold in it. What came before is saved once a minute.
    void record(TimePoint time, const Measurements& measurements, std::vector<Span> present);
    void addSpan(Span span) { m_spans.add(std::move(span)); }
    void save();
    void setSizeLimit(Bytes limit) { m_sizeLimit = limit; }

    Timeline readSeries(const std::vector<SeriesKey>& keys, TimePoint from, TimePoint to, std::int64_t steps) {
        return m_series.read(keys, from, to, steps);
    }
    std::vector<Span> readSpans(const Timeline& range) { return m_spans.read(range.from, range.to, range.step); }
    /// Why the last save failed, if it did.
    const std::optional<std::string>& problem() const { return m_problem; }

private:
    Database m_database;
    SeriesStore m_series;
    SpanStore m_spans;
    Bytes m_sizeLimit = usualSizeLimit;
    std::optional<TimePoint> m_minute;
    std::optional<std::string> m_problem;
};

} // namespace pitwall
