# %% [markdown]
# # A study from Python
# Screen some designs on the digits, train the best, and use it. The sizes are tiny, so this takes seconds.
# `qbet` on the command line can go on from the same folder.

# %%
import torch
from sklearn.datasets import load_digits

from qbet_cli import Study

study = Study("outputs", task="digits", width=8, depth=1)

# %% Score each design at random initialisation. A list sweeps, as `-m` does.
screened = study.screen(qsam=["classical", "v1", "v2"], reps=1, init="xavier", trials=200, multirun=True)
print(screened[["label", "auc", "exp"]])

# %% Train the best design and its classical baseline.
runs = study.train(top_k=1, controls=0, epochs=3, lr=0.03, seeds=1)
print(runs[["label", "val_accuracy", "test_accuracy"]])

# %% Write the report. `study.figures()` gives its figures as Matplotlib's.
page = study.report()
print(page)

# %% The best model on validation is a plain PyTorch module.
model = study.load_model()
images = torch.tensor(load_digits().images[:10], dtype=torch.float32)
predictions = model(images[:, None]).argmax(1)
print(predictions)
