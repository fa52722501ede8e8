# The first `width` Pauli strings that each use one letter.
name: paulis
