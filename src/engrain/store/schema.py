"""The tables, as numbered migrations that both databases run.

Users' words are in `contents` alone, so that erasing has one place to clear; `snapshots` holds their terms and vectors
again. `scope` is always the key of the scope's name. Times are microseconds since 1970, and days are ordinals.
"""

from collections.abc import Mapping, Sequence

from engrain.errors import StoreError
from engrain.store.base import Execute

COUNTING = "counting"
"""While `meta` has this entry, the rows after the scope and seq that it names have yet to be counted."""

# Each step is committed together with its number. A released step never changes: add another. A step cannot be resumed,
# so it builds at most one index of a large table.
MIGRATIONS: Sequence[Sequence[str]] = [
    [
        "CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL){clustered}",
        "CREATE TABLE contents ({contents_columns})",
        """CREATE TABLE scopes (
            scope BIGINT PRIMARY KEY, name BIGINT NOT NULL,
            epoch BIGINT NOT NULL, counter BIGINT NOT NULL, last_seq BIGINT NOT NULL
        ){clustered}""",
        """CREATE TABLE records (
            scope BIGINT NOT NULL, seq BIGINT NOT NULL, id TEXT NOT NULL, changed BIGINT NOT NULL,
            body BIGINT NOT NULL, terms BIGINT NOT NULL, vectors BIGINT, space BIGINT,
            uses BIGINT NOT NULL DEFAULT 0, last_used BIGINT,
            level TEXT NOT NULL, kind TEXT NOT NULL, status TEXT NOT NULL, role TEXT, session BIGINT NOT NULL,
            at BIGINT NOT NULL, at_offset INTEGER NOT NULL, recorded_at BIGINT NOT NULL,
            occurred_from INTEGER, occurred_to INTEGER, valid_from BIGINT NOT NULL, valid_to BIGINT,
            expires BIGINT, importance DOUBLE PRECISION NOT NULL, confidence DOUBLE PRECISION NOT NULL,
            pinned INTEGER NOT NULL, lineage TEXT, superseded_by TEXT, derived INTEGER NOT NULL, outdated_at BIGINT,
            valence SMALLINT NOT NULL, arousal SMALLINT NOT NULL, dominance SMALLINT NOT NULL,
            feeling SMALLINT NOT NULL, function TEXT NOT NULL, form TEXT NOT NULL, lasting INTEGER NOT NULL,
            renewed_at BIGINT,
            PRIMARY KEY (scope, seq)
        ){clustered}""",
        "CREATE UNIQUE INDEX records_by_id ON records (scope, id)",
        "CREATE INDEX records_by_change ON records (scope, changed)",
        "CREATE INDEX records_by_space ON records (scope, space) WHERE space IS NOT NULL",
        "CREATE INDEX messages_by_time ON records (scope, at, seq) WHERE level = 'message'",
        "CREATE INDEX episodes_by_time ON records (scope, at, seq) WHERE level = 'episode'",
        "CREATE INDEX facts_by_importance ON records (scope, importance, seq) WHERE level = 'fact'",
        """CREATE INDEX standing_facts ON records (scope, importance, seq)
            WHERE level = 'fact' AND (pinned = 1 OR kind = 'instruction')""",
        """CREATE TABLE removals (
            scope BIGINT NOT NULL, changed BIGINT NOT NULL, seq BIGINT NOT NULL,
            PRIMARY KEY (scope, changed, seq)
        ){clustered}""",
        """CREATE TABLE supports (
            scope BIGINT NOT NULL, seq BIGINT NOT NULL, place INTEGER NOT NULL, source BIGINT NOT NULL,
            span_start INTEGER, span_end INTEGER,
            PRIMARY KEY (scope, seq, place)
        ){clustered}""",
        "CREATE INDEX supports_by_source ON supports (scope, source)",
        """CREATE TABLE keys (
            scope BIGINT NOT NULL, key BIGINT NOT NULL, seq BIGINT NOT NULL,
            PRIMARY KEY (scope, key, seq)
        ){clustered}""",
        "CREATE INDEX keys_by_record ON keys (scope, seq)",
        """CREATE TABLE turns (
            scope BIGINT NOT NULL, session BIGINT NOT NULL, position BIGINT NOT NULL,
            key BIGINT NOT NULL, detail BIGINT, seq BIGINT NOT NULL,
            PRIMARY KEY (scope, session, position)
        ){clustered}""",
        "CREATE INDEX turns_by_key ON turns (scope, key, session)",
        """CREATE TABLE tallies (
            scope BIGINT NOT NULL, name TEXT NOT NULL, value BIGINT NOT NULL,
            PRIMARY KEY (scope, name)
        ){clustered}""",
        """CREATE TABLE api_keys (
            digest TEXT PRIMARY KEY, terms TEXT NOT NULL, revoked INTEGER NOT NULL
        ){clustered}""",
        "{vectors_table}",
    ],
    [
        """CREATE TABLE snapshots (
            scope BIGINT NOT NULL, derived INTEGER NOT NULL, first_seq BIGINT NOT NULL, last_seq BIGINT NOT NULL,
            part INTEGER NOT NULL, padding {bytes} NOT NULL, data {bytes} NOT NULL,
            PRIMARY KEY (scope, derived, first_seq, last_seq, part)
        )""",
        # This and `facts_shuffled` are on expressions, so that a planner uses them only for queries that name those.
        "CREATE INDEX records_by_sort ON records (scope, (level || status || kind), (seq + 0))",
    ],
    # `store.counting` fills these tables.
    [
        # A process of the first format that is still running cannot write, which would leave the counts wrong. It is
        # null while the scope is being copied.
        """ALTER TABLE scopes ADD COLUMN counted BIGINT
            CONSTRAINT restart_with_the_new_engrain CHECK (counted = counter)""",
        "UPDATE scopes SET counted = counter",
        f"INSERT INTO meta SELECT '{COUNTING}', scope || ' 0' FROM scopes ORDER BY scope LIMIT 1",
        """CREATE TABLE record_counts (
            scope BIGINT NOT NULL, family TEXT NOT NULL, name TEXT NOT NULL, size BIGINT NOT NULL,
            PRIMARY KEY (scope, family, name)
        ){clustered}""",
        # Nor can it erase a scope, which would leave these tables and the snapshot behind, or begin one.
        "{keep_counted_scopes}",
        "{refuse_uncounted_scopes}",
        """CREATE TABLE record_groups (
            scope BIGINT NOT NULL, family BIGINT NOT NULL, key BIGINT NOT NULL,
            size BIGINT NOT NULL, last_seq BIGINT NOT NULL,
            PRIMARY KEY (scope, family, key)
        ){clustered}""",
        "CREATE INDEX groups_by_size ON record_groups (scope, family, size, last_seq, key)",
        "CREATE INDEX groups_by_change ON record_groups (scope, family, last_seq, key)",
        """CREATE TABLE group_members (
            scope BIGINT NOT NULL, family BIGINT NOT NULL, key BIGINT NOT NULL, seq BIGINT NOT NULL,
            PRIMARY KEY (scope, family, key, seq)
        ){clustered}""",
        """CREATE TABLE sessions (
            scope BIGINT NOT NULL, session BIGINT NOT NULL,
            last_at BIGINT NOT NULL, last_seq BIGINT NOT NULL, first_seq BIGINT NOT NULL, size BIGINT NOT NULL,
            PRIMARY KEY (scope, session)
        ){clustered}""",
        "CREATE INDEX sessions_by_time ON sessions (scope, last_at, last_seq)",
        """CREATE INDEX facts_shuffled ON records (
            scope, ((seq * 2654435769) & 4294967295), level, status, kind, importance, uses, expires, pinned, lasting,
            at, recorded_at, occurred_to, renewed_at, last_used
        ) WHERE level || status IN ('factactive', 'factdisputed')""",
    ],
]


def needs_migration(version: int, location: str) -> bool:
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{location} has format {version}, but this Engrain reads up to format {len(MIGRATIONS)}. "
            "Upgrade Engrain; the store was not changed."
        )
    return version < len(MIGRATIONS)


def migrate_one_step(version: int, execute: Execute, dialect: Mapping[str, str]) -> None:
    """Runs the step after `version` inside the caller's transaction."""
    for statement in MIGRATIONS[version]:
        if sql := statement.format_map(dialect):
            execute(sql, ())
