"""What the present code gives for a stored screening's first trials."""

import numpy as np
import torch

from qbet_cli.config.identity import Screening
from qbet_cli.config.specs import Backend
from qbet_cli.models import format_1
from qbet_cli.screening.trials import Prober
from qbet_cli.store.trials import Trials

_WITNESSED, _KEPT = 3, 96  # trials; logits
_COMPARED, _COMPARED_IF_OWN = 256, 64  # trials
_NEAR_ZERO = 1e-4  # Other hardware may round a logit this small to the other side of zero.


def witness(spec: Screening) -> dict[str, list[float]]:
    """By exact simulation on the CPU, whatever its backend."""
    logits = Prober(spec.but(backend=Backend()), torch.device("cpu")).logits(range(_WITNESSED)).flatten()
    return {"logits": logits[:: max(1, len(logits) // _KEPT)].tolist()}


def tables_agree(spec: Screening, folder: Trials) -> bool | None:
    """For a screening without a witness. None where that cannot be told: with shots, or with no trials."""
    wanted = _COMPARED_IF_OWN if spec.model.has_own_code else _COMPARED
    gaps = folder.missing(wanted)
    count = gaps[0].start if gaps else wanted
    if spec.backend.shots or not count:
        return None
    prober = Prober(spec.but(backend=Backend()), torch.device("cpu"))
    if spec.model != spec.model.without_digests() and format_1.lacked_draws(prober.probe):
        return False
    chunks = [range(start, min(start + prober.chunk, count)) for start in range(0, count, prober.chunk)]
    logits = np.concatenate([prober.logits(chunk).numpy() for chunk in chunks])
    stored = np.unpackbits(folder.tables(count), axis=1, count=logits.shape[1], bitorder="little")
    return bool(((stored == (logits > 0)) | (abs(logits) < _NEAR_ZERO)).all())
