"""The command line, configuration, planning and execution. Only this package imports Hydra or Ray."""
