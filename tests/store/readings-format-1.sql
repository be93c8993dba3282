BEGIN TRANSACTION;
CREATE TABLE bookmarks (target TEXT PRIMARY KEY, body TEXT NOT NULL);
INSERT INTO "bookmarks" VALUES('uni','{"jobs":{},"idle":{}}');
CREATE TABLE pages (
        length INTEGER NOT NULL, start INTEGER NOT NULL, device INTEGER NOT NULL, samples BLOB NOT NULL,
        UNIQUE (length, start, device));
INSERT INTO "pages" VALUES(900,1728000000,4272580154606522218,X'0F30FF66010400000F00150029006500');
CREATE TABLE spans (
        subject TEXT NOT NULL, since INTEGER NOT NULL, likeness INTEGER NOT NULL, until INTEGER NOT NULL,
        kind TEXT NOT NULL, label TEXT, health TEXT, job INTEGER, failed INTEGER NOT NULL,
        PRIMARY KEY (subject, since, likeness)) WITHOUT ROWID;
INSERT INTO "spans" VALUES('uni/n1/gpu0',1728000000000,1,1728000060000,'job','train',NULL,5,0);
COMMIT;
PRAGMA user_version = 1;
