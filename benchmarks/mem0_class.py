"""Recall@10 through the mem0 class with `infer=False`, against `Memory`'s on the same histories.

Each message is added as mem0's users would: with its speaker as `name`, its time as `created_at`, and its session as
`run_id`. A second pair of figures is for bare messages, with no time or session.
"""

import statistics
from collections.abc import Iterable
from itertools import islice

from common import cached_embedder, gold, parser, report, retain

from engrain import Memory
from engrain.evaluate.gold import History, Question
from engrain.integrations import mem0

K = 10


def share(question: Question, refs: Iterable[str | None]) -> float:
    return len(question.evidence.intersection(refs)) / len(question.evidence)


def directly(memory: Memory, history: History, *, dated: bool) -> list[float]:
    retain(memory, history.given if dated else [each | {"at": None, "session": "all"} for each in history.given])
    found = ((each, memory.recall(each.query, limit=K)) for each in history.questions)
    return [share(each, (hit.refs[0] for hit in hits if hit.refs)) for each, hits in found]


def through_the_class(memory: mem0.Memory, history: History, *, dated: bool) -> list[float]:
    user = "dated" if dated else "bare"
    for message in history.messages:
        said = {"role": message.role, "name": message.name, "content": message.text}
        metadata = {"ref": message.ref} | ({"created_at": message.at.isoformat()} if dated else {})
        memory.add(said, user_id=user, run_id=message.session if dated else None, metadata=metadata, infer=False)
    found = ((each, memory.search(each.query, top_k=K, filters={"user_id": user})) for each in history.questions)
    return [share(each, (item["metadata"]["ref"] for item in items["results"])) for each, items in found]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--histories", type=int, help="take only LoCoMo's first histories")
    options = arguments.parse_args()
    own, own_bare, dated, bare = [], [], [], []
    with cached_embedder(options.cache) as embedder:
        for history in islice(gold(options.data, "locomo"), options.histories):
            with Memory(":memory:", embedder=embedder) as memory:
                own += directly(memory, history, dated=True)
                own_bare += directly(memory.scoped("bare"), history, dated=False)
                dated += through_the_class(mem0.Memory(memory), history, dated=True)
                bare += through_the_class(mem0.Memory(memory), history, dated=False)
    for given, direct, through in (("dated", own, dated), ("bare", own_bare, bare)):
        ours = statistics.fmean(direct)
        print(f"Memory, {given} messages: recall@{K} {ours:.3f} on {len(direct)} questions")
        report(f"the mem0 class, {given} messages", statistics.fmean(through), least=round(ours - 0.02, 3))


if __name__ == "__main__":
    main()
