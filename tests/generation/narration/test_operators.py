import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from generation.narration import operators
from generation.narration.compiled import COMPILED


def genes(text):
    return np.array([int(digit) - 1 for digit in text], dtype=np.uint16)


def cross(operator, base, donor, *cuts):
    child = np.zeros_like(base)
    operator(base, donor, *cuts, child, np.zeros(2 * len(base) + 1, dtype=np.uint16))
    return child.tolist()


@pytest.mark.parametrize(
    ("operator", "donor", "cuts", "expected"),
    [
        (operators.partially_mapped, "452187693", (3, 7), "423187659"),
        (operators.order_crossover, "574913628", (2, 6), "793456128"),
        (operators.cycle_crossover, "937826514", (), "137426589"),
    ],
)
def test_crossovers_give_the_textbook_children(operator, donor, cuts, expected):
    assert cross(operator, genes("123456789"), genes(donor), *cuts) == genes(expected).tolist()


@pytest.mark.parametrize(
    ("operator", "places", "expected"),
    [
        (operators.invert, (2, 6), "126543789"),
        (operators.exchange, (2, 6), "127456389"),
        (operators.displace, (5, 6, 1), "162345789"),
        (operators.displace, (1, 4, 5), "156782349"),
    ],
)
def test_mutations(operator, places, expected):
    genome = genes("123456789")
    operator(genome, *places)
    assert genome.tolist() == genes(expected).tolist()


@given(st.data(), st.integers(1, 12))
def test_each_operator_returns_a_permutation(data, length):
    base, donor = (np.array(data.draw(st.permutations(range(length))), np.uint16) for _ in "ab")
    start = data.draw(st.integers(0, length - 1))
    end = data.draw(st.integers(start + 1, length))
    children = [
        cross(operators.partially_mapped, base, donor, start, end),
        cross(operators.order_crossover, base, donor, start, end),
        cross(operators.cycle_crossover, base, donor),
        *(base.copy() for _ in range(3)),
    ]
    operators.invert(children[3], start, end)
    operators.exchange(children[4], start, end - 1)
    operators.displace(children[5], start, end, data.draw(st.integers(0, length - end + start)))

    assert [sorted(child) for child in children] == [list(range(length))] * 6


def test_breeding_applies_the_rates_independently():
    rng = np.random.default_rng(0)
    parents = rng.permuted(np.tile(np.arange(30, dtype=np.uint16), (50, 1)), axis=1)
    children, clones = np.zeros((20_000, 30), np.uint16), np.zeros(20_000, np.uint16)
    draws = rng.random((10_000, operators.DRAWS))

    born = COMPILED.breed(parents, children, draws, 0.8, 0.2, clones, np.zeros(61, np.uint16))

    assert born / 20_000 == pytest.approx(1 - 0.2 * 0.8, abs=0.01)
    assert (np.sort(children[:born]) == np.arange(30)).all()
    # The better of two uniform picks lies a third of the way down, on average.
    assert clones[: 20_000 - born].mean() == pytest.approx(50 / 3 - 0.5, abs=0.7)
