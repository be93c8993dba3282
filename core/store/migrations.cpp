#include "core/store/migrations.h"

#include <fmt/format.h>
#include <span>

namespace pitwall {
namespace {

// Step N turns version N - 1 into version N. A released step is never edited, and neither is the meaning of the
// JSON that it stores.
constexpr std::array jobSteps{R"sql(
    CREATE TABLE submitters (id INTEGER PRIMARY KEY, hash INTEGER NOT NULL, body TEXT NOT NULL);
    CREATE INDEX submitters_by_hash ON submitters (hash);

    CREATE TABLE batches (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        token TEXT NOT NULL,
        submitter INTEGER NOT NULL REFERENCES submitters,
        body TEXT NOT NULL);
    CREATE INDEX batches_by_token ON batches (token);

    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        batch INTEGER NOT NULL REFERENCES batches,
        position INTEGER NOT NULL,
        workload REAL NOT NULL,
        state TEXT NOT NULL,
        finished INTEGER NOT NULL,
        detail TEXT);
    CREATE INDEX jobs_by_batch ON jobs (batch);
    CREATE INDEX unfinished_jobs ON jobs (id) WHERE finished = 0;

    CREATE TABLE templates (name TEXT PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE throughput (
        family TEXT NOT NULL,
        hardware TEXT NOT NULL,
        work REAL NOT NULL,
        seconds REAL NOT NULL,
        PRIMARY KEY (family, hardware)) WITHOUT ROWID;
    CREATE TABLE events (id INTEGER PRIMARY KEY, body TEXT NOT NULL);
    CREATE TABLE settings (id INTEGER PRIMARY KEY CHECK (id = 1), body TEXT NOT NULL);
)sql"};

constexpr std::array historySteps{R"sql(
    CREATE TABLE pages (
        tier INTEGER NOT NULL, start INTEGER NOT NULL, series INTEGER NOT NULL,
        serial INTEGER NOT NULL, first_slot INTEGER NOT NULL, cells BLOB NOT NULL,
        UNIQUE (tier, start, series));
    CREATE INDEX pages_by_serial ON pages (tier, serial);

    CREATE TABLE spans (
        id INTEGER PRIMARY KEY, since INTEGER NOT NULL, until INTEGER NOT NULL, subject TEXT NOT NULL,
        kind TEXT NOT NULL, label TEXT, health TEXT, job INTEGER NOT NULL, count INTEGER NOT NULL,
        failed INTEGER NOT NULL);
    CREATE INDEX spans_by_end ON spans (until);
)sql"};

} // namespace

void migrate(Database& database, const std::string& path, Schema schema) {
    using Steps = std::span<const char* const>;
    const Steps steps = schema == Schema::Jobs ? Steps(jobSteps) : Steps(historySteps);
    // With an exclusive lock the write-ahead log needs no shared memory, so it also works on NFS.
    database.script("PRAGMA locking_mode = EXCLUSIVE");
    const auto found = static_cast<std::size_t>(database.number("PRAGMA user_version"));
    if (found > steps.size()) {
        throw ErrorException(failure(fmt::format("{} was written by a newer Pitwall (format {}; this one reads up to "
                                                 "{}). Upgrade Pitwall; the file has not been changed.",
                                                 path, found, steps.size())));
    }
    for (std::size_t version = found; version < steps.size(); ++version) {
        database.transaction([&] {
            database.script(steps[version]);
            database.script(fmt::format("PRAGMA user_version = {}", version + 1).c_str());
        });
    }
    database.script("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 16777216");
}

} // namespace pitwall
