"""The probe: the model's own blocks, without mask or dropout, from every bit string to one logit."""

import torch
from torch import Tensor, nn

from qbet_cli.config.specs import TRANSFORMERS, Model, Probe
from qbet_cli.kernels.tiles import Tokens, fold, unfold
from qbet_cli.models import ops
from qbet_cli.models.layers import Embedding, Linear
from qbet_cli.models.transformer import ALL, Block, Trunk
from qbet_cli.models.xor import classifier_for
from qbet_cli.quantum.backends.base import Runner


def bit_strings(n_bits: int) -> Tensor:
    """All 2^n strings in ascending order, first bit most significant."""
    return torch.arange(2**n_bits)[:, None] >> torch.arange(n_bits - 1, -1, -1) & 1


class TransformerProbe(nn.Module):
    bits: Tensor
    alphabet: Tensor

    def __init__(self, spec: Model, probe: Probe, runner: Runner) -> None:
        super().__init__()
        assert spec.width
        self.readout, self.single = probe.readout, probe.input == "single"
        length = 1 if self.single else probe.n_bits
        self.tokens = length + (spec.architecture == "encoder")
        looked_up = spec.architecture == "decoder" and not self.single
        self.register_buffer("bits", bit_strings(probe.n_bits))
        # What the embedding is given for a 0 and for a 1.
        self.register_buffer("alphabet", torch.eye(2) if looked_up else torch.tensor(probe.values)[:, None])
        self.embed = Embedding(2, spec.width) if looked_up else Linear(probe.n_bits // length, spec.width)
        self.trunk = Trunk(spec, runner, length)
        self.head = Linear(spec.width * (self.tokens if probe.readout == "flatten" else 1), 1)

    def _placed(self, bits: Tensor, lanes: int) -> Tokens:
        inputs = self.alphabet[bits].reshape(1, len(bits), 1 if self.single else bits.shape[1], -1)
        return self.trunk.place(self.embed(fold(inputs, lanes).expand(len(self.head.weight), -1, -1, -1, -1)))

    def forward(self) -> Tensor:
        """Logits, (members, 2^n)."""
        lanes = ops.lanes_for(self.alphabet, self.trunk.runner)
        rows = {"class": slice(0, 1), "last": slice(-1, None)}.get(self.readout or "", ALL)
        if self.single or not self.trunk.runner.exact:
            x = self.trunk(self._placed(self.bits, lanes), rows)
        else:
            # Each position holds one of two tokens, so the first block projects only those.
            pairs = unfold(self._placed(self.bits[[0, -1]], 1), 2)
            table = fold(pairs.transpose(1, 2).flatten(1, 2)[:, :, None], lanes)
            bits = nn.functional.pad(self.bits, (self.tokens - self.bits.shape[1], 0)).to(table.dtype)
            bits = fold(bits[None, :, :, None], lanes)[0, :, :, 0]
            block = self.trunk.blocks[0]
            assert isinstance(block, Block)
            x, *projected = (ops.choose(each, bits) for each in (table, *block.attention.project(table, table)))
            x = self.trunk(x, rows, projected=projected)
        x = x.mean(2, keepdim=True) if self.readout == "mean" else x.flatten(2, 3)[:, :, None]
        return unfold(self.head(x), len(self.bits))[:, :, 0, 0]


class ClassifierProbe(nn.Module):
    points: Tensor

    def __init__(self, spec: Model, probe: Probe, runner: Runner) -> None:
        super().__init__()
        self.register_buffer("points", torch.tensor(probe.values)[bit_strings(2)])
        self.classifier = classifier_for(spec, runner)

    def forward(self) -> Tensor:
        return self.classifier(self.points.expand(len(next(self.parameters())), -1, -1))


def probe_for(spec: Model, probe: Probe, runner: Runner) -> nn.Module:
    return (TransformerProbe if spec.architecture in TRANSFORMERS else ClassifierProbe)(spec, probe, runner)
