"""What a variational network is made of."""

from typing import Literal

from qbet_cli.config.specs import Count, Part, Reps, Spec

Front = Literal["fixed", "scaled", "dense", "pca"]
Measurement = Literal["z0", "z", "paulis", "probs"]


class Layout(Spec):
    front: Front
    encoding: Part
    reupload: bool  # encode the input again before each layer
    ansatz: Part
    qubits: Count
    reps: Reps
    measurement: Measurement
    init: Part

    @property
    def is_amplitude(self) -> bool:
        return self.encoding.function == "amplitude" and not self.encoding.is_own

    @property
    def adds_constant(self) -> bool:
        """Amplitudes cannot tell x from -x or from 2x, and features are centred. So a last input of 1 is added.

        A dense front needs none, as it has a bias.
        """
        return self.is_amplitude and self.front != "dense"

    def upload_width(self, features: int) -> int:
        """How many numbers the front gives for one upload. One that maps the features gives a round of the encoding."""
        if self.front in ("fixed", "scaled"):
            return features
        rounds = {"amplitude": 2**self.qubits - self.adds_constant, "feature_map": 2 * self.qubits}
        one_round = rounds.get(self.encoding.function, self.qubits)
        return min(one_round, features) if self.front == "pca" else one_round

    @property
    def own_uploads(self) -> int:
        """How many different sets of numbers the front gives: a learned one gives each upload its own."""
        return self.reps if self.reupload and self.front in ("scaled", "dense") else 1
