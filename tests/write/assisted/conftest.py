import pytest
from support.fakes import HashEmbedder
from support.reviewer import Reviewer

from engrain import Memory


@pytest.fixture
def model():
    return Reviewer()


@pytest.fixture
def memory(location, clock, model):
    with Memory(location, embedder=HashEmbedder(), llm=model, clock=clock) as opened:
        yield opened
