"""Each kernel in float32 against its plain PyTorch form in float64."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from qbet_cli.models import ops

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


@given(sizes, sizes, sizes, seeds)
def test_linear(tokens, inputs, outputs, seed):
    agree(ops.linear, [(2, 4, tokens, inputs, 16), (2, outputs, inputs), (2, outputs)], seed)


@given(sizes, sizes, sizes, seeds)
def test_feed_forward(tokens, width, wide, seed):
    agree(
        ops.feed_forward, [(2, 2, tokens, width, 16), (2, wide, width), (2, wide), (2, width, wide), (2, width)], seed
    )


@given(sizes, st.integers(3, 21), seeds)
def test_add_norm(tokens, width, seed):
    agree(ops.add_norm, [(2, 2, tokens, width, 16)] * 2 + [(2, width)] * 2, seed)


@given(sizes, sizes, sizes, st.sampled_from(["dot", "gaussian"]), st.none() | st.integers(0, 5), seeds)
def test_attend(queries, keys, measured, scores, first, seed):
    shapes = [(2, 2, queries, measured, 16), (2, 2, keys, measured, 16), (2, 2, keys, 7, 16)]
    agree(lambda q, k, v: ops.attend(q, k, v, scores, first), shapes, seed)


def test_gelu_far_out_and_nan():
    x = torch.linspace(-30, 30, 1600).view(1, 100, 1, 1, 16).clone()
    x[0, 0, 0, 0, 0] = torch.nan
    one, zero = torch.ones(1, 1, 1), torch.zeros(1, 1)
    found = ops.feed_forward(x, one, zero, one, zero)
    torch.testing.assert_close(found, torch.nn.functional.gelu(x), atol=1e-5, rtol=0, equal_nan=True)


@pytest.mark.parametrize("tokens", [3, 11])
def test_choose(tokens):
    torch.manual_seed(0)
    table, bits = torch.randn(2, -(-tokens // 8), 1, 5, 16), torch.randint(2, (3, tokens, 16)).float()
    assert torch.equal(ops.choose(table, bits), ops.choose(table.double(), bits).float())


def test_patches():
    torch.manual_seed(0)
    images, flipped = torch.randint(256, (2, 32, 300), dtype=torch.uint8), torch.rand(2, 32) < 0.5
    places = torch.stack([torch.randperm(300) for _ in range(2)]).view(2, 4, 75)
    assert torch.equal(ops.patches(images, places, flipped, 16), ops.patches(images.float(), places, flipped, 16))
