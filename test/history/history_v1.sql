-- A history of format version 1. Never change this file.
PRAGMA application_id = 1094931528;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE intervals (
        room INTEGER, start_s INTEGER, duration_s INTEGER, label INTEGER,
        PRIMARY KEY (room, start_s)) WITHOUT ROWID;
INSERT INTO "intervals" VALUES(1,1768042800,1800,1);
INSERT INTO "intervals" VALUES(1,1768044600,600,2);
CREATE TABLE labels (
        id INTEGER PRIMARY KEY, status TEXT, zone TEXT, activity TEXT,
        UNIQUE (status, zone, activity));
INSERT INTO "labels" VALUES(1,'in_bed','bed','');
INSERT INTO "labels" VALUES(2,'seated','chair','reading');
CREATE TABLE rooms (
        id INTEGER PRIMARY KEY, name TEXT UNIQUE, retention_days INTEGER);
INSERT INTO "rooms" VALUES(1,'Bedroom',90);
COMMIT;
