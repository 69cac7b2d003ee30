"""The quick draws of random baselines equal the plain ones."""

import random

from hypothesis import given
from hypothesis import strategies as st

from roomread.tasks.random_baselines import draw_other


@given(st.sets(st.integers(0, 19), max_size=19), st.integers())
def test_a_draw_among_the_others_is_that_of_random_choice(excluded, seed):
    others = [position for position in range(20) if position not in excluded]
    assert draw_other(random.Random(seed), 20, sorted(excluded)) == random.Random(seed).choice(others)
