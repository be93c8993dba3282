#include "core/store/migrations.h"

#include <fmt/format.h>

namespace pitwall {
namespace {

// Step N turns version N - 1 into version N. A released step is never edited, and neither is the meaning of the
// JSON that it stores.
constexpr std::array steps{R"sql(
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

std::size_t versionOf(Database& database) {
    Query query = database.query("PRAGMA user_version");
    query.next();
    return static_cast<std::size_t>(query.integer(0));
}

} // namespace

void migrate(Database& database, const std::string& path) {
    const std::size_t found = versionOf(database);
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
}

} // namespace pitwall
