"""A classifier's metrics, for each member. All but the loss are in percent."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from qbet_cli.store.files import Arrays


def losses(logits: Tensor, labels: Tensor) -> Tensor:
    """Each example's cross-entropy, for logits (members, examples, classes) and labels (members, examples)."""
    return cross_entropy(logits.flatten(0, 1), labels.flatten(), reduction="none").view(labels.shape)


def balancing_weights(labels: Tensor, classes: int) -> Tensor:
    """A weight for each class, under which all that occur count alike, and the mean example has weight 1."""
    counts = torch.bincount(labels, minlength=classes)
    return len(labels) / (counts.count_nonzero() * counts.clamp_min(1))


def _accuracy(logits: np.ndarray, labels: np.ndarray) -> float:
    return float((logits.argmax(1) == labels).mean())


def _balanced_accuracy(logits: np.ndarray, labels: np.ndarray) -> float:
    """The mean recall of the classes that occur."""
    counts = np.bincount(labels)
    right = np.bincount(labels, weights=logits.argmax(1) == labels)
    return float((right[counts > 0] / counts[counts > 0]).mean())


def _roc_auc(logits: np.ndarray, labels: np.ndarray) -> float:
    """How often an example of a class gets more of its probability than one of another, averaged over the classes."""
    chances, areas = torch.from_numpy(logits).double().log_softmax(1).numpy(), []
    for label in np.unique(labels):
        own, others = chances[labels == label, label], np.sort(chances[labels != label, label])
        below = (np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")) / 2  # A tie is half.
        areas.append(below.mean() / len(others) if len(others) else 0.5)
    return float(np.mean(areas))


METRICS = {"accuracy": _accuracy, "balanced_accuracy": _balanced_accuracy, "roc_auc": _roc_auc}


def measured(split: str, logits: Tensor, labels: Tensor, names: Iterable[str] = ()) -> Arrays:
    """Accuracy, the loss and the other `names`, given logits (members, examples, classes) and labels (examples)."""
    found, plain = {}, labels.cpu().numpy()
    for name in dict.fromkeys(("accuracy", *names)):
        found[f"{split}_{name}"] = 100 * np.array([METRICS[name](own, plain) for own in logits.cpu().numpy()])
    return found | {f"{split}_loss": losses(logits, labels.expand(len(logits), -1)).cpu().numpy().mean(1)}
