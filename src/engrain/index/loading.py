"""Loads an index from its snapshot. What that lacks, or holds out of date or damaged, is read from the rows."""

from functools import partial

from engrain.index import blocks, vectors
from engrain.index.assembly import Assembly, Size
from engrain.index.manifest import Manifest
from engrain.index.remote import Fetch, RemoteVectors, SignVectors
from engrain.index.scope import ScopeIndex
from engrain.store.snapshots import Range, SnapshotTable


def load(index: ScopeIndex, reader: SnapshotTable, manifest: Manifest, fetch: Fetch | None) -> list[Range]:
    """Fills an empty index, and returns the blocks that are damaged.

    With `fetch`, a scope whose vectors are compared by their signs first gets only those, and fetches the rest.
    """
    last_seq, derived = reader.last_seq(), manifest.derived
    stored = Size(*map(sum, zip(*manifest.blocks.values(), strict=True)))
    signs_only = fetch is not None and vectors.estimates_among(stored.passages)
    matrix = not signs_only and not isinstance(index.vectors, RemoteVectors)
    assembly = Assembly(
        index,
        stored,
        partial(SignVectors, records=index.records, passages=index.passages, fetch=fetch)
        if fetch and signs_only
        else vectors.Vectors,
    )
    parts, damaged = blocks.ALL_PARTS if matrix else blocks.WITHOUT_MATRIX, []
    with reader.in_bulk():
        for seqs, size in manifest.stretches(last_seq):
            if size and size.records:
                try:
                    # Nothing keeps a block, so the next is read into the same memory.
                    assembly.add(*blocks.decode(reader.block(seqs, parts, derived=derived)))
                except blocks.Damaged:
                    damaged.append(seqs)
            if (size is None or seqs in damaged) and (
                block := blocks.block_of(reader.index_rows_in(seqs, derived=derived))
            ):
                assembly.add(block, [block["matrix"]] if "matrix" in block else [])
    assembly.finish()
    if changed := reader.indexed(manifest.stale):
        index.put(changed)
    return damaged
