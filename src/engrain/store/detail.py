"""`Row.detail`: what Engrain notes on a row beside its record.

It is stored and exported as JSON, so no key may be renamed or given another meaning. Every key is optional.
"""

from typing import Any, TypedDict

# For the first passage of a note, the name of its file. A key with a space cannot be declared in a class.
_FileName = TypedDict("_FileName", {"file name": str}, total=False)


class ImportNote(TypedDict):
    name: str
    size: int
    """Of its files. With the name, it tells an import that was cut off when that is run again."""
    added: list[list[int]]
    """The start and stop of each run of seqs that it added."""
    retired: list[int]
    """The seqs of the passages that it retired."""
    report: dict[str, Any] | None
    """Its `Ingested`, once it has ended."""


class Detail(_FileName, total=False):
    # Why a record is not current. `write.lifecycle` says how these bear on its status.
    forgotten: bool
    """The user forgot this very record, and not only one that it stands on."""
    faded: bool
    """Upkeep archived it."""
    was: str
    """For an archived record, the status that `restore` gives back."""
    retired_at: str
    """When its successor was said, or when it left its file. ISO 8601."""

    # For merging with another store.
    ruled_at: str
    """When the user last forgot or restored it. ISO 8601."""
    revived_at: str
    """When it was last brought back after it was superseded. ISO 8601."""
    pinned_at: str
    """When the user last pinned or unpinned it. ISO 8601."""
    fingerprint: str
    """For a text that has had a part erased, `write.fingerprints.of_text` of the whole, in hexadecimal."""

    # Versions.
    origin: str
    """The id of the first of its copies, where a version changed no word. On a wiki's manifest, the file's path."""
    copied: bool
    """It was replaced by a version with the same words."""
    merges: list[str]
    """The origins of the facts whose words it joins."""
    absorbed: list[str]
    """The origins of the facts that said the same, and were merged into it."""
    rewords: str
    """The id of the fact that it will supersede if it leaves quarantine."""
    revived: bool
    """The user restored it after it was superseded."""
    correction: bool
    """It says what an earlier version should have. It has that version's sources, which do not state it."""
    corrected: bool
    """It was never true, so the spans that state it are hidden."""

    # Facts.
    claim: dict[str, Any]
    """What it states, as `Claim.to_json` gives it."""
    exact: bool
    """The caller chose its topic."""
    rated: bool
    """The caller chose its importance."""
    restated: list[str]
    """When the caller stated it again. ISO 8601."""
    beside: list[str]
    """The ids of facts that it was ruled to hold together with."""
    heard: list[int]
    """For a belief, the keys of the witnesses against it that have been counted."""
    summary: bool
    """It sums up its supports, and falls with any of them."""
    habit: str
    """For a summary of repeated events, the id of its first version."""
    label: int
    """For a fact from a note, the key of the label that it stood under."""
    vector: str
    """The caller's own vector: little-endian float32, in Base64."""
    dimensions: int
    """The length of `vector`."""

    # People's messages.
    unread: bool
    """It waits for the reader."""
    reader: str
    """The version of the reader that read it. Those of the first format were read by rules, and have none."""

    # Steps of the work log.
    call: str
    """A digest that tells its tool call from all others."""
    shown_by: str
    """Where something such as a pipe hides the exit status of its build or test: "output", or "nothing"."""

    # Review by a language model.
    unreviewed: int
    """Present until the model has seen the row: how often the model has failed on it."""
    retired: list[str]
    """For an unreviewed fact, the ids of those that it retired on arrival."""

    # Episodes and themes.
    rank: str
    """A `core.keys.Rank`."""
    under: int
    """How many messages and facts it covers."""
    print: str
    """A fingerprint of its members, to tell when it must be made again."""
    phrases: list[Any]
    """Its key phrases, from which the level above is named."""
    quotes: list[Any]
    """Its best sentences, from which the level above is summed up."""

    # Documents and the wiki.
    document: dict[str, Any]
    """For a manifest, its file's collection, path, digest, size and time."""
    mark: int
    """For a passage, the key of its text, by which an unchanged one is known."""
    page: dict[str, Any]
    """A wiki page's name, type, lines and citations."""

    # Rows that only the graph, LangGraph or the server reads.
    link: list[Any]
    """An edge's subject, type and object. `None` stands for an end that is a record."""
    alias: list[Any]
    """The fields of a `graph.names.Alias`."""
    item: dict[str, Any]
    """A LangGraph item's key, value and time to live."""
    job: dict[str, Any]
    """An upload's `write.jobs.Note`."""
    exported_to: str
    """A folder that keeps the scope's export."""
    ingest: ImportNote
    """What one import did."""
