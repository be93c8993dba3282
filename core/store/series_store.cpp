#include "core/store/series_store.h"

#include "core/base/json.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace pitwall {
namespace {

static_assert(std::endian::native == std::endian::little, "cells are stored as little-endian floats");

std::int64_t idOf(const SeriesKey& key) {
    return static_cast<std::int64_t>(stableHash(key.subject + ' ' + std::string(nameOf(key.metric))));
}

std::int64_t roundedUp(std::int64_t value, std::int64_t unit) {
    return (value + unit - 1) / unit * unit;
}

/// Without the digits that a float adds.
double tidied(float value) {
    return std::round(static_cast<double>(value) * 100) / 100;
}

} // namespace

void SeriesStore::Cell::merge(const Cell& other) {
    if (count == 0) {
        *this = other;
    } else if (other.count > 0) {
        count += other.count;
        mean += (other.mean - mean) * other.count / count;
        minimum = std::min(minimum, other.minimum);
        maximum = std::max(maximum, other.maximum);
    }
}

SeriesStore::SeriesStore(Database& database) : m_database(database) {
    for (Tier& tier : m_tiers) {
        Query newest = m_database.query("SELECT start, serial FROM pages WHERE tier = ? ORDER BY serial DESC LIMIT 1",
                                        tier.slotSeconds);
        if (newest.next()) {
            tier.start = newest.integer(0);
            tier.serial = newest.integer(1);
        }
    }
}

void SeriesStore::add(std::chrono::sys_seconds time, const Measurements& measurements) {
    const std::int64_t second = time.time_since_epoch().count();
    const auto last = std::exchange(m_lastSecond, second);
    if (last == second || second < 0)
        return;
    std::vector<std::pair<std::int64_t, float>> readings;
    readings.reserve(measurements.size());
    for (const auto& [key, value] : measurements)
        readings.emplace_back(idOf(key), static_cast<float>(value));
    // In the order of the pages, each look-up finds its path still in the cache.
    std::ranges::sort(readings);

    for (Tier& tier : m_tiers) {
        if (std::exchange(tier.start, tier.pageStart(second)) != tier.pageStart(second)) {
            tier.open.clear();
            ++tier.serial;
        }
        const bool entersSlot = tier.slotSeconds == 1 ||
                                (last && (second < *last || *last / tier.slotSeconds != second / tier.slotSeconds));
        const auto slot = static_cast<std::size_t>((second - tier.start) / tier.slotSeconds);
        for (const auto& [series, reading] : readings) {
            const auto [page, isNew] = tier.open.try_emplace(series);
            if (isNew)
                load(tier, tier.start, page->first, page->second);
            if (entersSlot)
                page->second[slot] = {};
            page->second[slot].merge({reading, reading, reading, 1});
        }
    }
}

// A stored page runs from its first observed slot to its last. A slot of one second is a single float, or NaN.

bool SeriesStore::load(const Tier& tier, std::int64_t start, std::int64_t series, Page& page) {
    Query row = m_database.query("SELECT first_slot, cells FROM pages WHERE tier = ? AND start = ? AND series = ?",
                                 tier.slotSeconds, start, series);
    if (!row.next())
        return false;
    const std::size_t width = tier.slotSeconds == 1 ? sizeof(float) : sizeof(Cell);
    std::string_view bytes = row.blob(1);
    for (auto slot = static_cast<std::size_t>(row.integer(0)); slot < page.size() && bytes.size() >= width; ++slot) {
        Cell& cell = page[slot];
        std::memcpy(static_cast<void*>(&cell), bytes.data(), width);
        if (tier.slotSeconds == 1)
            cell = std::isnan(cell.mean) ? Cell() : Cell{cell.mean, cell.mean, cell.mean, 1};
        bytes.remove_prefix(width);
    }
    return true;
}

void SeriesStore::write(const Tier& tier, std::int64_t series, const Page& page) {
    const auto observed = [](const Cell& cell) { return cell.count > 0; };
    const auto* first = std::ranges::find_if(page, observed);
    const auto* end = std::find_if(page.rbegin(), page.rend(), observed).base();
    std::string bytes;
    for (const auto* next = first; next < end; ++next) {
        const Cell cell = observed(*next) ? *next : Cell{.mean = std::numeric_limits<float>::quiet_NaN()};
        bytes.append(reinterpret_cast<const char*>(&cell), tier.slotSeconds == 1 ? sizeof(float) : sizeof(Cell));
    }
    m_database.execute("REPLACE INTO pages VALUES (?, ?, ?, ?, ?, ?)", tier.slotSeconds, tier.start, series,
                       tier.serial, std::int64_t{first - page.begin()}, Blob{bytes});
}

