"""What the name of a folder, a file or an array says of its contents: a split, or masks."""

import re

from qbet_cli.tasks.images.files import File

_SPLITS = {
    "train": "train|training",
    "val": "val|valid|validation|validate|validating|dev",
    "test": "test|testing|tests|eval|evaluation|holdout",
}
_FILLER = "set|sets|data|dataset|split|dir|folder|image|images|img|imgs"
_IMAGES = {"image", "images", "img", "imgs"}
_MASKS = {"mask", "masks", "segmentation", "segmentations", "annotation", "annotations", "gt", "groundtruth"}
_OF_A_CLASS = {"no", "non", "with", "without"}  # with_mask and no_mask are photographs of faces


def words(name: str) -> list[str]:
    """`segTrain_2` gives seg, train and 2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"\d+|[^\W\d_]+", spaced.lower())


def split_of(name: str) -> str | None:
    """`train`, `val` or `test`, if the name mentions exactly one of them."""
    parts = [name.lower(), *words(name)]
    found = [
        split
        for split, spellings in _SPLITS.items()
        if any(re.fullmatch(f"({spellings})({_FILLER})?", part) for part in parts)
    ]
    return found[0] if len(found) == 1 else None


def qualifier(name: str) -> list[str]:
    """What a split's name says besides the split: `seg` for seg_train, and nothing for train_set."""
    if name.isalpha() and split_of(name.lower()):
        return []
    return [word for word in words(name) if not split_of(word) and not re.fullmatch(_FILLER, word)]


def names_images(folder: str) -> bool:
    return folder.lower() in _IMAGES


def names_masks(folder: str) -> bool:
    parts = set(words(folder))
    whole = "".join(words(folder))
    return whole in ("groundtruth", "label", "labels", "seg") or bool(parts & _MASKS and not parts & _OF_A_CLASS)


def _subject(file: File) -> tuple[str, ...]:
    return tuple(word for word in words(file.path.stem) if word not in _IMAGES)


def _is_named_after(file: File, subjects: set[tuple[str, ...]]) -> bool:
    """As 7_mask, 7_mask_2 and mask_7 are after 7 or image_7."""
    subject = _subject(file)
    for place, word in enumerate(subject):
        if word in _MASKS or word == "seg":
            before, after = subject[:place], subject[place + 1 :]
            return before + after in subjects or (bool(before) and before in subjects)
    return False


def masks_among(files: list[File], depth: int) -> set[str]:
    """The names of the masks in one class folder, whose own path has `depth` parts."""
    masks = {file.name for file in files if any(names_masks(part) for part in file.path.parts[depth:-1])}
    if len(masks) == len(files):
        return set()
    subjects = {_subject(file) for file in files}
    return masks | {file.name for file in files if _is_named_after(file, subjects)}
