"""Which files of a folder belong to which split and class, from their paths alone."""

from dataclasses import dataclass, field
from pathlib import Path

from qbet_cli.errors import QbetError
from qbet_cli.tasks.images.files import File, is_zip
from qbet_cli.tasks.images.names import masks_among, names_images, names_masks, qualifier, split_of
from qbet_cli.tasks.images.records import noted, some
from qbet_cli.tasks.images.splits import TITLES, source_note

LAYOUT = "A folder or a zip needs a folder of images for each class, or train/ and test/ that each have them."


@dataclass(frozen=True)
class Folder:
    parts: tuple[str, ...]  # its path
    files: list[File]  # at any depth below it

    @property
    def name(self) -> str:
        return "/".join(self.parts) + "/"

    def loose(self) -> list[str]:
        return [file.name for file in self.files if len(file.path.parts) == len(self.parts) + 1]

    def inner(self) -> dict[str, Folder]:
        depth, found = len(self.parts), {}
        for file in self.files:
            if len(file.path.parts) > depth + 1:
                name = file.path.parts[depth]
                if name not in found:
                    found[name] = Folder((*self.parts, name), [])
                found[name].files.append(file)
        return found


@dataclass(frozen=True)
class Layout:
    splits: dict[str, dict[str, list[File]]] = field(default_factory=dict)  # by split, then by class
    notes: list[str] = field(default_factory=list)


def _plainest(source: Path, split: str, names: list[str]) -> str:
    """Of several folders for one split: train rather than train_set, and that rather than train_extra."""
    ranks = [(name.lower() != split, bool(qualifier(name))) for name in names]
    if ranks.count(min(ranks)) > 1:
        raise QbetError(f"{source} has several {TITLES[split]} folders: {some(names)}. Merge them, or keep one.")
    return names[ranks.index(min(ranks))]


def _are_splits(named: dict[str, str], inner: dict[str, Folder]) -> bool:
    """Whether the folders that are `named` for a split are splits. `train` beside `car` is a class."""
    plain = [name for name in named if not qualifier(name)]
    nested = [name for name in named if inner[name].inner()]
    if set(plain) & set(nested):  # train/cats/
        return True
    if len(set(named.values())) < 2:
        return False
    if len(nested) > 1:  # seg_train/cats/ and seg_test/cats/
        return True
    # Without class folders, only the names can tell.
    all_alike = len(named) == len(inner) and len({tuple(qualifier(name)) for name in named}) == 1
    return all_alike or (len(plain) > 1 and "train" in map(split_of, plain))


def _split_folders(source: Path, inner: dict[str, Folder]) -> dict[str, Folder]:
    """The folder of each split, or nothing if the folders are classes."""
    named = {name: split for name in inner if (split := split_of(name))}
    if not _are_splits(named, inner):
        return {}
    folders = {}
    for split in TITLES:
        names = [name for name in named if named[name] == split]
        if names:
            folders[split] = inner[_plainest(source, split, names)]
    if "train" not in folders:
        raise QbetError(f"{source} has {some(list(named))} but no train/. Name the training folder train/.")
    if len(folders) == 1:
        train = folders["train"].name
        raise QbetError(f"{source} has {train} but no test/. Pass its {train} folder, or name the held-out one test/.")
    return folders


def _check_classes(source: Path, folder: Folder, split: str) -> None:
    """Refuses a folder that does not hold class folders, and says what it holds."""
    inner, loose = folder.inner(), folder.loose()
    where = f"{folder.name} in {source}" if folder.parts else str(source)
    if not folder.files:
        raise QbetError(f"{source} is empty. {LAYOUT}")
    if not inner:
        fix = "Sort them into a folder for each class."
        if split == "test":
            fix = "Sort them into a folder for each class, or pass the training folder alone as data=."
        raise QbetError(f"{where} has no class folders, only files: {some(loose)}. {fix}")
    if any(map(names_images, inner)) and any(map(names_masks, inner)):
        raise QbetError(f"{where} holds {some(list(inner))}: images and their annotations, not classes. {LAYOUT}")
    name, only = next(iter(inner.items()))
    if len(inner) > 1 or not only.inner():
        return
    if not folder.parts:
        raise QbetError(f"{source} holds only the folder {name}/, which has folders of its own. Pass {source / name}.")
    if split_of(name):
        raise QbetError(f"{where} holds another {name}/. Move the class folders of {only.name} up one level.")
    if split == "train":
        raise QbetError(f"{where} holds only {name}/. If the folders in that are the classes, move them up one level.")


def _classes(folder: Folder, notes: list[str]) -> dict[str, list[File]]:
    classes, masks, merged = {}, set(), []
    for name, inner in folder.inner().items():
        own_masks = masks_among(inner.files, len(inner.parts))
        masks |= own_masks
        classes[name] = [file for file in inner.files if file.name not in own_masks]
        subfolders = Folder(inner.parts, classes[name]).inner()
        if len(subfolders) + bool(inner.loose()) > 1:
            merged += [each.name for each in subfolders.values()]
    notes += noted("Left out, masks", sorted(masks))
    notes += noted("Left out, in no class folder", folder.loose())
    notes += noted("Subfolders read as part of the class above them", merged)
    return classes


def _unwrapped(folder: Folder) -> Folder:
    """A zip often holds everything in one folder, which data= cannot point into."""
    inner = list(folder.inner().values())
    while len(inner) == 1 and inner[0].inner():
        folder = inner[0]
        inner = list(folder.inner().values())
    return folder


def layout_of(source: Path, files: list[File]) -> Layout:
    top = Folder((), files)
    if is_zip(source):
        top = _unwrapped(top)
    layout, inner = Layout(), top.inner()
    folders = _split_folders(source, inner)
    if "val" in folders and "test" in folders and not folders["val"].inner():
        layout.notes.append(f"  {folders.pop('val').name} has no class folders, so it cannot be the validation set.")
    if folders:
        layout.notes.append(source_note({split: folder.name for split, folder in folders.items()}))
        used = [folder.name for folder in folders.values()]
        layout.notes.extend(noted("Folders not used", [each.name for each in inner.values() if each.name not in used]))
    for split, folder in (folders or {"train": top}).items():
        _check_classes(source, folder, split)
        layout.splits[split] = _classes(folder, layout.notes)
    return layout
