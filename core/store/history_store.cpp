#include "core/store/history_store.h"

#include "core/store/migrations.h"

namespace pitwall {
namespace {

Database& migrated(Database& database, const std::string& path) {
    // A power cut may cost the last minutes, but cannot damage the file.
    database.script("PRAGMA synchronous = NORMAL");
    migrate(database, path, Schema::History);
    return database;
}

} // namespace

HistoryStore::HistoryStore(const std::string& path)
    : m_database(path), m_series(migrated(m_database, path)), m_spans(m_database) {}

void HistoryStore::record(TimePoint time, const Measurements& measurements, std::vector<Span> present) {
    const TimePoint minute = std::chrono::floor<std::chrono::minutes>(time);
    if (std::exchange(m_minute, minute).value_or(minute) != minute)
        save();
    const auto second = std::chrono::floor<std::chrono::seconds>(time);
    m_spans.observe(second, std::move(present));
    m_series.add(second, measurements);
}

void HistoryStore::save() {
    const Status saved = tryCall([this] {
        m_database.transaction([this] {
            m_series.save();
            m_spans.save();
            while (m_database.bytesInUse() > m_sizeLimit && m_series.shrink()) {
            }
        });
        return Done{};
    });
    m_spans.dropEnded();
    m_problem = saved ? std::nullopt : std::optional(saved.error().message);
}

} // namespace pitwall
