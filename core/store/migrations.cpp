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
)sql",
                              R"sql(
    -- Times are milliseconds since 1970. A row that is not JSON is passed over here, and met when it is read.
    ALTER TABLE jobs ADD COLUMN started_at INTEGER;
    ALTER TABLE jobs ADD COLUMN finished_at INTEGER;
    -- Those of an active job, which are then still known if its detail is damaged.
    ALTER TABLE jobs ADD COLUMN devices TEXT;
    UPDATE jobs SET
        started_at = round((julianday(json_extract(detail, '$.started_at')) - 2440587.5) * 86400000),
        finished_at = round((julianday(json_extract(detail, '$.finished_at')) - 2440587.5) * 86400000),
        devices = CASE WHEN finished = 0 THEN nullif(json_extract(detail, '$.devices'), '[]') END
        WHERE detail IS NOT NULL AND json_valid(detail);
    CREATE INDEX jobs_by_ending ON jobs (state) WHERE finished = 1;
    CREATE INDEX jobs_by_finish ON jobs (finished_at) WHERE finished_at IS NOT NULL;

    -- A failed job names its rerun. If that has taken its place in a sweep, the rerun's batch names the sweep.
    ALTER TABLE jobs ADD COLUMN rerun_as INTEGER;
    ALTER TABLE jobs ADD COLUMN replaced INTEGER;
    ALTER TABLE batches ADD COLUMN sweep INTEGER;
    CREATE INDEX batches_by_sweep ON batches (sweep) WHERE sweep IS NOT NULL;

    -- The stored words are all of a job's keywords unless there are parameters, placeholders, escapes or lines.
    ALTER TABLE batches ADD COLUMN keywords TEXT;
    UPDATE batches SET keywords = (
        SELECT words || ' local ' || char(8230)
        FROM (SELECT json_extract(body, '$.spec.command', '$.spec.name', '$.spec.template', '$.spec.on',
                                  '$.spec.parameters', '$.spec.lines') AS words LIMIT 1)
        WHERE instr(words, '{') = 0 AND instr(words, char(92)) = 0 AND substr(words, -4) = ',[]]')
        WHERE json_valid(body);

    CREATE TABLE attempts (
        job INTEGER NOT NULL REFERENCES jobs,
        number INTEGER NOT NULL,
        target TEXT,
        devices TEXT,
        hardware TEXT,
        started_at INTEGER,
        finished_at INTEGER,
        state TEXT NOT NULL,
        exit_code INTEGER,
        signal INTEGER,
        cause TEXT,
        cause_kind TEXT,
        PRIMARY KEY (job, number)) WITHOUT ROWID;
    -- Of a finished job only the last attempt is known. A sweep's long body is read once, not for each of its runs.
    CREATE TABLE batch_targets (batch INTEGER PRIMARY KEY, path TEXT);
    INSERT INTO batch_targets
        SELECT id, coalesce(json_extract(body, '$.spec.on'), 'local') || '/' FROM batches WHERE json_valid(body);
    INSERT INTO attempts
        SELECT id, coalesce(json_extract(detail, '$.attempt'), 1), substr(path, 1, instr(path, '/') - 1),
            nullif(json_extract(detail, '$.devices'), '[]'), NULL, started_at, finished_at, state,
            json_extract(detail, '$.exit_code'), json_extract(detail, '$.signal'), json_extract(detail, '$.cause'),
            json_extract(detail, '$.cause_kind')
        FROM jobs LEFT JOIN batch_targets USING (batch)
        WHERE finished = 1 AND finished_at IS NOT NULL AND (started_at IS NOT NULL OR state IN ('failed', 'lost'));
    DROP TABLE batch_targets;

    -- An event from a target's own engine used to be known only by the start of its message.
    UPDATE events SET body = coalesce((
        SELECT json_set(events.body, '$.target', name.value)
        FROM settings, json_tree(CASE WHEN json_valid(settings.body) THEN settings.body ELSE '{}' END, '$.targets') AS name
        WHERE name.key = 'name' AND instr(json_extract(events.body, '$.message'), name.value || ': ') = 1), body)
        WHERE json_valid(body);

    -- Attempts on GPUs that usage.db may not have yet. Those from before it have no body.
    CREATE TABLE unbooked (id INTEGER PRIMARY KEY AUTOINCREMENT, job INTEGER, number INTEGER, body TEXT);
    INSERT INTO unbooked (job, number)
        SELECT job, number FROM attempts WHERE started_at IS NOT NULL AND (devices IS NOT NULL OR target != 'local');
    ALTER TABLE jobs ADD COLUMN id_on_target TEXT;
    UPDATE jobs SET id_on_target = json_extract(detail, '$.handover.id')
        WHERE instr(detail, '"handover"') > 0 AND json_valid(detail);
    CREATE INDEX jobs_by_id_on_target ON jobs (id_on_target) WHERE id_on_target IS NOT NULL;

    -- What a job's output says of its training, and the code that it ran.
    CREATE TABLE run_facts (job INTEGER PRIMARY KEY, training TEXT, code TEXT);
    ALTER TABLE batches ADD COLUMN snapshot TEXT;
    CREATE INDEX batches_by_snapshot ON batches (snapshot) WHERE snapshot IS NOT NULL;

    CREATE TABLE counters (series TEXT PRIMARY KEY, value REAL NOT NULL) WITHOUT ROWID;

    CREATE TABLE damaged_rows (source TEXT NOT NULL, key TEXT, text TEXT, found_at INTEGER NOT NULL);
    CREATE INDEX damaged_rows_by_key ON damaged_rows (source, key);
)sql",
                              R"sql(
    CREATE TABLE revisions (batch INTEGER NOT NULL, number INTEGER NOT NULL, body TEXT NOT NULL, UNIQUE (batch, number));
    CREATE INDEX revisions_by_number ON revisions (number);
    CREATE TABLE edited_sweeps (batch INTEGER PRIMARY KEY, body TEXT NOT NULL);
    -- A row holds from its job up to the batch's next row, so an edit of a whole sweep writes two.
    CREATE TABLE revised_jobs (
        batch INTEGER NOT NULL, first_job INTEGER NOT NULL, revision INTEGER NOT NULL,
        PRIMARY KEY (batch, first_job)) WITHOUT ROWID;
    -- The subject is a job's number, or the negative of a sweep's.
    CREATE TABLE annotations (subject INTEGER PRIMARY KEY, body TEXT NOT NULL);
)sql",
                              R"sql(
    -- A cache, for listing. Whatever changes a job takes its summary with it, in the same transaction.
    CREATE TABLE summaries (job INTEGER PRIMARY KEY, body BLOB NOT NULL);
    CREATE TRIGGER job_changed AFTER UPDATE ON jobs BEGIN DELETE FROM summaries WHERE job = old.id; END;
    CREATE TRIGGER job_removed AFTER DELETE ON jobs BEGIN DELETE FROM summaries WHERE job = old.id; END;
    CREATE TRIGGER facts_added AFTER INSERT ON run_facts BEGIN DELETE FROM summaries WHERE job = new.job; END;
    CREATE TRIGGER facts_changed AFTER UPDATE ON run_facts BEGIN DELETE FROM summaries WHERE job = new.job; END;
    CREATE TRIGGER annotated AFTER INSERT ON annotations BEGIN
        DELETE FROM summaries WHERE job = new.subject;
        DELETE FROM summaries WHERE job IN (SELECT id FROM jobs WHERE batch IN (
            SELECT -new.subject UNION ALL SELECT id FROM batches WHERE sweep = -new.subject));
    END;
    CREATE TRIGGER annotation_removed AFTER DELETE ON annotations BEGIN
        DELETE FROM summaries WHERE job IN (
            SELECT id FROM jobs WHERE batch IN (SELECT id FROM batches WHERE sweep = -old.subject));
    END;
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

