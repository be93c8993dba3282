#include "core/store/usage_store.h"

#include "core/store/migrations.h"

#include <deque>
#include <unordered_map>
#include <unordered_set>

namespace pitwall {
namespace {

constexpr double secondsPerHour = 3600;
constexpr double joulesPerKwh = 3.6e6;
constexpr Duration accountingLag = std::chrono::minutes(2);

/// It has 47 bits, which SQLite stores in six bytes.
std::int64_t shortHash(std::string_view text) {
    return static_cast<std::int64_t>(stableHash(text) >> 17);
}

struct UsageSum {
    std::string key;
    std::int64_t jobs = 0;
    std::int64_t lastJob = 0;
    double heldGpuSeconds = 0;
    UsageReading read;

    UsageRow row() const {
        const auto ifKnown = [](bool isKnown, double value) { return isKnown ? std::optional(value) : std::nullopt; };
        return {key.empty() ? std::nullopt : std::optional(key),
                jobs,
                heldGpuSeconds / secondsPerHour,
                ifKnown(read.observedGpuSeconds > 0, read.idleGpuSeconds / secondsPerHour),
                ifKnown(read.joules > 0, read.joules / joulesPerKwh),
                heldGpuSeconds > 0 ? std::min(1.0, read.observedGpuSeconds / heldGpuSeconds) : 0};
    }
};

/// One pass over the entries and the readings of a range, side by side.
class UsageTally {
public:
    UsageTally(Database& database, const UsageQuery& query)
        : m_database(database), m_query(query), m_from(millisecondsOf(query.from)), m_to(millisecondsOf(query.to)),
          m_readings(database.query("SELECT job, since, until, observed, idle, joules FROM readings "
                                    "WHERE until > ? AND since < ? ORDER BY job",
                                    m_from, m_to)),
          m_hasReading(m_readings.next()) {}

    std::vector<UsageRow> rows() {
        // Two targets may be one cluster.
        const bool mayRepeat = !m_query.target && m_database.number("SELECT count(*) FROM imports") > 1;
        std::unordered_set<std::int64_t> accountedRuns;
        UsageSum* sum = nullptr;
        double held = 0;
        for (Query entries =
                 m_database.query("SELECT job, since, until, gpus, payer, name, accounted * part FROM entries "
                                  "WHERE until >= ? AND since < ? ORDER BY job",
                                  m_from, m_to);
             entries.next();) {
            UsageSum* next = sumFor(entries);
            if (!next || (mayRepeat && entries.integer(6) != 0 && !accountedRuns.insert(entries.integer(6)).second))
                continue;
            const std::int64_t job = entries.integer(0);
            if (sum && sum->lastJob != job)
                addReadings(*sum, std::exchange(held, 0));
            sum = next;
            sum->jobs += std::exchange(sum->lastJob, job) == job ? 0 : 1;
            const double seconds =
                static_cast<double>(overlapOf(entries.integer(1), entries.integer(2)) * entries.integer(3)) / 1000;
            sum->heldGpuSeconds += seconds;
            held += seconds;
        }
        if (sum)
            addReadings(*sum, held);

        std::vector<UsageRow> all;
        std::ranges::transform(m_sums, std::back_inserter(all), &UsageSum::row);
        std::ranges::sort(all, [](const UsageRow& first, const UsageRow& second) {
            return std::tie(second.gpuHours, first.key) < std::tie(first.gpuHours, second.key);
        });
        return all;
    }

private:
    std::int64_t overlapOf(std::int64_t since, std::int64_t until) const {
        return std::max<std::int64_t>(0, std::min(until, m_to) - std::max(since, m_from));
    }

    /// Null if it is of another target.
    UsageSum* sumFor(const Query& entry) {
        const auto [payer, isNew] = m_byPayer.try_emplace(entry.integer(4));
        if (isNew) {
            Query row = m_database.query("SELECT user, account, target FROM payers WHERE id = ?", payer->first);
            if (row.next() && m_query.target.value_or(std::string(row.text(2))) == row.text(2))
                payer->second.emplace(m_query.by == UsageBy::Name ? nullptr
                                                                  : sumNamed(row.text(static_cast<int>(m_query.by))));
        }
        if (!payer->second || m_query.by != UsageBy::Name)
            return payer->second.value_or(nullptr);
        UsageSum*& named = m_byName[entry.integer(5)];
        if (!named) {
            Query row = m_database.query("SELECT name FROM names WHERE id = ?", entry.integer(5));
            named = &m_sums.emplace_back(UsageSum{std::string(row.next() ? row.text(0) : "")});
        }
        return named;
    }

    UsageSum* sumNamed(std::string_view key) {
        UsageSum*& sum = m_byName[shortHash(key)];
        return sum = sum ? sum : &m_sums.emplace_back(UsageSum{std::string(key)});
    }

