"""Python's `screen` and `lz_complexity`, on what users hand them."""

import warnings
from contextlib import suppress

import numpy as np
import pennylane as qml
import pytest
import torch
from torch import nn

from qbet_cli import lz_complexity, screen
from qbet_cli.errors import QbetError, QbetWarning
from qbet_cli.models.batching import Batching


class Around(nn.Module):
    """`run(layer, x)` as a module."""

    def __init__(self, run, outputs=1):
        super().__init__()
        self.run, self.layer = run, nn.Linear(3, outputs)

    def forward(self, x):
        return self.run(self.layer, x)


def tables(run, outputs=1, **options):
    return screen(lambda: Around(run, outputs), 3, 30, **options).tables


def measured():
    @qml.qnode(qml.device("default.qubit", wires=2), shots=5)
    def circuit(inputs, weights):
        qml.AngleEmbedding(inputs, range(2))
        qml.BasicEntanglerLayers(weights, range(2))
        return qml.expval(qml.Z(1))

    return qml.qnn.TorchLayer(circuit, {"weights": (1, 2)})


@pytest.mark.parametrize(("end", "words"), [(torch.sigmoid, "threshold=0.5"), (nn.Softplus(), "never negative")])
def test_outputs_that_round_to_zero_are_still_doubted(end, words):
    with pytest.warns(UserWarning, match=f"from 0 to .*{words}"):
        tables(lambda layer, x: end(400 * layer(x)))


@pytest.mark.filterwarnings("error")
def test_sound_outputs_are_not_doubted():
    plain = tables(lambda layer, x: layer(x))
    np.testing.assert_array_equal(tables(lambda layer, x: torch.sigmoid(400 * layer(x)), threshold=0.5), plain)
    np.testing.assert_array_equal(tables(lambda layer, x: (layer(x) > 0).float()), plain)


@pytest.mark.parametrize("init", [None, torch.randn])
@pytest.mark.parametrize(
    "run",
    [
        lambda layer, x: layer(x),
        lambda layer, x: layer(x).softmax(-1),
        lambda layer, x: layer(x).transpose(0, -1),  # classes first
        lambda layer, x: layer.weight @ x + layer.bias,  # only a row
        lambda layer, x: layer(x.view(1, 3)) if x.ndim == 2 else None,  # only a batch of one
    ],
)
def test_two_logits_give_the_winning_class_however_rows_are_taken(run, init):
    expected = tables(lambda layer, x: layer(x).argmax(1) - 0.5, 2, init=init)
    np.testing.assert_array_equal(tables(run, 2, init=init), expected)


@pytest.mark.parametrize("init", [None, torch.randn])
def test_a_batch_that_mixes_its_rows_is_noticed(init):
    expected = tables(lambda layer, x: layer((x + 1) / (x + 1).norm(dim=1, keepdim=True)), init=init)
    with pytest.warns(QbetWarning, match="one row at a time"):
        found = tables(lambda layer, x: layer((x + 1) / (x + 1).norm()), init=init)
    np.testing.assert_array_equal(found, expected)


def test_indexed_features_give_the_right_values_and_gradients():
    module = Around(lambda layer, x: layer(torch.stack([x[0], x[1] * x[2], x[2]], -1)), 2)
    x, batching = torch.randn(3, 3, requires_grad=True), Batching("It")  # A square batch gives the right shape.
    expected = torch.stack([module(row) for row in x])
    with pytest.warns(QbetWarning, match="one row at a time"):
        found = batching(module, x)
    torch.testing.assert_close(found, expected)
    sources = [x, *module.parameters()]
    torch.testing.assert_close(torch.autograd.grad(found.sum(), sources), torch.autograd.grad(expected.sum(), sources))
    torch.testing.assert_close(batching(module, x[:1]), expected[:1])


def test_equal_outputs_settle_nothing():
    module, batching = Around(lambda layer, x: layer(x / x.norm())), Batching("It")
    batching(module, torch.ones(1, 3))
    with pytest.warns(QbetWarning, match="one row at a time"):
        batching(module, torch.randn(4, 3))


@pytest.mark.filterwarnings("error")
def test_the_check_leaves_a_training_module_as_one_call_would():
    def after(call):
        torch.manual_seed(0)
        module = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Dropout(), nn.Dropout().eval())
        out = call(module, torch.randn(6, 3))
        return out, module.state_dict(), [layer.training for layer in module], torch.get_rng_state()

    torch.testing.assert_close(after(Batching("It")), after(lambda module, x: module(x)))


@pytest.mark.parametrize("init", [None, torch.randn])
def test_shots_repeat_when_the_factory_makes_the_device(init):
    with warnings.catch_warnings():
        warnings.simplefilter("error", QbetWarning)  # Their noise is not taken for a fault of batching.
        first, second = (screen(measured, 2, 6, init=init).tables for _ in range(2))
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    ("make", "options", "words"),
    [
        (lambda: nn.Linear(4, 1), {}, r"all 8 inputs as one batch of shape \(8, 3\) .* one row at a time"),
        (lambda: nn.Linear(3, 3), {}, r"one logit, or two, .* \(8, 3\)"),
        (lambda: nn.GRU(3, 1), {}, "gave tuple"),
        ("a model", {}, "must be a function"),
        (lambda: nn.Linear(3, 1), {"threshold": "half"}, "threshold='half'"),
        (lambda: nn.Linear(3, 1), {"input_values": 1}, "input_values=1"),
    ],
)
def test_faults_are_named(make, options, words):
    with pytest.raises(QbetError, match=words):
        screen(make, 3, 4, **options)


@pytest.mark.parametrize("init", [nn.init.xavier_uniform_, np.random.rand, "normal", print, {"weight": 1, "bias": 0}])
def test_a_wrong_init_is_told_what_init_takes(init):
    with pytest.raises(QbetError, match=r"init= takes a function of a shape .* torch\.randn"):
        screen(lambda: nn.Linear(3, 1), 3, 4, init=init)


@pytest.mark.parametrize("init", [None, torch.randn, "wrong"])
def test_the_callers_gpu_generators_are_left_as_they_were(monkeypatch, init):
    states, seeds = {0: "first", 1: "second"}, []

    def seed_all(seed):
        seeds.append(seed)
        states.update(dict.fromkeys(states, seed))

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "manual_seed_all", seed_all)
    monkeypatch.setattr(torch.cuda, "get_rng_state", states.get)
    monkeypatch.setattr(torch.cuda, "set_rng_state", lambda state, device: states.update({device: state}))
    with suppress(QbetError):
        screen(lambda: nn.Linear(3, 1), 3, 4, init=init)
    assert seeds
    assert states == {0: "first", 1: "second"}


def test_lz_complexity_takes_text_in_any_container():
    rows = [[0, 0, 1, 0, 1, 1], [1, 0, 1, 0, 1, 0]]
    texts = ["001011\r\n", " 101010"]
    for bits in (texts, tuple(texts), np.array(texts), np.array(texts, object), np.array(texts, bytes)):
        assert lz_complexity(bits).tolist() == lz_complexity(rows).tolist()
    assert lz_complexity(texts[0]) == lz_complexity(list("001011")) == lz_complexity(rows[0])


@pytest.mark.parametrize(
    ("bits", "words"),
    [(["011", "01"], "equal length"), ([[1, 1], [0]], "equal length"), ("01\n10", r"has '\\n'"), (None, "a row")],
)
def test_lz_complexity_names_what_is_wrong(bits, words):
    with pytest.raises(QbetError, match=words):
        lz_complexity(bits)
