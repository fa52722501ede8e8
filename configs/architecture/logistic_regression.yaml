# scikit-learn's logistic regression, with its penalty tuned on validation.
name: logistic_regression
