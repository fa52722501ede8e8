# scikit-learn's perceptron of 64 units, with its penalty tuned on validation.
name: sklearn_mlp
