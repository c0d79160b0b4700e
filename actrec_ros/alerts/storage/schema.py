"""The journal's tables, as a series of migrations."""

APPLICATION_ID = 0x41435452
_UPDATE_IS_OPEN = """UPDATE incidents SET is_open = (
    confirmed_at NOTNULL AND NOT (kind = 'unmonitored' AND recovered_at NOTNULL)
    AND NOT EXISTS (SELECT 1 FROM acknowledgements WHERE incident = id))"""
MIGRATIONS = (
    # Entry n migrates a journal from version n to n + 1. Add entries; never change a released one.
    (
        """CREATE TABLE incidents (
            id TEXT, node TEXT, kind TEXT, room TEXT, source TEXT, track INTEGER, stamp_ns INTEGER,
            box TEXT, activity TEXT, falls TEXT, rounds INTEGER, called_at REAL, detected_at REAL,
            confirmed_at REAL, recovered_at REAL, down_at REAL, PRIMARY KEY (node, id))""",
        "CREATE TABLE acknowledgements (incident TEXT PRIMARY KEY, at REAL, name TEXT)",
        """CREATE TABLE messages (
            id TEXT PRIMARY KEY, node TEXT, subject TEXT, purpose TEXT, title TEXT, body TEXT,
            groups INTEGER, created_at REAL, delivered TEXT, done INTEGER)""",
        """CREATE TABLE rooms (
            name TEXT, node TEXT, cameras TEXT, told TEXT, told_of_dark INTEGER,
            PRIMARY KEY (node, name))""",
    ),
    (
        *(
            f"ALTER TABLE incidents ADD COLUMN {column}"
            for column in (
                "occurred_at REAL", "title TEXT DEFAULT ''", "text TEXT DEFAULT ''",
                "fall_probability REAL DEFAULT 0", "image_size TEXT DEFAULT '[0, 0]'",
                "location TEXT DEFAULT 'null'", "is_retracted INTEGER DEFAULT 0",
                "is_drill INTEGER DEFAULT 0", "is_recalled INTEGER DEFAULT 0",
                "revoked_acknowledgement_at REAL DEFAULT 0", "is_open INTEGER DEFAULT 0",
            )
        ),
        "ALTER TABLE messages ADD COLUMN room TEXT DEFAULT ''",
        "ALTER TABLE messages ADD COLUMN fields TEXT DEFAULT '{}'",
        """CREATE TABLE outcomes (
            incident TEXT PRIMARY KEY, outcome TEXT, note TEXT, resolved_by TEXT,
            resolved_at REAL)""",
        "CREATE TABLE evidence (incident TEXT PRIMARY KEY, samples TEXT, threshold REAL)",
        "CREATE TABLE drills (room TEXT PRIMARY KEY, until REAL)",
        """CREATE TABLE rest_zones (
            id TEXT PRIMARY KEY, room TEXT, source TEXT, box TEXT, image_size TEXT,
            incidents TEXT, status TEXT, decided_by TEXT)""",
        f"{_UPDATE_IS_OPEN} WHERE id NOT IN (SELECT incident FROM acknowledgements)",
        "CREATE INDEX incidents_by_id ON incidents (id)",
        "CREATE INDEX incidents_by_time ON incidents (detected_at, id)",
        "CREATE INDEX open_incidents ON incidents (is_open) WHERE is_open = 1",
        "CREATE INDEX messages_by_subject ON messages (subject)",
        "CREATE INDEX unsent_messages ON messages (done) WHERE done = 0",
        # Triggers, because a node of the previous release may still be writing to the file.
        *(
            f"CREATE TRIGGER {name} AFTER {event} BEGIN {_UPDATE_IS_OPEN} WHERE id = {key}; END"
            for name, event, key in (
                ("on_insert", "INSERT ON incidents", "NEW.id"),
                ("on_update", "UPDATE OF confirmed_at, recovered_at ON incidents", "NEW.id"),
                ("on_acknowledge", "INSERT ON acknowledgements", "NEW.incident"),
                ("on_reopen", "DELETE ON acknowledgements", "OLD.incident"),
            )
        ),
    ),
)  # fmt: skip
