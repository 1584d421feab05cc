from generation.stories.authors import Gene
from generation.stories.evolution import evolve

GENES = {"x": Gene(0.0, 0, 10), "k": Gene(1, 1, 9, whole=True)}


def test_the_front_spans_the_trade_off_and_sheds_what_helps_neither():
    tried = []

    def fitness(genome):
        tried.append(genome)
        cost = abs(genome["k"] - 7)
        return [-((genome["x"] - 4) ** 2) - cost, -((genome["x"] - 6) ** 2) - cost]

    front = evolve(GENES, fitness, population=12, generations=15, seed=0)

    xs = [each.genome["x"] for each in front]
    assert len(tried) == 12 * 16
    assert tried[0] == {"x": 0, "k": 1}
    assert {each.genome["k"] for each in front} == {7}
    assert 3.7 < min(xs) < 4.3
    assert 5.7 < max(xs) < 6.3
    assert front == evolve(GENES, fitness, population=12, generations=15, seed=0)
