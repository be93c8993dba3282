-- A database as format 2 wrote it. Never edit it: every later version must open it whole.
BEGIN TRANSACTION;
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
INSERT INTO "attempts" VALUES(1,1,'local','["GPU-simulated-0000"]','1 × Simulated GPU 80GB',1798354084327,1798354084330,'failed',3,NULL,'Exited with status 3.','exit_status');
INSERT INTO "attempts" VALUES(1,2,'local','["GPU-simulated-0000"]','1 × Simulated GPU 80GB',1798354084351,1798354084351,'failed',3,NULL,'Exited with status 3.','exit_status');
INSERT INTO "attempts" VALUES(2,1,'local',NULL,NULL,1798354084396,1798354084400,'succeeded',0,NULL,NULL,NULL);
INSERT INTO "attempts" VALUES(3,1,'local',NULL,NULL,1798354084396,1798354084398,'succeeded',0,NULL,NULL,NULL);
CREATE TABLE batches (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        token TEXT NOT NULL,
        submitter INTEGER NOT NULL REFERENCES submitters,
        body TEXT NOT NULL, keywords TEXT, sweep INTEGER);
INSERT INTO "batches" VALUES(1,'5c96d18b177e17293649823641d1747a',1,'{"spec":{"command":["exit 3"],"shell":true,"lines":[],"cwd":"/","env":[],"gpu_uuids":false,"resources":{"requests":{},"limits":{},"gpus":1,"tpus":0},"priority":0,"retries":1,"held":false,"after":[],"parameters":[],"max_parallel":0,"halt_after":5,"on_workers":false,"nodes":0,"mounts":[]},"submitted_at":"2026-12-27T06:48:04.317Z","job_count":1,"allowed_gpus":[],"family":"","for_cluster":false}','exit
local

exit 3',NULL);
INSERT INTO "batches" VALUES(2,'45e69a0846bd512b1c3bca937139ed59',1,'{"spec":{"command":["echo","{n}"],"shell":false,"lines":[],"cwd":"/","env":[],"gpu_uuids":false,"resources":{"requests":{},"limits":{},"gpus":0,"tpus":0},"priority":0,"retries":0,"held":false,"after":[],"parameters":[{"name":"n","values":["1","2"]}],"max_parallel":0,"halt_after":5,"workload":"n","on_workers":false,"nodes":0,"mounts":[]},"submitted_at":"2026-12-27T06:48:04.372Z","job_count":2,"allowed_gpus":[],"family":"sweep 45e69a0846bd512b1c3bca937139ed59 0","for_cluster":false}',NULL,NULL);
INSERT INTO "batches" VALUES(3,'1798831cb121dc2d9a6b78340012db5f',1,'{"spec":{"command":["printenv","WORD"],"shell":false,"lines":[],"cwd":"/","env":["WORD=hello"],"gpu_uuids":false,"resources":{"requests":{},"limits":{},"gpus":0,"tpus":0},"priority":0,"retries":0,"held":true,"after":[],"parameters":[],"max_parallel":0,"halt_after":5,"template":"greet","on_workers":false,"nodes":0,"mounts":[]},"submitted_at":"2026-12-27T06:48:04.440Z","job_count":1,"allowed_gpus":[],"family":"template greet 910d778c294327c3","for_cluster":false}','greet
local
greet
printenv
WORD',NULL);
INSERT INTO "batches" VALUES(4,'878c58a12ad624f9846ccb62a51cad5c',1,'{"spec":{"command":["sleep","6"],"shell":false,"lines":[],"cwd":"/","env":[],"gpu_uuids":false,"resources":{"requests":{},"limits":{},"gpus":1,"tpus":0},"priority":0,"retries":0,"held":false,"after":[],"parameters":[],"max_parallel":0,"halt_after":5,"on_workers":false,"nodes":0,"mounts":[]},"submitted_at":"2026-12-27T06:48:05.093Z","job_count":1,"allowed_gpus":[],"family":"","for_cluster":false}','sleep
local

sleep
6',NULL);
CREATE TABLE damaged_rows (source TEXT NOT NULL, key TEXT, text TEXT, found_at INTEGER NOT NULL);
INSERT INTO "damaged_rows" VALUES('job','3','1 succeeded {"exit_code":0,"devi',1798354085067);
CREATE TABLE events (id INTEGER PRIMARY KEY, body TEXT NOT NULL);
INSERT INTO "events" VALUES(1,'{"id":"e1","time":"2026-12-27T06:48:05.066Z","severity":"warning","job":"3","kind":"record_damaged","message":"The record of job 3 cannot be read, so the job is lost.","next_step":"Its text is kept in the table damaged_rows of pitwall.db.","count":1,"ongoing":false,"acknowledged":false}');
CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        batch INTEGER NOT NULL REFERENCES batches,
        position INTEGER NOT NULL,
        workload REAL NOT NULL,
        state TEXT NOT NULL,
        finished INTEGER NOT NULL,
        detail TEXT, started_at INTEGER, finished_at INTEGER, devices TEXT, rerun_as INTEGER, replaced INTEGER);
INSERT INTO "jobs" VALUES(1,1,0,100.0,'failed',1,'{"exit_code":3,"devices":["GPU-simulated-0000"],"started_at":"2026-12-27T06:48:04.351Z","finished_at":"2026-12-27T06:48:04.351Z","attempt":2,"cause":"Exited with status 3.","cause_kind":"exit_status","cause_evidence":[],"gpu_memory_returned":true,"halted":false}',1798354084351,1798354084351,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(2,2,0,1.0,'succeeded',1,'{"exit_code":0,"devices":[],"started_at":"2026-12-27T06:48:04.396Z","finished_at":"2026-12-27T06:48:04.400Z","attempt":1,"cause_evidence":[],"halted":false}',1798354084396,1798354084400,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(3,2,1,2.0,'lost',1,'{"devices":[],"started_at":"2026-12-27T06:48:04.396Z","finished_at":"2026-12-27T06:48:04.398Z","attempt":1,"cause":"Its record could not be read, so its outcome is unknown.","cause_kind":"damaged_record","cause_evidence":[],"halted":false}',1798354084396,1798354084398,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(4,3,0,100.0,'held',0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "jobs" VALUES(5,4,0,100.0,'running',0,'{"devices":["GPU-simulated-0000"],"started_at":"2026-12-27T06:48:05.120Z","attempt":1,"cause_evidence":[],"usage":{"observed_s":0.0,"peak_gpu_memory_bytes":70866960384,"peak_memory_bytes":1302528,"shared_card":false},"pid":21880,"run":{"supervisor":"@pitwall-47677e6ac1e815f60ad44f52bade5ea2","token":"26ed59dad0e27cafe9feffcdcdf74c39","boot_id":"0adf1722-f4cd-4c50-a76a-d20c95356b1a","port":25290,"memory_baseline":{"GPU-simulated-0000":0}},"halted":false}',1798354085120,NULL,'["GPU-simulated-0000"]',NULL,NULL);
CREATE TABLE settings (id INTEGER PRIMARY KEY CHECK (id = 1), body TEXT NOT NULL);
INSERT INTO "settings" VALUES(1,'{"host_drained":false,"drained_devices":["GPU-simulated-0001"],"ignored_processes":[],"record_always":false,"notify":"none","application_xids":[13,31,32,43,45,68,69],"stall_after_s":600.0,"dask_sizes":{},"targets":[]}');
CREATE TABLE submitters (id INTEGER PRIMARY KEY, hash INTEGER NOT NULL, body TEXT NOT NULL);
INSERT INTO "submitters" VALUES(1,-9129186826007434729,'{"environment":["PATH=/usr/bin:/bin"],"umask":18,"soft_limits":{"core":0,"locked_memory":8388608,"open_files":20000,"stack":8388608},"cpus":[]}');
CREATE TABLE templates (name TEXT PRIMARY KEY, body TEXT NOT NULL);
INSERT INTO "templates" VALUES('greet','{"command":["printenv","WORD"],"shell":false,"lines":[],"cwd":"","env":["WORD=hello"],"gpu_uuids":false,"resources":{"requests":{},"limits":{},"gpus":0,"tpus":0},"priority":0,"retries":0,"held":false,"after":[],"parameters":[],"max_parallel":0,"halt_after":5,"template":"greet","on_workers":false,"nodes":0,"mounts":[]}');
CREATE TABLE throughput (
        family TEXT NOT NULL,
        hardware TEXT NOT NULL,
        work REAL NOT NULL,
        seconds REAL NOT NULL,
        PRIMARY KEY (family, hardware)) WITHOUT ROWID;
INSERT INTO "throughput" VALUES('sweep 45e69a0846bd512b1c3bca937139ed59 0','CPU',2.8,0.0087);
CREATE INDEX submitters_by_hash ON submitters (hash);
CREATE TABLE run_facts (job INTEGER PRIMARY KEY, training TEXT, code TEXT);
ALTER TABLE batches ADD COLUMN snapshot TEXT;
CREATE INDEX batches_by_snapshot ON batches (snapshot) WHERE snapshot IS NOT NULL;
CREATE INDEX batches_by_token ON batches (token);
CREATE INDEX jobs_by_batch ON jobs (batch);
CREATE INDEX unfinished_jobs ON jobs (id) WHERE finished = 0;
CREATE INDEX batches_by_sweep ON batches (sweep) WHERE sweep IS NOT NULL;
CREATE INDEX jobs_by_ending ON jobs (state) WHERE finished = 1;
CREATE INDEX jobs_by_finish ON jobs (finished_at) WHERE finished_at IS NOT NULL;
CREATE INDEX damaged_rows_by_key ON damaged_rows (source, key);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('batches',4);
INSERT INTO "sqlite_sequence" VALUES('jobs',5);
CREATE TABLE unbooked (id INTEGER PRIMARY KEY AUTOINCREMENT, job INTEGER, number INTEGER, body TEXT);
INSERT INTO "unbooked" VALUES(1,NULL,NULL,'{"key":1,"from":"2026-12-27T06:48:04.327Z","to":"2026-12-27T06:48:04.330Z","gpus":1,"target":"local","user":"","account":"","name":"sh"}');
ALTER TABLE jobs ADD COLUMN id_on_target TEXT;
CREATE INDEX jobs_by_id_on_target ON jobs (id_on_target) WHERE id_on_target IS NOT NULL;
COMMIT;
PRAGMA user_version = 2;
