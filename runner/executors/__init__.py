"""Executors. Each value of `executor=` is a module that defines one."""
