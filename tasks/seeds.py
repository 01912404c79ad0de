"""All randomness comes from (seed, purpose, trial), so one draw never disturbs another."""

import zlib

import numpy as np


def generator(seed: int, purpose: str, trial: int = 0) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), trial])
