"""Hydra configuration: the defaults, and the choices of study, data set, matchers and executor."""
