"""The reader's network: DeBERTa-v3 for short inputs, with the reader's heads."""

from __future__ import annotations

from pathlib import Path

import torch
from markup import CHANGES, ENTITY_TYPES, FLAGS, RELATIONS, ROLES
from torch import Tensor, nn
from torch.nn import functional

from engrain.claims.network import Task

BASE = "cross-encoder/nli-deberta-v3-xsmall"
WIDTH, HEADS, LAYERS = 384, 6, 12
SIFT_LAYER = 4
"""Inputs that show nothing after this many layers go no further."""

TOKEN_HEADS = {
    "tag": ["outside", "begin", "inside", "quoted"],
    "relation": RELATIONS,
    "bears_on": RELATIONS,
    "flag": FLAGS,
    "role": ROLES,
    "entity": ["none", *ENTITY_TYPES],
}
PAIR_HEADS = {"verdict": CHANGES, "applies": ["applies"], "answers": ["answers"]}

_NO_OFFSET = 256
_BASE_NAMES = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "mix": "attention.output.dense",
    "mix_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "norm": "output.LayerNorm",
}


class Layer(nn.Module):
    """One layer of disentangled attention."""

    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.mix_norm, self.norm = nn.LayerNorm(WIDTH, eps=1e-7), nn.LayerNorm(WIDTH, eps=1e-7)

    def forward(self, states: Tensor, offsets: Tensor, padding: Tensor) -> Tensor:
        query, key, value = (_by_head(project(states)) for project in (self.query, self.key, self.value))
        to_offsets = _by_offset(query, _by_head(self.key(offsets.flip(1))))
        from_offsets = _by_offset(key, _by_head(self.query(offsets)))
        scores = query @ key.transpose(2, 3) + to_offsets + from_offsets.transpose(2, 3)
        attention = (scores * (3 * WIDTH // HEADS) ** -0.5 + padding).softmax(-1)
        mixed = self.mix((attention.to(value.dtype) @ value).permute(1, 2, 0, 3).flatten(2))
        states = self.mix_norm(states + mixed)
        fed = self.down(functional.gelu(self.up(states)))
        return self.norm(states + fed)


class Network(nn.Module):
    """Gives logits for each token, for the pair as a whole, and for the sift."""

    def __init__(self, pieces: int) -> None:
        super().__init__()
        self.words = nn.Embedding(pieces, WIDTH).requires_grad_(False)
        self.words_norm = nn.LayerNorm(WIDTH, eps=1e-7)
        self.register_buffer("offsets", torch.zeros(1, 2 * _NO_OFFSET, WIDTH))
        self.layers = nn.ModuleList(Layer() for _ in range(LAYERS))
        self.pool = nn.Linear(WIDTH, WIDTH)
        self.token_head = nn.Linear(WIDTH, sum(map(len, TOKEN_HEADS.values())))
        # A word's own embedding tells much of the relation, and is quicker to learn from than the last layer.
        self.word_head = nn.Linear(WIDTH, self.token_head.out_features, bias=False)
        self.pair_head = nn.Linear(WIDTH, sum(map(len, PAIR_HEADS.values())))
        self.sift_head = nn.Sequential(nn.Linear(WIDTH, 64), nn.GELU(), nn.Linear(64, len(Task)))

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        states, sift = self.begin(ids)
        return *self.finish(ids, states), sift

    def begin(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Runs the first layers. The sift has a logit for each `Task`: whether the rest is worth running."""
        states = self._through(self.layers[:SIFT_LAYER], ids, self.words_norm(self.words(ids)))
        return states, (self.sift_head(states).float() + _padding(ids)[:, :, None]).logsumexp(1) - 3

    def finish(self, ids: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        states = self._through(self.layers[SIFT_LAYER:], ids, states)
        tokens = self.token_head(states) + self.word_head(self.words_norm(self.words(ids)))
        return tokens, self.pair_head(functional.gelu(self.pool(states[:, 0])))

    def _through(self, layers: nn.ModuleList, ids: Tensor, states: Tensor) -> Tensor:
        # Up to 128 tokens apart, DeBERTa's position buckets are the plain offsets.
        length = ids.shape[1]
        offsets = self.offsets[:, _NO_OFFSET - length + 1 : _NO_OFFSET + length]
        padding = _padding(ids)[None, :, None, :]
        for layer in layers:
            states = layer(states, offsets, padding)
        return states


def from_base(weights: dict[str, Tensor], pieces: list[int]) -> Network:
    """Returns a network with the base model's weights, and the embeddings of those pieces only."""
    network = Network(len(pieces))
    offsets, norm = weights["deberta.encoder.rel_embeddings.weight"], "deberta.encoder.LayerNorm"
    state = {
        "words.weight": weights["deberta.embeddings.word_embeddings.weight"][pieces],
        "offsets": functional.layer_norm(offsets, [WIDTH], weights[f"{norm}.weight"], weights[f"{norm}.bias"], 1e-7)[
            None
        ],
    }
    for part in ("weight", "bias"):
        state[f"words_norm.{part}"] = weights[f"deberta.embeddings.LayerNorm.{part}"]
        state[f"pool.{part}"] = weights[f"pooler.dense.{part}"]
        for layer in range(LAYERS):
            for ours, theirs in _BASE_NAMES.items():
                state[f"layers.{layer}.{ours}.{part}"] = weights[f"deberta.encoder.layer.{layer}.{theirs}.{part}"]
    # Each verdict starts as the nearest of the base's contradiction, entailment and neutral.
    state["pair_head.weight"] = weights["classifier.weight"][[2, 1, 0, 0, 0, 1, 0, 1, 1]] * 0.3
    network.load_state_dict(state, strict=False)
    return network


def from_checkpoint(path: Path) -> Network:
    """Returns the network that training saved."""
    state = torch.load(path)
    network = Network(len(state["words.weight"]))
    network.load_state_dict(state)
    return network


def _padding(ids: Tensor) -> Tensor:
    return (ids == 0).float() * -1e4


def _by_head(states: Tensor) -> Tensor:
    """Returns (head, input, token, feature)."""
    return states.reshape(states.shape[0], states.shape[1], HEADS, WIDTH // HEADS).permute(2, 0, 1, 3).contiguous()


def _by_offset(tokens: Tensor, offsets: Tensor) -> Tensor:
    """Scores each token against each offset, and skews that into scores by token and token without a gather."""
    batch, length = tokens.shape[1], tokens.shape[2]
    scores = (tokens.flatten(1, 2) @ offsets[:, 0].transpose(1, 2)).reshape(HEADS, batch, -1)
    skewed = scores[:, :, length - 1 : length - 1 + length * (2 * length - 2)]
    return skewed.reshape(HEADS, batch, length, 2 * length - 2)[..., :length]
