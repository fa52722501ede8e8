"""The command line: arguments in, one call on `study`, and its result on the terminal."""
