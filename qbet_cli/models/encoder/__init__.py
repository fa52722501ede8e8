"""A vision transformer: patches in, and class logits from a class token."""

from qbet_cli.models.problems import Images
from qbet_cli.models.transformer.settings import Transformer


class EncoderModel(Transformer):
    solves = (Images,)
    has_class_token = True
    readout = "class"


MODEL = EncoderModel