    /// Of the sum's last job. An hour that the range cuts counts in proportion.
    void addReadings(UsageSum& sum, double heldGpuSeconds) {
        UsageReading read;
        for (std::int64_t job = 0; m_hasReading && (job = m_readings.integer(0)) <= sum.lastJob;
             m_hasReading = m_readings.next()) {
            if (job != sum.lastJob)
                continue;
            const std::int64_t since = m_readings.integer(1);
            const std::int64_t until = m_readings.integer(2);
            const double share = static_cast<double>(overlapOf(since, until)) / static_cast<double>(until - since);
            read.observedGpuSeconds += share * m_readings.real(3);
            read.idleGpuSeconds += share * m_readings.real(4);
            read.joules += share * m_readings.real(5);
        }
        // After a crash some minutes may have been read twice.
        const double scale = read.observedGpuSeconds > heldGpuSeconds ? heldGpuSeconds / read.observedGpuSeconds : 1;
        sum.read.observedGpuSeconds += scale * read.observedGpuSeconds;
        sum.read.idleGpuSeconds += scale * read.idleGpuSeconds;
        sum.read.joules += scale * read.joules;
    }

    Database& m_database;
    const UsageQuery& m_query;
    std::int64_t m_from;
    std::int64_t m_to;
    Query m_readings;
    bool m_hasReading;
    std::deque<UsageSum> m_sums;
    /// Nothing for a payer of another target.
    std::unordered_map<std::int64_t, std::optional<UsageSum*>> m_byPayer;
    std::unordered_map<std::int64_t, UsageSum*> m_byName;
};

} // namespace

UsageStore::UsageStore(const std::string& path) : m_database(path) {
    migrate(m_database, path, Schema::Usage);
}

void UsageStore::insert(const UsageEntry& entry) {
    TimePoint from = entry.from;
    TimePoint to = entry.to;
    if (entry.isAccounted) {
        m_database.execute("DELETE FROM entries WHERE job = ? AND NOT accounted", entry.key);
    } else if (const TimePoint accounted(Duration(
                   m_database.number("SELECT max(until) FROM entries WHERE job = ? AND accounted", entry.key)));
               accounted > TimePoint()) {
        // It adds only what came after the accounting was last read.
        const TimePoint read = importedRange(entry.target).value_or(Range(to, to)).second;
        if (to < read + accountingLag || (from < read && accounted < read - accountingLag))
            return;
        from = std::max(from, accounted);
    }
    if (entry.isOpenEnded)
        to = std::max(to, TimePoint(Duration(
                              m_database.number("SELECT until FROM entries WHERE job = ? AND since = ? AND part = ?",
                                                entry.key, millisecondsOf(from), entry.part))));
    const std::int64_t payer = shortHash(join({entry.user, entry.account, entry.target}, "\n"));
    m_database.execute("INSERT OR IGNORE INTO payers VALUES (?, ?, ?, ?)", payer, entry.user, entry.account,
                       entry.target);
    m_database.execute("INSERT OR IGNORE INTO names VALUES (?, ?)", shortHash(entry.name), entry.name);
    m_database.execute("REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)", entry.key, millisecondsOf(from),
                       entry.part, millisecondsOf(std::max(from, to)), std::int64_t{entry.gpus}, payer,
                       shortHash(entry.name), std::int64_t{entry.isAccounted});
}

void UsageStore::add(const std::vector<UsageEntry>& entries, const UsageReadings& readings) {
    m_database.transaction([&] {
        for (const UsageEntry& entry : entries)
            insert(entry);
        for (const auto& [key, read] : readings)
            m_database.execute(
                "INSERT INTO readings VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE SET "
                "since = min(since, ?3), until = max(until, ?4), observed = observed + ?5, idle = idle + ?6, "
                "joules = joules + ?7",
                key.first, key.second, millisecondsOf(read.from), millisecondsOf(read.to), read.observedGpuSeconds,
                read.idleGpuSeconds, read.joules);
    });
}

std::optional<UsageStore::Range> UsageStore::importedRange(const std::string& target) {
    Query row = m_database.query("SELECT since, until FROM imports WHERE target = ?", target);
    return row.next() ? std::optional(Range(TimePoint(Duration(row.integer(0))), TimePoint(Duration(row.integer(1)))))
                      : std::nullopt;
}

void UsageStore::setImportedRange(const std::string& target, Range range) {
    m_database.execute("REPLACE INTO imports VALUES (?, ?, ?)", target, millisecondsOf(range.first),
                       millisecondsOf(range.second));
}

std::vector<UsageRow> UsageStore::report(const UsageQuery& query, const std::vector<UsageEntry>& running) {
    m_database.execute("BEGIN");
    auto rows = tryCall([&] {
        for (const UsageEntry& entry : running)
            insert(entry);
        return UsageTally(m_database, query).rows();
    });
    m_database.rollBack();
    return std::move(rows).orThrow();
}

} // namespace pitwall
