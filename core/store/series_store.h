#pragma once

#include "core/model/timeline.h"
#include "core/store/database.h"

namespace pitwall {

using Measurements = std::vector<std::pair<SeriesKey, double>>;

/// Readings over time, at three resolutions. Each series is cut into pages of sixty slots, and the page that is
/// being filled stays in memory.
///
/// Pages are dropped in the order in which they were written, not by their dates, so that a clock which leaps
/// ahead erases nothing. Where a clock that was set back covers the same time again, the later readings stand.
class SeriesStore {
public:
    explicit SeriesStore(Database& database);

    /// Call `save` first whenever the minute has changed, or the page that ends is lost.
    void add(std::chrono::sys_seconds time, const Measurements& measurements);
    void save();
    /// Gives up a little of the oldest detail, finest first. False if there is none left to give.
    bool shrink();

    /// At most about `steps` steps, from the finest resolution that serves.
    Timeline read(const std::vector<SeriesKey>& keys, TimePoint from, TimePoint to, std::int64_t steps);

private:
    static constexpr std::int64_t slotsPerPage = 60;

    struct Cell {
        float mean = 0;
        float minimum = 0;
        float maximum = 0;
        float count = 0;

        void merge(const Cell& other);
    };
    using Page = std::array<Cell, slotsPerPage>;

    struct Tier {
        std::int64_t slotSeconds;
        std::int64_t pagesKept;
        /// Of the open pages. The serial rises each time that the start changes.
        std::int64_t start = 0;
        std::int64_t serial = 0;
        std::map<std::int64_t, Page> open;

        std::int64_t pageStart(std::int64_t second) const { return second - second % (slotSeconds * slotsPerPage); }
    };

    bool load(const Tier& tier, std::int64_t start, std::int64_t series, Page& page);
    void write(const Tier& tier, std::int64_t series, const Page& page);
    std::int64_t earliestSecond(const Tier& tier);
    const Tier& tierFor(std::int64_t from, std::int64_t stepSeconds);
    Series readSeries(const Tier& tier, const SeriesKey& key, std::int64_t from, std::int64_t step, std::int64_t count);

    Database& m_database;
    /// A day of seconds, a week of ten seconds, and thirty days of minutes.
    std::array<Tier, 3> m_tiers{Tier{1, 1441}, Tier{10, 1009}, Tier{60, 721}};
    std::optional<std::int64_t> m_lastSecond;
};

} // namespace pitwall
