"""The command line: arguments and Hydra in, typed settings out, tables on the terminal."""
