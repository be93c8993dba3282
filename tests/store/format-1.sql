-- A database as format 1 wrote it. Never edit it: every later version must open it whole.
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE submitters (id INTEGER PRIMARY KEY, hash INTEGER NOT NULL, body TEXT NOT NULL);
INSERT INTO submitters VALUES(1,1122446455699878069,'{"environment":["PATH=/usr/bin:/bin"],"umask":18}');
CREATE TABLE batches (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        token TEXT NOT NULL,
        submitter INTEGER NOT NULL REFERENCES submitters,
        body TEXT NOT NULL);
INSERT INTO batches VALUES(1,'08f043b411b4ffdc4d1635b596885339',1,'{"spec":{"command":["exit 3"],"shell":true,"lines":[],"cwd":"/","env":[],"gpu_uuids":false,"resources":{"requests":{},"limits":{},"gpus":1},"priority":0,"retries":0,"held":false,"after":[],"parameters":[],"max_parallel":0,"halt_after":5},"submitted_at":"2026-12-25T07:54:00.086Z","job_count":1,"allowed_gpus":[],"family":""}');
INSERT INTO batches VALUES(2,'e48abf14c727bb05827ed8c8b8b0739c',1,'{"spec":{"command":["echo","{n}"],"shell":false,"lines":[],"cwd":"/","env":[],"gpu_uuids":false,"resources":{"requests":{},"limits":{},"gpus":0},"priority":0,"retries":0,"held":false,"after":[],"parameters":[{"name":"n","values":["1","2"]}],"max_parallel":0,"halt_after":5,"workload":"n"},"submitted_at":"2026-12-25T07:54:00.095Z","job_count":2,"allowed_gpus":[],"family":"sweep e48abf14c727bb05827ed8c8b8b0739c 0"}');
INSERT INTO batches VALUES(3,'bad4c7978300ce3649be6fb428101b9a',1,'{"spec":{"command":["printenv","WORD"],"shell":false,"lines":[],"cwd":"/","env":["WORD=hello"],"gpu_uuids":false,"resources":{"requests":{},"limits":{"memory_bytes":1073741824},"gpus":0},"priority":0,"retries":0,"held":true,"after":[],"parameters":[],"max_parallel":0,"halt_after":5,"template":"greet"},"submitted_at":"2026-12-25T07:54:00.105Z","job_count":1,"allowed_gpus":[],"family":"template greet 910d778c294327c3"}');
CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        batch INTEGER NOT NULL REFERENCES batches,
        position INTEGER NOT NULL,
        workload REAL NOT NULL,
        state TEXT NOT NULL,
        finished INTEGER NOT NULL,
        detail TEXT);
INSERT INTO jobs VALUES(1,1,0,100.0,'failed',1,'{"exit_code":3,"devices":["GPU-simulated-0000"],"started_at":"2026-12-25T07:54:00.090Z","finished_at":"2026-12-25T07:54:00.091Z","attempt":1,"cause":"Exited with status 3.","cause_kind":"exit_status","gpu_memory_returned":true,"halted":false}');
INSERT INTO jobs VALUES(2,2,0,1.0,'succeeded',1,'{"exit_code":0,"devices":[],"started_at":"2026-12-25T07:54:00.098Z","finished_at":"2026-12-25T07:54:00.099Z","attempt":1,"halted":false}');
INSERT INTO jobs VALUES(3,2,1,2.0,'succeeded',1,'{"exit_code":0,"devices":[],"started_at":"2026-12-25T07:54:00.098Z","finished_at":"2026-12-25T07:54:00.099Z","attempt":1,"halted":false}');
INSERT INTO jobs VALUES(4,3,0,100.0,'held',0,NULL);
CREATE TABLE templates (name TEXT PRIMARY KEY, body TEXT NOT NULL);
INSERT INTO templates VALUES('greet','{"command":["printenv","WORD"],"shell":false,"lines":[],"cwd":"","env":["WORD=hello"],"gpu_uuids":false,"resources":{"requests":{},"limits":{"memory_bytes":1073741824},"gpus":0},"priority":0,"retries":0,"held":false,"after":[],"parameters":[],"max_parallel":0,"halt_after":5,"template":"greet"}');
CREATE TABLE throughput (
        family TEXT NOT NULL,
        hardware TEXT NOT NULL,
        work REAL NOT NULL,
        seconds REAL NOT NULL,
        PRIMARY KEY (family, hardware)) WITHOUT ROWID;
INSERT INTO throughput VALUES('sweep e48abf14c727bb05827ed8c8b8b0739c 0','CPU',2.7999999999999998223,0.001900000000000000213);
CREATE TABLE events (id INTEGER PRIMARY KEY, body TEXT NOT NULL);
CREATE TABLE settings (id INTEGER PRIMARY KEY CHECK (id = 1), body TEXT NOT NULL);
INSERT INTO settings VALUES(1,'{"host_drained":false,"drained_devices":["GPU-simulated-0001"],"ignored_processes":[]}');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('batches',3);
INSERT INTO sqlite_sequence VALUES('jobs',4);
CREATE INDEX submitters_by_hash ON submitters (hash);
CREATE INDEX batches_by_token ON batches (token);
CREATE INDEX jobs_by_batch ON jobs (batch);
CREATE INDEX unfinished_jobs ON jobs (id) WHERE finished = 0;
COMMIT;
PRAGMA user_version = 1;
