import math

import numpy as np
import pytest
import torch
from helpers import ENCODER_VARIANTS, GAN_VARIANTS, drawn, point
from torch import nn

from qbet_cli.complexity.scores import score
from qbet_cli.config.specs import Backend
from qbet_cli.errors import QbetError
from qbet_cli.kernels.tiles import fold, unfold
from qbet_cli.models.building import attention_parameters, network_for, probe_for
from qbet_cli.models.problems import Graphs, Images, Sequences
from qbet_cli.models.transformer.block import Block
from qbet_cli.models.transformer.trunk import Trunk
from qbet_cli.quantum.backends import runner_for
from qbet_cli.quantum.backends.native import Native
from qbet_cli.screening.trials import Prober
from qbet_cli.tasks.graphs.critic import Critic

CPU = torch.device("cpu")
EVERY = [f"qsam={name} width=8" for name in ENCODER_VARIANTS] + [f"qsam={name} width=4" for name in GAN_VARIANTS]


def probe(overrides, runner=None, members=2):
    found = point(overrides)
    return drawn(probe_for(found.model, found.probe, runner or Native()), members)


def test_the_classical_block_is_pytorchs_encoder_layer():
    trunk = drawn(Trunk(point("qsam=classical width=12 depth=1").model, Native(), 5))
    block, layer = trunk.blocks[0], nn.TransformerEncoderLayer(12, 1, 48, 0.0, "gelu", batch_first=True)
    attention = block.attention
    weights = {
        "self_attn.in_proj_weight": torch.cat(
            [each.weight[0] for each in (attention.query, attention.key, attention.value)]
        )
    }
    weights |= {"self_attn.out_proj.weight": torch.eye(12)}
    for theirs, ours in (("linear1", block.up), ("linear2", block.down)):
        weights |= {f"{theirs}.weight": ours.weight[0], f"{theirs}.bias": ours.bias[0]}
    layer.load_state_dict(weights, strict=False)
    x = torch.randn(1, 20, 5, 12, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(unfold(trunk(fold(x, 16)), 20)[0], layer(x[0]), atol=1e-5, rtol=0)


@pytest.mark.parametrize("overrides", [*EVERY, "task=qm9_smiles width=8 n_bits=3", "task=qm9_graph", "task=xor"])
def test_the_fast_probe_matches_the_pennylane_one(overrides):
    slow = runner_for(Backend(name="pennylane"))
    slow.exact = False  # which also turns off the sharing of distinct tokens
    with torch.no_grad():
        torch.testing.assert_close(probe(overrides, members=1)(), probe(overrides, slow, 1)(), atol=2e-5, rtol=0)


@pytest.mark.parametrize("readout", ["class", "last", "mean", "flatten"])
@pytest.mark.parametrize("given", ["tokens", "single"])
def test_other_probes_match_their_plain_form(readout, given):
    found = probe(f"width=8 n_bits=8 probe.readout={readout} probe.input={given} probe.values=[-1,1]")
    with torch.no_grad():
        torch.testing.assert_close(found().double(), found.double()(), atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("overrides", "auc", "exp"),
    [
        ("qsam=classical", 46.22, None),
        ("qsam=v1", 46.98, None),
        ("qsam=v1 measurement=paulis", 42.87, None),
        ("qsam=canonical", 38.07, None),
        ("task=qm9_smiles qsam=classical", 41.95, None),
        ("task=qm9_graph qsam=classical", 41.90, 0.185),
    ],
)
def test_scores_agree_with_an_independent_implementation(overrides, auc, exp):
    prober, trials = Prober(point(overrides).screening(), CPU), 100_000 if exp else 4000
    found = score(np.concatenate([prober.tables(range(i, i + 200)) for i in range(0, trials, 200)]), 5)
    assert abs(found.auc - auc) < 4 * found.auc_se
    assert exp is None or found.exp == pytest.approx(exp, abs=0.005)


@pytest.mark.parametrize(("task", "fewer"), [("width=32", [3012, 2982, 2952]), ("task=qm9_graph", [36, 0, -36])])
def test_parameter_counts_differ_as_in_the_papers_tables(task, fewer):
    classical = attention_parameters(probe(f"{task} depth=1 qsam=classical"))
    assert [classical - attention_parameters(probe(f"{task} depth=1 reps={reps}")) for reps in (1, 2, 3)] == fewer


def test_inits_and_shared_classical_weights():
    bounds = {"xavier": [6 / 15] * 3, "xavier_fan": [6 / 19, 6 / 19, 6 / 15]}
    for init, expected in bounds.items():
        attention = probe(f"qsam=v4 init={init}", members=200).trunk.blocks[0].attention
        assert [each.abs().max().item() for each in attention.parameters()] == pytest.approx(
            list(map(math.sqrt, expected)), rel=0.01
        )
    hybrid, classical = probe("init=normal", members=200), probe("qsam=classical", members=200)
    assert hybrid.trunk.blocks[0].attention.key.std().item() == pytest.approx(1, abs=0.03)
    assert torch.equal(hybrid.trunk.blocks[1].up.weight, classical.trunk.blocks[1].up.weight)


@pytest.mark.parametrize("overrides", EVERY)
def test_the_decoder_is_causal_and_its_cache_changes_nothing(overrides):
    decoder = drawn(network_for(point(f"task=qm9_smiles {overrides}").model, Sequences(9, 7), Native()), 2)
    tokens = torch.randint(9, (2, 5, 7), generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        whole = decoder(tokens)
        for place in range(1, 7):
            changed = tokens.clone()
            changed[..., place] = (changed[..., place] + 1) % 9
            assert torch.equal(decoder(changed)[:, :, :place], whole[:, :, :place])
            assert not torch.equal(decoder(changed)[:, :, -1], whole[:, :, -1])
        logits_after = decoder.token_by_token()
        steps = [logits_after(tokens[..., i : i + 1]) for i in range(7)]
    torch.testing.assert_close(torch.cat(steps, 2), whole, atol=1e-6, rtol=0)


def encoder(overrides="width=8"):
    return drawn(network_for(point(overrides).model, Images((3, 4, 4), 5, (9.0,) * 3, (60.0,) * 3, 4), Native()), 2)


@pytest.mark.parametrize("overrides", [*EVERY, "width=8 depth=1", "task=qm9_smiles width=8", "task=qm9_graph"])
def test_distinct_tokens_and_the_row_that_is_read_give_what_the_whole_block_gives(overrides):
    with torch.no_grad():
        torch.testing.assert_close(probe(overrides)(), probe(overrides)(shortcuts=False), atol=1e-6, rtol=0)


def test_a_layer_may_use_any_pytorch_on_tokens_and_width(monkeypatch):
    def feed_forward(self, h):
        return self.down(self.up(h).softmax(-1).cumsum(-1)) - h.mean(-1, keepdim=True)

    monkeypatch.setattr(Block, "feed_forward", feed_forward)
    with torch.no_grad():
        torch.testing.assert_close(probe("width=8")().double(), probe("width=8").double()(), atol=1e-5, rtol=0)


def test_a_parameter_that_would_never_be_redrawn_is_an_error():
    network = encoder()
    network.trunk.blocks[0].extra = nn.Linear(8, 8)
    with pytest.raises(QbetError, match=r"trunk.blocks.0.extra.weight is an ordinary nn.Parameter"):
        drawn(network)


@pytest.mark.parametrize("overrides", EVERY)
def test_no_tensor_is_left_on_the_cpu(overrides):
    """The meta device stands in for a GPU: mixing it with the CPU is an error."""
    network = encoder(overrides).to("meta")
    network(torch.empty(2, 40, 3, 4, 4, dtype=torch.uint8, device="meta")).sum().backward()
    assert all(weight.grad.is_meta for weight in network.parameters())
    assert probe(overrides).to("meta")().shape == (2, 32)


def test_bonds_are_symmetric_and_the_critic_ignores_node_order():
    found = point("task=qm9_graph")
    generator, critic = (
        drawn(network_for(found.model, Graphs(9, 6, 5, 5, (16,)), Native())),
        drawn(Critic(found.options, 6, 5)),
    )
    atoms, bonds = generator(torch.linspace(-1, 1, 90).view(1, 3, 5, 6))
    assert torch.equal(bonds, bonds.transpose(2, 3))
    order = [3, 1, 4, 0, 5, 8, 2, 6, 7]
    torch.testing.assert_close(critic(atoms[:, :, order], bonds[:, :, order][:, :, :, order]), critic(atoms, bonds))
