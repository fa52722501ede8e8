# Always the commonest class.
name: majority