constexpr std::array metricSteps{R"sql(
    CREATE TABLE series (
        id INTEGER PRIMARY KEY, job INTEGER NOT NULL, name TEXT NOT NULL, from_log INTEGER NOT NULL,
        points INTEGER NOT NULL, UNIQUE (job, name, from_log));
    -- A chunk's outline is kept apart from its points, so that a curve is drawn from a few pages.
    CREATE TABLE chunks (id INTEGER PRIMARY KEY, body BLOB NOT NULL);
    CREATE TABLE outlines (
        series INTEGER NOT NULL, last_step INTEGER NOT NULL, points INTEGER NOT NULL, chunk INTEGER NOT NULL,
        buckets BLOB NOT NULL, PRIMARY KEY (series, last_step)) WITHOUT ROWID;
    CREATE TRIGGER outline_added AFTER INSERT ON outlines BEGIN
        UPDATE series SET points = points + new.points WHERE id = new.series;
    END;
    CREATE TRIGGER outline_removed AFTER DELETE ON outlines BEGIN
        UPDATE series SET points = points - old.points WHERE id = old.series;
        DELETE FROM chunks WHERE id = old.chunk;
    END;

    CREATE TABLE files (
        job INTEGER NOT NULL, path TEXT NOT NULL, position INTEGER NOT NULL, PRIMARY KEY (job, path)) WITHOUT ROWID;
    CREATE TABLE rungs (
        id INTEGER PRIMARY KEY, sweep INTEGER NOT NULL, step INTEGER NOT NULL, job INTEGER NOT NULL, cost REAL NOT NULL);
    CREATE INDEX rungs_by_sweep ON rungs (sweep);
    CREATE INDEX rungs_by_job ON rungs (job);
)sql"};

