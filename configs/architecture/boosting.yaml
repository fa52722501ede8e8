# scikit-learn's histogram gradient boosting, with its trees' size tuned on validation.
name: boosting
