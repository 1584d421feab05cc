import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from generation.narration.compiled import COMPILED
from generation.narration.kernels import PLAIN
from generation.narration.space import Space
from tests.generation.narration import naive

seeds = st.integers(0, 2**32)


def check_against_the_rules(space, genome, kernels):
    layer_genes = range(space.chains, space.chains + space.layers)
    threshold = next(int(gene) for gene in genome if gene in layer_genes) - space.chains + 1
    wanted = [int(gene) for gene in genome if gene < space.chains]
    narration = space.decode(genome, kernels)

    assert narration.threshold == threshold
    assert naive.is_valid(space.network, narration.order, threshold)
    assert list(narration.order) == naive.repair(space.network, wanted, threshold)
    expected = naive.metrics(space.network, narration.order, threshold, narration.cast)
    assert narration.metrics == expected


@settings(max_examples=150)
@given(naive.stories(), seeds)
def test_any_permutation_repairs_to_a_valid_narration_with_the_naive_metrics(story, seed):
    space = Space(story)
    for genome in space.random_genomes(6, np.random.default_rng(seed)):
        check_against_the_rules(space, genome, PLAIN)
        check_against_the_rules(space, genome, COMPILED)


def test_so_does_one_of_more_chains_than_a_word_has_bits():
    rng = np.random.default_rng(0)
    parents = [rng.integers(max(n - 9, 0), n, size=2).tolist() if n else [] for n in range(150)]
    space = Space(naive.make_story(parents, "aabbc"))
    for genome in space.random_genomes(5, rng):
        check_against_the_rules(space, genome, COMPILED)


@given(naive.stories(), seeds)
def test_repair_is_idempotent_and_moves_only_chain_genes(story, seed):
    space = Space(story)
    drawn = space.random_genomes(20, np.random.default_rng(seed))
    once = drawn.copy()
    first = space.evaluate(once, COMPILED)
    twice = once.copy()

    assert (space.evaluate(twice, COMPILED) == first).all()
    assert (twice == once).all()
    assert (once == drawn)[drawn >= space.chains].all()
    assert (np.sort(once) == np.arange(space.length)).all()


@given(naive.stories(), seeds)
def test_the_cast_follows_the_genes_within_what_the_story_allows(story, seed):
    space = Space(story)
    (genome,) = space.random_genomes(1, np.random.default_rng(seed))
    offset = space.chains + space.layers
    genes = [int(gene) - offset for gene in genome if gene >= offset]
    cast, people = list(space.decode(genome).cast), story.participants

    if story.recast == "kind":
        for kind in ("character", "object"):
            in_slots = [actor for slot, actor in enumerate(cast) if people[slot].kind == kind]
            assert in_slots == [actor for actor in genes if people[actor].kind == kind]
    else:
        assert cast == (genes if story.recast == "any" else sorted(genes))


def test_an_original_that_ends_on_a_side_branch_is_reachable():
    space = Space(naive.make_story([[], [0], [1], [0]], "ab"))
    assert space.decode(space.encode(range(4), space.layers, range(2))) == space.original()


def test_the_lowest_threshold_tells_a_line_backwards():
    space = Space(naive.make_story([[], [0], [1], [2]]))
    narration = space.decode(space.encode(range(4), 1, []))
    assert (narration.order, narration.metrics) == ((3, 2, 1, 0), (0.75, 0, 1, 1))
