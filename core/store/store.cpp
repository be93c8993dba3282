#include "core/store/store.h"

#include "core/base/json.h"
#include "core/store/migrations.h"
#include "core/store/stored_settings.h"

#include <algorithm>

namespace pitwall {

Store::Store(const std::string& path) : m_database(path) {
    m_database.script("PRAGMA synchronous = FULL");
    migrate(m_database, path, Schema::Jobs);
}

void Store::transaction(const std::function<void()>& steps) {
    // What `steps` finds to be damaged is left for the next transaction.
    const std::size_t kept = m_unkeptDamage.size();
    const std::size_t losses = m_unsavedLosses.size();
    m_database.transaction([&] {
        keepDamage();
        saveLosses();
        steps();
    });
    m_unkeptDamage.erase(m_unkeptDamage.begin(), m_unkeptDamage.begin() + static_cast<std::ptrdiff_t>(kept));
    if (m_unsavedLosses.size() == losses)
        m_unsavedLosses.clear();
}

void Store::unsyncedTransaction(const std::function<void()>& steps) {
    m_database.script("PRAGMA synchronous = NORMAL");
    const Status written = tryCall([&] { return transaction(steps), Done{}; });
    m_database.script("PRAGMA synchronous = FULL");
    Status(written).orThrow();
}

void Store::reportDamageTo(std::function<void(const Damage&)> receiver) {
    m_damageReceiver = std::move(receiver);
    for (const Damage& damage : std::exchange(m_unreportedDamage, {}))
        m_damageReceiver(damage);
}

void Store::noteDamage(Damage damage) {
    if (!m_seenDamage.emplace(damage.source, damage.key).second ||
        m_database.number("SELECT count(*) FROM damaged_rows WHERE source = ? AND key IS ? AND text IS ?",
                          nameOf(damage.source), damage.key, damage.text) > 0)
        return;
    m_unkeptDamage.push_back(damage);
    m_damageReceiver ? m_damageReceiver(damage) : m_unreportedDamage.push_back(std::move(damage));
}

void Store::keepDamage() {
    for (const Damage& damage : m_unkeptDamage) {
        m_database.execute("INSERT INTO damaged_rows (source, key, text, found_at) VALUES (?, ?, ?, ?)",
                           nameOf(damage.source), damage.key, damage.text, wallClock().time_since_epoch().count());
        // Nothing lists these any more, so nothing else could remove them.
        if (damage.source == Damage::Source::Template)
            m_database.execute("DELETE FROM templates WHERE name = ? AND body = ?", damage.key, damage.text);
        else if (damage.source == Damage::Source::Event)
            m_database.execute("DELETE FROM events WHERE id = ? AND body = ?", damage.key, damage.text);
    }
}

std::int64_t Store::addSubmitter(const Submitter& submitter) {
    const std::string body = encode(submitter);
    const auto hash = static_cast<std::int64_t>(stableHash(body));
    if (Query known = m_database.query("SELECT id FROM submitters WHERE hash = ? AND body = ?", hash, body);
        known.next())
        return known.integer(0);
    m_database.execute("INSERT INTO submitters (hash, body) VALUES (?, ?)", hash, body);
    return m_database.lastInsertedId();
}

Submitter Store::submitter(std::int64_t id) {
    Query row = m_database.query("SELECT body FROM submitters WHERE id = ?", id);
    const std::string_view body = row.next() ? row.text(0) : "";
    if (auto submitter = decode<Submitter>(body))
        return std::move(*submitter);
    if (!body.empty())
        noteDamage({Damage::Source::Submitter, std::to_string(id), std::string(body)});
    throw ErrorException(failure("The environment that it was submitted with cannot be read; submit it anew"));
}

void Store::removeUnusedSubmitters() {
    // The newest stays, or its id would be given out again while the old environment is still held under it.
    m_database.execute("DELETE FROM submitters WHERE id NOT IN (SELECT submitter FROM batches) AND id < (SELECT "
                       "max(id) FROM submitters)");
}

std::map<std::string, JobSpec> Store::templates() {
    std::map<std::string, JobSpec> all;
    for (Query rows = m_database.query("SELECT name, body FROM templates"); rows.next();) {
        if (auto spec = decode<JobSpec>(rows.text(1)))
            all.emplace(rows.text(0), std::move(*spec));
        else
            noteDamage({Damage::Source::Template, std::string(rows.text(0)), std::string(rows.text(1))});
    }
    return all;
}

void Store::saveTemplate(const std::string& name, const JobSpec& spec) {
    if (Query old = m_database.query("SELECT body FROM templates WHERE name = ?", name);
        old.next() && !decode<JobSpec>(old.text(0)))
        noteDamage({Damage::Source::Template, name, std::string(old.text(0))});
    m_database.execute("REPLACE INTO templates VALUES (?, ?)", name, encode(spec));
}

void Store::removeTemplate(const std::string& name) {
    m_database.execute("DELETE FROM templates WHERE name = ?", name);
}

std::vector<ThroughputRecord> Store::throughputOf(const std::string& family) {
    std::vector<ThroughputRecord> records;
    for (Query rows = m_database.query("SELECT hardware, work, seconds FROM throughput WHERE family = ?", family);
         rows.next();)
        records.push_back({family, std::string(rows.text(0)), rows.real(1), rows.real(2)});
    return records;
}

void Store::saveThroughput(const ThroughputRecord& record) {
    m_database.execute("REPLACE INTO throughput VALUES (?, ?, ?, ?)", record.family, record.hardware, record.work,
                       record.seconds);
}

void Store::saveEvent(const EventRecord& record) {
    m_database.execute("REPLACE INTO events VALUES (?, ?)", static_cast<std::int64_t>(record.event.id.value()),
                       encode(record));
}

void Store::removeEvent(EventId id) {
    m_database.execute("DELETE FROM events WHERE id = ?", static_cast<std::int64_t>(id));
}

std::vector<EventRecord> Store::events() {
    std::vector<EventRecord> all;
    for (Query rows = m_database.query("SELECT id, body FROM events ORDER BY id"); rows.next();) {
        if (auto record = decode<EventRecord>(rows.text(1)))
            all.emplace_back(std::move(*record)).event.id = EventId{rows.integer(0)};
        else
            noteDamage({Damage::Source::Event, std::to_string(rows.integer(0)), std::string(rows.text(1))});
    }
    return all;
}

StoredSettings Store::storedSettings() {
    Query row = m_database.query("SELECT body FROM settings");
    if (!row.next())
        return {};
    auto stored = StoredSettings::parse(row.text(0));
    if (!stored) {
        noteDamage({Damage::Source::Settings, "1", std::string(row.text(0))});
        // They may have kept jobs off a card, or off the whole machine.
        return {.settings = {.hostDrained = true}};
    }
    for (const auto& [name, json] : stored->unreadTargets)
        noteDamage({Damage::Source::Target, name, json});
    return std::move(*stored);
}

std::map<std::string, double> Store::counters() {
    std::map<std::string, double> values;
    for (Query rows = m_database.query("SELECT series, value FROM counters"); rows.next();)
        values.emplace(rows.text(0), rows.real(1));
    return values;
}

void Store::saveCounter(const std::string& series, double value) {
    m_database.execute("REPLACE INTO counters VALUES (?, ?)", series, value);
}

Settings Store::settings() {
    return storedSettings().settings;
}

void Store::saveSettings(const Settings& settings) {
    const StoredSettings stored{settings, storedSettings().unreadTargets};
    for (const auto& [name, json] : stored.unreadTargets) {
        if (std::ranges::count(settings.targets, name, &Target::name) > 0) {
            throw ErrorException(badInput(
                fmt::format("'{}' is the name of a target that this Pitwall cannot read; choose another", name),
                "name"));
        }
    }
    m_database.execute("REPLACE INTO settings VALUES (1, ?)", stored.text());
}

} // namespace pitwall
