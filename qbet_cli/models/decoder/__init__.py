"""A causal transformer: tokens in, and logits of each next token out."""

from qbet_cli.models.problems import Sequences
from qbet_cli.models.transformer.settings import Transformer


class DecoderModel(Transformer):
    solves = (Sequences,)
    looks_up_tokens = True
    readout = "last"


MODEL = DecoderModel
