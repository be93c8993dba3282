-- metrics.db as format 1 writes it, for a job that printed two steps.
BEGIN TRANSACTION;
CREATE TABLE chunks (id INTEGER PRIMARY KEY, body BLOB NOT NULL);
INSERT INTO "chunks" VALUES(1,X'0100000000000000000000000000E03F3398A6C1A20100000200000000000000000000000000D03F3398A6C1A2010000');
CREATE TABLE files (
        job INTEGER NOT NULL, path TEXT NOT NULL, position INTEGER NOT NULL, PRIMARY KEY (job, path)) WITHOUT ROWID;
INSERT INTO "files" VALUES(1,'',33);
CREATE TABLE outlines (
        series INTEGER NOT NULL, last_step INTEGER NOT NULL, points INTEGER NOT NULL, chunk INTEGER NOT NULL,
        buckets BLOB NOT NULL, PRIMARY KEY (series, last_step)) WITHOUT ROWID;
INSERT INTO "outlines" VALUES(1,2,2,1,X'02000000000000003398A6C1A2010000000000000000D83F000000000000D03F000000000000E03F0200000000000000');
CREATE TABLE rungs (
        id INTEGER PRIMARY KEY, sweep INTEGER NOT NULL, step INTEGER NOT NULL, job INTEGER NOT NULL, cost REAL NOT NULL);
CREATE TABLE series (
        id INTEGER PRIMARY KEY, job INTEGER NOT NULL, name TEXT NOT NULL, from_log INTEGER NOT NULL,
        points INTEGER NOT NULL, UNIQUE (job, name, from_log));
INSERT INTO "series" VALUES(1,1,'loss',1,2);
CREATE TRIGGER outline_added AFTER INSERT ON outlines BEGIN
        UPDATE series SET points = points + new.points WHERE id = new.series;
    END;
CREATE TRIGGER outline_removed AFTER DELETE ON outlines BEGIN
        UPDATE series SET points = points - old.points WHERE id = old.series;
        DELETE FROM chunks WHERE id = old.chunk;
    END;
CREATE INDEX rungs_by_sweep ON rungs (sweep);
CREATE INDEX rungs_by_job ON rungs (job);
COMMIT;
PRAGMA user_version = 1;
