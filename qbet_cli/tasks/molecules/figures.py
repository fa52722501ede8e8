"""A drawn grid of generated molecules."""

from matplotlib.figure import Figure
from rdkit import Chem
from rdkit.Chem import Draw

from qbet_cli.tasks.exhibits import Exhibit, Stored


def draw(stored: Stored) -> list[Exhibit]:
    run = stored.best_run
    smiles = [each for each in stored.arrays(run)["molecules"].tolist() if each]
    if not smiles:
        return []
    legends = [each if len(each) <= 30 else f"{each[:27]}..." for each in smiles]
    image = Draw.MolsToGridImage([Chem.MolFromSmiles(each) for each in smiles], 6, (260, 200), legends)
    figure = Figure(figsize=(image.width / 140, image.height / 140))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.imshow(image, interpolation="none")
    axes.set_axis_off()
    label = stored.labels[run.spec.id]
    caption = f"The first distinct valid samples of {label}, seed {run.spec.seed}, the best run on validation."
    return [Exhibit("molecules", caption, figure)]
