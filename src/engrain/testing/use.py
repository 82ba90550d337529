"""A store under `Memory`."""

from engrain.api.memory import Memory
from engrain.store.protocol import Store


class InUse:
    def test_two_memories_share_it(self, store: Store, same_store: Store) -> None:
        with (
            Memory(store, scope="ana", embedder="none") as one,
            Memory(same_store, scope="ana", embedder="none") as two,
        ):

            def found(query: str) -> list[str]:
                return [hit.record.text for hit in two.recall(query)]

            chat = [{"role": "assistant", "content": text} for text in ("The boat is blue.", "The mast is tall.")]
            boat, _ = one.retain(chat, session="s").messages
            assert found("boat")[0] == "The boat is blue."
            old = one.remember("The code is 1234", topic="door", at="2025-01-01")
            new = two.remember("The code is 9876", topic="door", at="2025-02-01")
            assert [record.id for record in one.history(new.id)] == [old.id, new.id]
            assert one.tend().problems == ()
            one.erase(boat.id)
            assert (found("boat"), two.retain(chat, session="s").added, two.check()) == ([], 0, [])
            one.erase_scope()
            assert (found("code"), two.scopes()) == ([], [])
