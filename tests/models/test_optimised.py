"""The default embedder's optimised copy."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from engrain.models.hub import DEFAULT_EMBEDDER, model_files
from engrain.models.inference import open_session
from engrain.models.optimised import open_optimised

IDS = np.array([[101, 1045, 2444, 1999, 4068, 1012, 102]])


def output(session):
    return session.run(None, {"input_ids": IDS, "attention_mask": IDS * 0 + 1, "token_type_ids": IDS * 0})[0].tolist()


@pytest.fixture(scope="module")
def model():
    return model_files(DEFAULT_EMBEDDER, 60)[1]


@pytest.fixture(scope="module")
def expected(model):
    return output(open_session(str(model)))


@pytest.fixture
def assets(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path))
    return tmp_path / "engrain"


def test_the_copy_is_made_once_and_gives_the_same_numbers(model, expected, assets):
    with ThreadPoolExecutor(2) as pool:
        assert list(map(output, pool.map(open_optimised, [model] * 2))) == [expected] * 2
    [copy] = assets.iterdir()
    made = {path: path.stat().st_mtime_ns for path in copy.iterdir()}
    assert output(open_optimised(model)) == output(open_optimised(model, alone=True)) == expected
    assert {path: path.stat().st_mtime_ns for path in copy.iterdir()} == made


@pytest.mark.parametrize("name", ["model.onnx", "weights.bin"])
def test_a_copy_that_was_cut_short_is_made_again(model, expected, assets, name):
    open_optimised(model)
    [path] = assets.glob(f"*/{name}")
    whole = path.read_bytes()
    path.write_bytes(whole[:-1000])
    assert output(open_optimised(model)) == expected
    assert path.stat().st_size == len(whole)


def test_the_model_works_where_no_copy_can_be_kept(model, expected, assets):
    assets.write_text("Not a folder.")
    assert output(open_optimised(model)) == expected
