"""Writes ./wine.csv: scikit-learn's bundled wine set (UCI), with its classes by name."""

from sklearn.datasets import load_wine

wine = load_wine(as_frame=True)
wine.data.assign(cultivar=wine.target_names[wine.target]).to_csv("wine.csv", index=False)
