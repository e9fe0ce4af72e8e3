-- A store as schema 1 wrote it. Every later release must open it, so it is never regenerated.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE files (session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE, stamp TEXT NOT NULL,
           models TEXT NOT NULL, digest TEXT NOT NULL, opinion TEXT NOT NULL, thumbnail BLOB NOT NULL,
           PRIMARY KEY (stamp, models, session));
CREATE TABLE preferences (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "preferences" VALUES('display','{"opacity": 0.4}');
CREATE TABLE reads (session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE, study TEXT NOT NULL,
           label TEXT NOT NULL, read TEXT NOT NULL, PRIMARY KEY (session, study));
INSERT INTO "reads" VALUES(1,'study','{"patient": "Patient, One", "patient_id": "P1", "patient_key": "key", "date": "2024-03-05", "paths": {"/films/1.dcm": "digest"}}','{"verdicts": {"Mass": true}, "note": "\u80f8\u6c34\u306a\u3057", "measurements": [{"id": "m", "film": "digest", "kind": "length", "points": [[1, 2], [4, 6]], "text": "5.0 px", "axis": 0}], "history": [{"kind": "blind", "at": "2027-01-02T15:48:37+00:00", "reader": "reader", "verdicts": {}, "note": "", "measurements": [], "opinion": null, "films": {}}, {"kind": "signed", "at": "2027-01-02T15:48:37+00:00", "reader": "reader", "verdicts": {"Mass": true}, "note": "\u80f8\u6c34\u306a\u3057", "measurements": [{"id": "m", "film": "digest", "kind": "length", "points": [[1, 2], [4, 6]], "text": "5.0 px", "axis": 0}], "opinion": {"model": "default", "probabilities": {"Mass": 0.8, "Effusion": 0.01}, "flagged": ["Mass"], "abnormal": 0.9}, "films": {"digest": true}}], "signed": true}');
CREATE TABLE results (session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE, content TEXT NOT NULL,
           models TEXT NOT NULL, analysis TEXT NOT NULL, PRIMARY KEY (content, models, session));
CREATE TABLE sessions (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, reader TEXT NOT NULL,
           blind INTEGER NOT NULL, sources TEXT NOT NULL, place TEXT NOT NULL, used TEXT NOT NULL);
INSERT INTO "sessions" VALUES(1,'Monday','reader',1,'["/films"]','study','2027-01-02T15:48:37.159981+00:00');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sessions',1);
COMMIT;
