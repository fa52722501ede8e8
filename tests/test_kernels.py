"""Each kernel in float32 against its plain PyTorch form in float64."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import ROOT
from hypothesis import given
from hypothesis import strategies as st

from qbet_cli.errors import QbetError
from qbet_cli.kernels.tiles import fold, lanes_last
from qbet_cli.models import ops
from qbet_cli.quantum import angle, ry
from qbet_cli.quantum.backends.native import Native
from qbet_cli.quantum.circuit import Circuit

sizes, seeds = st.integers(1, 21), st.integers(0, 1000)


def agree(operation, shapes, seed, scale=1.0):
    random = torch.Generator().manual_seed(seed)
    inputs = [torch.randn(shape, generator=random) * scale for shape in shapes]
    found = []
    for dtype in (torch.float32, torch.float64):
        own = [each.to(dtype).requires_grad_() for each in inputs]
        out = operation(*own)
        found.append([out, *torch.autograd.grad(out, own, torch.arange(out.numel()).cos().view(out.shape).to(dtype))])
    assert type(found[0][0].grad_fn) is not type(found[1][0].grad_fn)
    for fast, plain in zip(*found, strict=True):
        torch.testing.assert_close(fast.double(), plain, rtol=0, atol=3e-5 * (1 + plain.abs().max().item()))


@given(st.integers(8, 21), st.integers(3, 21), seeds)
def test_average_pool(height, width, seed):
    agree(lambda x: ops.average_pool(x, (8, 3)), [(2, 3, height, width)], seed)


@given(sizes, sizes, sizes, seeds)
def test_linear(tokens, inputs, outputs, seed):
    agree(ops.linear, [(2, 4, 16, tokens, inputs), (2, outputs, inputs), (2, outputs)], seed)


@given(sizes, sizes, sizes, seeds)
def test_feed_forward(tokens, width, wide, seed):
    agree(
        ops.feed_forward, [(2, 2, 16, tokens, width), (2, wide, width), (2, wide), (2, width, wide), (2, width)], seed
    )


@given(sizes, st.integers(3, 21), seeds)
def test_add_norm(tokens, width, seed):
    agree(ops.add_norm, [(2, 2, 16, tokens, width)] * 2 + [(2, width)] * 2, seed)


@given(sizes, sizes, sizes, st.sampled_from(["dot", "gaussian"]), st.none() | st.integers(0, 5), seeds)
def test_attend(queries, keys, measured, scores, first, seed):
    shapes = [(2, 2, 16, queries, measured), (2, 2, 16, keys, measured), (2, 2, 16, keys, 7)]
    agree(lambda q, k, v: ops.attend(q, k, v, scores, first), shapes, seed)


def test_gelu_far_out_and_nan():
    x = torch.linspace(-30, 30, 1600).view(1, 100, 16, 1, 1).clone()
    x[0, 0, 0, 0, 0] = torch.nan
    one, zero = torch.ones(1, 1, 1), torch.zeros(1, 1)
    found = ops.feed_forward(x, one, zero, one, zero)
    torch.testing.assert_close(found, torch.nn.functional.gelu(x), atol=1e-5, rtol=0, equal_nan=True)


@pytest.mark.parametrize("tokens", [3, 11])
def test_choose(tokens):
    torch.manual_seed(0)
    table, bits = torch.randn(2, -(-tokens // 8), 16, 1, 5), torch.randint(2, (1, 3, 16, tokens, 1)).float()
    assert torch.equal(ops.choose(table, bits), ops.choose(table.double(), bits).float())


def test_patches():
    torch.manual_seed(0)
    images, places = torch.randint(256, (2, 32, 300), dtype=torch.uint8), torch.randperm(300).view(4, 75)
    assert torch.equal(ops.patches(images, places, 16), ops.patches(images.float(), places, 16))


def test_flipping_is_a_mirror_image():
    torch.manual_seed(0)
    images, rows = torch.randint(256, (9, 3, 4, 5), dtype=torch.uint8), torch.randint(9, (2, 6))
    flipped = torch.rand(2, 6) < 0.5
    found = ops.take_images(images, rows, flipped)
    assert torch.equal(found, ops.take_images(images.float(), rows, flipped).byte())
    assert torch.equal(found[flipped], images[rows[flipped]].flip(-1))


def test_the_ops_that_keep_strides_are_plain_pytorch():
    x = fold(torch.randn(2, 20, 5, 3, generator=torch.Generator().manual_seed(0)), 16)
    numbers = x[..., :1].abs().long()
    for found, expected in [
        (ops.take_rows(x, slice(1, 3)), x[..., 1:3, :]),
        (ops.join_rows(x, 2 * x), torch.cat([x, 2 * x], -2)),
        (ops.mean_of_rows(x), x.mean(-2, keepdim=True)),
        (ops.one_hot(numbers, 5), torch.nn.functional.one_hot(numbers[..., 0], 5).bool()),
    ]:
        torch.testing.assert_close(found, expected)
        assert lanes_last(found).is_contiguous()


X, WEIGHT, VECTOR = torch.ones(2, 1, 16, 3, 4), torch.ones(2, 4, 4), torch.ones(2, 4)
CIRCUIT = Circuit(2, 4, True, (), (ry(0, angle(3)),), ("ZI",))


@pytest.mark.parametrize(
    "call",
    [
        lambda: ops.linear(X, torch.ones(2, 4, 5), None),
        lambda: ops.linear(X, WEIGHT[:1], None),
        lambda: ops.linear(X, WEIGHT.double(), None),
        lambda: ops.feed_forward(X, WEIGHT, VECTOR, WEIGHT, VECTOR[:, :3]),
        lambda: ops.add_norm(X, X[..., :1, :], VECTOR, VECTOR),
        lambda: ops.attend(X, X[..., :2], X, "dot", None),
        lambda: Native().run((CIRCUIT,), X, [VECTOR[:, :2]]),
        lambda: Native().run((CIRCUIT,), X[..., :3], [VECTOR]),
    ],
)
def test_kernels_check_their_shapes(call):
    with pytest.raises(QbetError, match="should be float32 on the CPU with shape"):
        call()


@pytest.mark.parametrize(
    "operation",
    [
        lambda x: ops.linear(x, WEIGHT, None),
        lambda x: ops.feed_forward(x, WEIGHT, VECTOR, WEIGHT, VECTOR),
        lambda x: ops.add_norm(x, x, VECTOR, VECTOR),
        lambda x: ops.attend(x, x, x, "dot", None),
        lambda x: Native().run((CIRCUIT,), x, [VECTOR])[0],
    ],
)
def test_kernels_refuse_a_second_derivative(operation):
    x = X.clone().requires_grad_()
    with pytest.raises(QbetError, match="no second derivative"):
        torch.autograd.grad(operation(x).sum(), x, create_graph=True)


def test_an_edit_to_an_inlined_function_reaches_a_cached_kernel():
    shutil.copytree(ROOT / "qbet_cli", "qbet_cli", ignore=shutil.ignore_patterns("__pycache__"))
    Path("qbet_cli/kernels/mine.py").write_text(
        "from qbet_cli.kernels.jit import routine\nfrom qbet_cli.kernels.theirs import value\n"
        "@routine\ndef kernel():\n    return value()\n"
    )
    for value in ("1", "22"):
        source = f"from qbet_cli.kernels.jit import inlined\n@inlined\ndef value():\n    return {value}\n"
        Path("qbet_cli/kernels/theirs.py").write_text(source)
        code = "from qbet_cli.kernels.mine import kernel; print(kernel())"
        assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == value
    assert list(Path("qbet_cli/kernels/__pycache__").glob("mine.kernel*.nbi"))
