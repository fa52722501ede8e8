"""The probe: the model's own trunk, without mask or dropout, from every bit string to one logit."""

import torch
from torch import Tensor, nn

from qbet_cli.config.specs import Probe
from qbet_cli.kernels.tiles import Tokens, fold, unfold
from qbet_cli.models import ops
from qbet_cli.models.layers import Embedding, Linear
from qbet_cli.models.probes import bit_strings
from qbet_cli.models.transformer.settings import Transformer
from qbet_cli.models.transformer.trunk import Trunk
from qbet_cli.models.transformer.view import ALL
from qbet_cli.quantum.backends.base import Runner

_ROWS_READ: dict[str | None, slice] = {"class": slice(0, 1), "last": slice(-1, None)}


class TransformerProbe(nn.Module):
    bits: Tensor
    alphabet: Tensor

    def __init__(self, model: Transformer, probe: Probe, runner: Runner) -> None:
        super().__init__()
        self.readout, self.single = probe.readout, probe.input == "single"
        length = 1 if self.single else probe.n_bits
        self.tokens = length + 1 if model.has_class_token else length
        looked_up = model.looks_up_tokens and not self.single
        # What the embedding is given for a 0 and for a 1.
        alphabet = torch.eye(2) if looked_up else torch.tensor(probe.values)[:, None]
        self.register_buffer("alphabet", alphabet, persistent=False)
        self.register_buffer("bits", bit_strings(probe.n_bits), persistent=False)
        self.embed = Embedding(2, model.width) if looked_up else Linear(probe.n_bits // length, model.width)
        self.trunk = Trunk(model, runner, length)
        self.head = Linear(model.width * (self.tokens if probe.readout == "flatten" else 1), 1)

    def forward(self, shortcuts: bool = True) -> Tensor:
        """Logits, (members, 2^n)."""
        lanes, rows = self.trunk.lanes(len(self.bits)), _ROWS_READ.get(self.readout, ALL)
        if not shortcuts:
            x = self.trunk(self._placed(self.bits, lanes))[..., rows, :]
        elif self.single or not self.trunk.runner.exact:  # With shots, equal tokens give unequal outputs.
            x = self.trunk(self._placed(self.bits, lanes), rows=rows)
        else:
            x = self.trunk(self._distinct_tokens(lanes), rows=rows, choices=self._choices(lanes))
        x = ops.mean_of_rows(x) if self.readout == "mean" else x.flatten(-2)[..., None, :]
        return unfold(self.head(x), len(self.bits))[:, :, 0, 0]

    def _placed(self, bits: Tensor, lanes: int) -> Tokens:
        inputs = self.alphabet[bits].reshape(1, len(bits), self.trunk.length, -1)
        for_all_members = fold(inputs, lanes).expand(self.trunk.members, -1, -1, -1, -1)
        return self.trunk.place(self.embed(for_all_members))

    def _distinct_tokens(self, lanes: int) -> Tokens:
        """Each position holds one of two tokens. Here they are samples 2t and 2t + 1, of one token each."""
        zeros_and_ones = unfold(self._placed(self.bits[[0, -1]], 1), 2)
        return fold(zeros_and_ones.transpose(1, 2).flatten(1, 2)[:, :, None], lanes)

    def _choices(self, lanes: int) -> Tokens:
        """Each string's bits, with a 0 in front for a class token."""
        bits = nn.functional.pad(self.bits, (self.tokens - self.trunk.length, 0))
        return fold(bits[None, :, :, None].to(self.alphabet), lanes)
