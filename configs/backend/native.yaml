# The product's own simulator.
name: native
