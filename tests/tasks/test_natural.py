import re

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from matesweep.tasks.natural import natural_rank


def in_order(names):
    return [names[place] for place in np.argsort(natural_rank(pa.chunked_array([names])))]


def test_numbers_compare_by_value():
    names = ["s1/0.pgm", "s1/2.pgm", "s1/010.pgm", "s1/11.pgm", "s2/1.pgm", "s10/1.pgm"]
    assert in_order(names[::-1]) == names


@given(st.lists(st.text("0019a/_é", max_size=8), min_size=1))
def test_it_is_the_order_of_padded_numbers(names):
    assert in_order(names) == sorted(
        names, key=lambda name: re.sub(r"\d+", lambda run: run[0].zfill(8), name)
    )
