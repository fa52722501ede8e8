"""The gain, and norm=pre."""

import numpy as np
import torch
from helpers import drawn, point, table
from studies import (
    BRIEF,
    TINY,
)
from torch import nn

from qbet_cli.kernels.tiles import fold, unfold
from qbet_cli.models.transformer.trunk import Trunk
from qbet_cli.models.transformer.view import View
from qbet_cli.quantum.backends.native import Native

TOKENS = torch.randn(1, 20, 5, 8, generator=torch.Generator().manual_seed(0))


def block_of(line):
    return drawn(Trunk(point(f"width=8 depth=1 {line}").model, Native(), 5)).blocks[0]


def applied(block):
    return unfold(block(fold(TOKENS, 16), View()), 20)[0]


def test_the_gain_is_in_a_runs_id_alone_and_is_learned(qbet):
    qbet(f"screen {TINY} trials=4 gain=false")
    assert "1 stored, 0 new" in qbet(f"screen {TINY} trials=4")
    (config,) = table("screen").config
    assert "gain" not in table("screen")
    qbet(f"train top_k=1 {BRIEF} warmup=0")
    assert "0 stored, 0 to resume, 2 new" in qbet(f"train top_k=1 {BRIEF} warmup=0 gain=false")
    rows = table("train").set_index(["qsam", "gain"])
    assert (rows.config["v1"] == config).all()
    for qsam in ("v1", "classical"):
        learned, fixed = rows.loc[qsam, True], rows.loc[qsam, False]
        assert (learned.config, learned.parameters) == (fixed.config, fixed.parameters + 1)
        assert abs(np.load(f"outputs/digits/train/{learned.id}/weights.npz")["trunk.blocks.0.log_gain"]) > 1e-4


def test_the_gain_starts_at_one_and_scales_the_attention():
    with_gain, without = block_of("qsam=classical"), block_of("qsam=classical gain=false")
    assert torch.equal(applied(with_gain), applied(without))
    with_gain.log_gain.data += np.log(3) / 10
    without.attention.value.weight.data *= 3
    torch.testing.assert_close(applied(with_gain), applied(without))


def test_norm_pre_is_pytorchs_encoder_layer_with_norm_first():
    block = block_of("qsam=classical norm=pre")
    layer = nn.TransformerEncoderLayer(8, 1, 32, 0.0, "gelu", batch_first=True, norm_first=True)
    projections = (block.attention.query, block.attention.key, block.attention.value)
    weights = {"self_attn.in_proj_weight": torch.cat([each.weight[0] for each in projections])}
    weights |= {"self_attn.out_proj.weight": torch.eye(8)}
    for name, linear in (("linear1", block.up), ("linear2", block.down)):
        weights |= {f"{name}.weight": linear.weight[0], f"{name}.bias": linear.bias[0]}
    for name, norm, gain in (("norm1", block.norm1, 0.5), ("norm2", block.norm2, 2)):
        norm.gain.data *= gain
        weights[f"{name}.weight"] = norm.gain[0]
    layer.load_state_dict(weights, strict=False)
    torch.testing.assert_close(applied(block), layer(TOKENS[0]), atol=1e-5, rtol=0)


def test_norm_pre_is_screened_trained_and_labelled_with_its_baseline(qbet):
    design = "v1 probs r1 xavier"
    output = qbet(f"screen {TINY} qsam=v1 measurement=probs reps=1 init=xavier norm=post,pre trials=50 -m")
    assert f"{design} norm=pre" in output
    screened = table("screen").set_index("norm")
    assert screened.label.to_dict() == {"post": design, "pre": f"{design} norm=pre"}
    assert screened.auc["post"] != screened.auc["pre"]
    qbet(f"train top_k=1 norm=pre {BRIEF}")
    trained = table("train").set_index("label")
    assert trained.norm.to_dict() == {"classical norm=pre": "pre", f"{design} norm=pre": "pre"}
    assert trained.config[f"{design} norm=pre"] == screened.config["pre"]
