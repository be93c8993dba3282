#pragma once

#include "core/model/card_sample.h"
#include "core/model/timeline.h"
#include "core/store/database.h"

#include <unordered_map>

namespace pitwall {

/// The history of clusters' devices. Unlike this machine's, their samples are sparse, may come late and in any order,
/// and may be of many thousands of cards. What is added stays in memory until `save`. Failures throw ErrorException.
class ReadingStore {
public:
    static constexpr Bytes usualSizeLimit = 1'000'000'000;
    /// No sample stands for more, and thinning leaves one of this length.
    static constexpr std::chrono::seconds pageLength = std::chrono::minutes(15);

    explicit ReadingStore(const std::string& path, Bytes sizeLimit = usualSizeLimit);

    /// One with the device and the time of an earlier one replaces that.
    void add(const std::vector<CardSample>& samples);
    /// The same for a span that has grown.
    void add(std::vector<Span> spans);
    /// Saves all that has been added, along with how far the target's sources have been read.
    void save(const std::string& target, const std::string& bookmark, TimePoint now);
    /// Empty if there is none.
    std::string bookmarkOf(const std::string& target);

    /// The range is a whole number of steps.
    std::vector<Series> readSeries(const std::vector<SeriesKey>& keys, TimePoint from, TimePoint to, Duration step);
    std::vector<Span> readSpans(const std::vector<std::string>& subjects, TimePoint from, TimePoint to);

    /// As it is stored. A figure is one more than its reading, and zero if there was none.
    struct Packed {
        std::uint32_t second = 0;
        std::uint32_t mebibytes = 0;
        std::uint16_t seconds = 0;
        std::uint16_t percent = 0;
        std::uint16_t celsius = 0;
        std::uint16_t watts = 0;
    };
    using Page = std::vector<Packed>;

private:
    using SpanKey = std::tuple<std::string, std::int64_t, std::int64_t>;

    Page load(std::int64_t length, std::int64_t start, std::int64_t device);
    void append(std::int64_t length, std::int64_t start, std::int64_t device, const Page& added);
    void flush();
    Page samplesOf(const std::string& device, TimePoint from, TimePoint to);
    void dropBefore(std::int64_t second);
    bool shrink();

    Database m_database;
    Bytes m_sizeLimit;
    /// By the start of their page, and then by device.
    std::map<std::int64_t, std::unordered_map<std::int64_t, Page>> m_unsaved;
    std::size_t m_unsavedCount = 0;
    std::map<SpanKey, Span> m_unsavedSpans;
    TimePoint m_prunedAt;
};

} // namespace pitwall
