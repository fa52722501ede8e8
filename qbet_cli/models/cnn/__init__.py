"""A small convolutional network: the usual classical baseline for images."""

from qbet_cli.config.model import Model
from qbet_cli.config.specs import Width
from qbet_cli.models.problems import Images


class ConvolutionalModel(Model):
    width: Width  # channels of the first layer; the second has twice as many

    solves = (Images,)
    reads = ("width",)


MODEL = ConvolutionalModel
