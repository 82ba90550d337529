"""Draws the epochs of a run, and cuts them into batches."""

import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from random import Random

from corpus import Corpus
from targets import tensors
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from engrain.claims.tokens import Tokenizer
from examples import Example, epoch


class Batches(IterableDataset):
    """A run's batches, as tensors. Each of a loader's workers draws epochs of its own."""

    def __init__(self, corpus: Corpus, tokenizer: Path, epochs: float, tokens: int, seed: int) -> None:
        self._corpus, self._tokenizer, self._tokens, self._seed = corpus, Tokenizer(tokenizer), tokens, seed
        self._count = math.ceil(epochs * len(self._epoch(Random(seed))))

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[dict[str, Tensor]]:
        worker = get_worker_info()
        random = Random(f"{self._seed} {worker.id if worker else 0}")
        while True:
            yield from map(tensors, self._epoch(random))

    def loaded(self, workers: int) -> Iterator[dict[str, Tensor]]:
        """Yields the batches, made by so many other processes, or by this one."""
        ahead = {"prefetch_factor": 100, "pin_memory": True} if workers else {}
        yield from islice(DataLoader(self, batch_size=None, num_workers=workers, **ahead), self._count)

    def _epoch(self, random: Random) -> list[list[Example]]:
        """Returns shuffled batches, each of examples of about one length."""
        examples = epoch(self._corpus, self._tokenizer, random)
        batches: list[list[Example]] = [[]]
        for example in sorted(examples, key=lambda example: (len(example.window.ids), random.random())):
            if (len(batches[-1]) + 1) * len(example.window.ids) > self._tokens:
                batches.append([])
            batches[-1].append(example)
        random.shuffle(batches)
        return batches