void SeriesStore::save() {
    for (const Tier& tier : m_tiers) {
        for (const auto& [series, page] : tier.open)
            write(tier, series, page);
        m_database.execute("DELETE FROM pages WHERE tier = ? AND serial <= ?", tier.slotSeconds,
                           tier.serial - tier.pagesKept);
    }
}

bool SeriesStore::shrink() {
    constexpr std::int64_t pagesSpared = 2;
    for (const Tier& tier : m_tiers) {
        const std::int64_t oldest = m_database.number("SELECT min(serial) FROM pages WHERE tier = ?", tier.slotSeconds);
        if (oldest > 0 && oldest <= tier.serial - pagesSpared) {
            m_database.execute("DELETE FROM pages WHERE tier = ? AND serial = ?", tier.slotSeconds, oldest);
            return true;
        }
    }
    return false;
}

std::int64_t SeriesStore::earliestSecond(const Tier& tier) {
    return m_database.number("SELECT min(start + first_slot * tier) FROM pages WHERE tier = ?1 AND start = (SELECT "
                             "min(start) FROM pages WHERE tier = ?1)",
                             tier.slotSeconds);
}

const SeriesStore::Tier& SeriesStore::tierFor(std::int64_t from, std::int64_t stepSeconds) {
    for (std::size_t index = 0; index + 1 < m_tiers.size(); ++index) {
        const Tier& tier = m_tiers[index];
        const Tier& coarser = m_tiers[index + 1];
        const std::int64_t oldest =
            m_database.number("SELECT start FROM pages WHERE tier = ? ORDER BY serial LIMIT 1", tier.slotSeconds);
        const bool lacksNothing = earliestSecond(tier) < earliestSecond(m_tiers.back()) + m_tiers.back().slotSeconds;
        if ((oldest <= from || lacksNothing) && coarser.slotSeconds > stepSeconds)
            return tier;
    }
    return m_tiers.back();
}

Timeline SeriesStore::read(const std::vector<SeriesKey>& keys, TimePoint from, TimePoint to, std::int64_t steps) {
    using std::chrono::seconds;
    const std::int64_t first = std::chrono::floor<seconds>(from).time_since_epoch().count();
    const std::int64_t last = std::chrono::ceil<seconds>(to).time_since_epoch().count();
    const std::int64_t wanted = std::max<std::int64_t>(1, roundedUp((to - from) / seconds(1), steps) / steps);
    const Tier& tier = tierFor(first, wanted);
    // Steps start at multiples of their length, so that a chart does not shimmer as it scrolls.
    const std::int64_t step = roundedUp(wanted, tier.slotSeconds);
    const std::int64_t begin = first / step * step;
    const std::int64_t end = roundedUp(last, step);

    Timeline timeline{TimePoint(seconds(begin)), TimePoint(seconds(end)), seconds(step)};
    for (const SeriesKey& key : keys)
        timeline.series.push_back(readSeries(tier, key, begin, step, (end - begin) / step));
    return timeline;
}

Series SeriesStore::readSeries(const Tier& tier, const SeriesKey& key, std::int64_t from, std::int64_t step,
                               std::int64_t count) {
    const std::int64_t id = idOf(key);
    const std::int64_t to = from + step * count;
    std::vector<Cell> cells(static_cast<std::size_t>(count));
    for (std::int64_t start = tier.pageStart(from); start < to; start += tier.slotSeconds * slotsPerPage) {
        Page page;
        if (start == tier.start && tier.open.contains(id))
            page = tier.open.at(id);
        else if (!load(tier, start, id, page))
            continue;
        for (std::int64_t second = start; const Cell& cell : page) {
            if (second >= from && second < to)
                cells[static_cast<std::size_t>((second - from) / step)].merge(cell);
            second += tier.slotSeconds;
        }
    }

    Series series{key};
    for (const Cell& cell : cells) {
        const auto known = [&](float value) { return cell.count > 0 ? std::optional(tidied(value)) : std::nullopt; };
        series.minimum.push_back(known(cell.minimum));
        series.mean.push_back(known(cell.mean));
        series.maximum.push_back(known(cell.maximum));
    }
    return series;
}

} // namespace pitwall
