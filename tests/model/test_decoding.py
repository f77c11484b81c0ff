from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from wetread.model.writing.decoding import END, FULL_STOP, decode


def scripted(tokens):
    def step(_, state):
        chances = np.full((len(state[0]), 9), -9.0, np.float32)
        chances[np.arange(len(chances)), np.take([*tokens, END], state[0], mode="clip")] = 0
        return chances, [state[0] + 1]

    return step


def test_a_repeated_sentence_is_left_out():
    script = [3, 4, FULL_STOP, 3, 4, FULL_STOP, 5, FULL_STOP]
    assert decode(scripted(script), [np.zeros(1, int)], beam=1, longest=20) == ((3, 4), (5,))


def test_a_sentence_that_is_cut_off_is_left_out():
    assert decode(scripted([3, FULL_STOP, 4, 5, 6]), [np.zeros(1, int)], beam=1, longest=4) == ((3,),)


@given(st.integers(0, 10**6))
def test_a_wide_beam_finds_what_trying_every_text_finds(seed):
    words = [2, 3, 4]
    table = np.log(np.random.default_rng(seed).dirichlet(np.ones(3), 5**3)).astype(np.float32)

    def step(tokens, state):
        history = state[0] * 5 + tokens
        chances = np.full((len(tokens), 5), -99, np.float32)
        if history.max() < 25:
            chances[:, words] = table[history]
        else:
            chances[:, END] = 0
        return chances, [history]

    def score(text):
        return sum(table[int("0" + "".join(map(str, text[:place])), 5), word - 2] for place, word in enumerate(text))

    assert decode(step, [np.zeros(1, int)], beam=27, longest=4) == (max(product(words, repeat=3), key=score),)
