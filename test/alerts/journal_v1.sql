-- A journal as version 1 wrote it. Never change this file.
PRAGMA application_id = 1094931538;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE acknowledgements (incident TEXT PRIMARY KEY, at REAL, name TEXT);
INSERT INTO "acknowledgements" VALUES('49c4b7b312',1800000005.0,'Ann');
CREATE TABLE incidents (
            id TEXT, node TEXT, kind TEXT, room TEXT, source TEXT, track INTEGER, stamp_ns INTEGER,
            box TEXT, activity TEXT, falls TEXT, rounds INTEGER, called_at REAL, detected_at REAL,
            confirmed_at REAL, recovered_at REAL, down_at REAL, PRIMARY KEY (node, id));
INSERT INTO "incidents" VALUES('49c4b7b312','/fall_alert','fall','kitchen','/color',1,1800000000000000000,'[100, 300, 120, 60]','lying','[["/color", "fall"]]',1,1800000004.0,1800000000.5,1800000004.0,NULL,1800000000.5);
INSERT INTO "incidents" VALUES('f2fd8bc748','/fall_alert','fall','hall','/color',1,1800000005000000000,'[100, 300, 120, 60]','lying','[["/color", "fall"]]',1,1800000009.0,1800000005.5,1800000009.0,NULL,1800000005.5);
CREATE TABLE messages (
            id TEXT PRIMARY KEY, node TEXT, subject TEXT, purpose TEXT, title TEXT, body TEXT,
            groups INTEGER, created_at REAL, delivered TEXT, done INTEGER);
INSERT INTO "messages" VALUES('7947938e9aba4306937bf2ed30ff6d8a','/fall_alert','49c4b7b312','alert','Fall in kitchen','Someone fell at 2027-01-15 08:00:00 UTC.
They have not been seen to get up (last seen: lying).
Please check on them, and acknowledge: actrec alerts ack 49c4b7b312
Incident 49c4b7b312',1,1800000004.0,'',0);
INSERT INTO "messages" VALUES('23cfc8ad7b2340ada2c07278540545b2','/fall_alert','f2fd8bc748','alert','Fall in hall','Someone fell at 2027-01-15 08:00:05 UTC.
They have not been seen to get up (last seen: lying).
Please check on them, and acknowledge: actrec alerts ack f2fd8bc748
Incident f2fd8bc748',1,1800000009.0,'',0);
CREATE TABLE rooms (
            name TEXT, node TEXT, cameras TEXT, told TEXT, told_of_dark INTEGER,
            PRIMARY KEY (node, name));
INSERT INTO "rooms" VALUES('kitchen','/fall_alert','{"/color": "color"}','full',0);
INSERT INTO "rooms" VALUES('hall','/fall_alert','{"/color": "color"}','full',0);
COMMIT;
