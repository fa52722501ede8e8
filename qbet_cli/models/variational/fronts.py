"""Fronts: from a sample's features (members, batch, features) to the numbers that a circuit encodes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from qbet_cli.kernels.stream import Stream
from qbet_cli.models.layers import Linear
from qbet_cli.models.variational.settings import Layout
from qbet_cli.models.weights import Constant, Drawn, SharedDraws


class Scaled(Drawn):
    """w_ki x_i for upload k and feature i.

    Every weight is 1 / uploads at first, so that all uploads together turn as far as one. With weights of 1,
    a deep circuit oscillates so fast in x that it learns its training rows by heart, and nothing else.
    """

    def __init__(self, features: int, uploads: int) -> None:
        super().__init__()
        self.weight = self.declare("weight", Constant(1 / uploads), uploads, features)

    def forward(self, x: Tensor) -> Tensor:
        return (x[:, :, None] * self.weight[:, None]).flatten(2)


class Principal(Drawn):
    """(x - mean) Vᵀ / σ_1: the training inputs' first principal components, the first with variance 1.

    It is fitted, and not trained. Until then it passes on the first features.
    """

    components: Tensor
    offset: Tensor

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.register_buffer("components", torch.empty(0, width, features))
        self.register_buffer("offset", torch.empty(0, 1, width))

    def draw(self, stream: Stream, path: str, shared: SharedDraws) -> None:
        self.members, (width, features) = len(stream), self.components.shape[1:]
        self.components.data = torch.eye(width, features).repeat(self.members, 1, 1).to(self.components)
        self.offset.data = self.offset.new_zeros(self.members, 1, width)

    def fit(self, inputs: Sequence[Tensor]) -> None:
        """To each member's training inputs."""
        from sklearn.decomposition import PCA

        fitted: dict[int, PCA] = {}
        for member, x in enumerate(inputs):
            if id(x) not in fitted:
                fitted[id(x)] = PCA(min(self.components.shape[1], len(x)), random_state=0).fit(x.cpu().double().numpy())
            pca = fitted[id(x)]
            components = pca.components_ / (np.sqrt(pca.explained_variance_[0]) or 1)
            self.components[member] = 0
            self.components[member, : len(components)] = torch.from_numpy(components)
            self.offset[member, 0, : len(components)] = torch.from_numpy(-components @ pca.mean_)

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.offset, x, self.components.mT)


def front_for(layout: Layout, features: int) -> nn.Module:
    if layout.front == "scaled":
        return Scaled(features, layout.own_uploads)
    if layout.front == "dense":
        return Linear(features, layout.own_uploads * layout.upload_width(features))
    return Principal(features, layout.upload_width(features)) if layout.front == "pca" else nn.Identity()
