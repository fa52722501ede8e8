# An RBF support vector machine, with C and gamma tuned on validation.
name: svm
