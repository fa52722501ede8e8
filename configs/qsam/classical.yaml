# Three linear maps without bias.
name: classical
scores: dot