constexpr std::array readingSteps{R"sql(
    CREATE TABLE pages (
        length INTEGER NOT NULL, start INTEGER NOT NULL, device INTEGER NOT NULL, samples BLOB NOT NULL,
        UNIQUE (length, start, device));
    CREATE TABLE spans (
        subject TEXT NOT NULL, since INTEGER NOT NULL, likeness INTEGER NOT NULL, until INTEGER NOT NULL,
        kind TEXT NOT NULL, label TEXT, health TEXT, job INTEGER, failed INTEGER NOT NULL,
        PRIMARY KEY (subject, since, likeness)) WITHOUT ROWID;
    CREATE TABLE bookmarks (target TEXT PRIMARY KEY, body TEXT NOT NULL);
)sql"};

// Both large tables are in the order of their jobs, so that one pass over each joins them.
constexpr std::array usageSteps{R"sql(
    CREATE TABLE entries (
        job INTEGER NOT NULL, since INTEGER NOT NULL, part INTEGER NOT NULL, until INTEGER NOT NULL,
        gpus INTEGER NOT NULL, payer INTEGER NOT NULL, name INTEGER NOT NULL, accounted INTEGER NOT NULL,
        PRIMARY KEY (job, since, part)) WITHOUT ROWID;
    CREATE TABLE readings (
        job INTEGER NOT NULL, hour INTEGER NOT NULL, since INTEGER NOT NULL, until INTEGER NOT NULL,
        observed REAL NOT NULL, idle REAL NOT NULL, joules REAL NOT NULL, PRIMARY KEY (job, hour)) WITHOUT ROWID;
    CREATE TABLE payers (id INTEGER PRIMARY KEY, user TEXT, account TEXT, target TEXT);
    CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT);
    CREATE TABLE imports (target TEXT PRIMARY KEY, since INTEGER NOT NULL, until INTEGER NOT NULL);
)sql"};

} // namespace

void migrate(Database& database, const std::string& path, Schema schema) {
    using Steps = std::span<const char* const>;
    const Steps steps = std::array<Steps, 5>{jobSteps, historySteps, metricSteps, readingSteps, usageSteps}.at(
        static_cast<std::size_t>(schema));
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
