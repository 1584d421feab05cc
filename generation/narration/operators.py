"""Crossover and mutation of permutations. Segments run from `start` up to, not including, `end`.

Chance comes in as an argument, so plain and compiled code breed the very same children.
"""

from generation.narration.arrays import Floats, Genes
from generation.narration.nsga import copy_into

#: Uniform numbers that a pair of children takes: tournaments, crossover, and two mutations.
DRAWS = 4 + 3 + 2 * 4


def breed(
    parents: Genes,
    children: Genes,
    draws: Floats,
    crossover: float,
    mutation: float,
    clones: Genes,
    spare: Genes,
) -> int:
    """Breed two children for each row of `draws`, from `parents` in order of merit.

    New children fill `children` from the top, and their number is returned. One that neither
    operator touched needs no evaluation: only its parent is noted, in `clones`.
    """
    size, length = parents.shape
    born = cloned = 0
    for pair in range(len(draws)):
        luck = draws[pair]
        mother, father = int(min(luck[0], luck[1]) * size), int(min(luck[2], luck[3]) * size)
        start, end = _segment(_towards_an_end(luck[5]), luck[6], length)
        for twin in range(2):
            mother, father = father, mother
            base, donor, child = parents[mother], parents[father], children[born]
            mutates = luck[7 + 4 * twin] < mutation
            if luck[4] < crossover / 3:
                partially_mapped(base, donor, start, end, child, spare)
            elif luck[4] < crossover * 2 / 3:
                order_crossover(base, donor, start, end, child, spare)
            elif luck[4] < crossover:
                cycle_crossover(base, donor, child, spare)
            elif mutates:
                copy_into(child, base)
            else:
                clones[cloned] = mother
                cloned += 1
                continue
            if mutates:
                _mutate(child, luck[7 + 4 * twin :], mutation)
            born += 1
    return born


def _segment(first: float, second: float, length: int) -> tuple[int, int]:
    return int(min(first, second) * length), int(max(first, second) * length) + 1


def _towards_an_end(luck: float) -> float:
    """Put three cuts in four at an end of the genome.

    A child then keeps one parent's whole opening or ending. Two inner cuts shift the genes
    around them, and with that every later participant's slot.
    """
    return min(max(4 * luck - 1.5, 0.0), 1 - 1e-9)


def _mutate(genome: Genes, luck: Floats, rate: float) -> None:
    length = len(genome)
    start, end = _segment(luck[1], luck[2], length)
    if luck[0] < rate / 4:
        invert(genome, start, end)
    elif luck[0] < rate / 2:
        exchange(genome, start, end - 1)
    else:
        if luck[0] < rate * 3 / 4:  # Insertion is the displacement of a single gene.
            start = int(luck[1] * length)
            end = start + 1
        displace(genome, start, end, int(luck[3] * (length - (end - start) + 1)))


def partially_mapped(
    base: Genes, donor: Genes, start: int, end: int, child: Genes, places: Genes
) -> None:
    """PMX (Goldberg and Lingle, 1985): swap the base's genes until the donor's segment is there."""
    copy_into(child, base)
    _locate(base, places)
    for place in range(start, end):
        incoming, outgoing = donor[place], child[place]
        vacated = places[incoming]
        child[vacated] = outgoing
        child[place] = incoming
        places[outgoing] = vacated


def order_crossover(
    base: Genes, donor: Genes, start: int, end: int, child: Genes, spare: Genes
) -> None:
    """OX (Davis, 1985): keep the base's segment, and fill from the left in the donor's order.

    The variant that fills from the segment's end suits a tour. It would rotate a story.
    """
    length = len(base)
    kept, rest = spare[:length], spare[length:]
    for place in range(length):
        kept[base[place]] = start <= place < end
    count = 0
    for gene in donor:
        rest[count] = gene
        count += int(kept[gene] == 0)
    copy_into(child, rest[:start])
    copy_into(child[start:], base[start:end])
    copy_into(child[end:], rest[start:count])


def cycle_crossover(base: Genes, donor: Genes, child: Genes, spare: Genes) -> None:
    """CX (Oliver, Smith and Holland, 1987), with the parents taking the cycles in turn."""
    places, filled = spare[: len(base)], spare[len(base) :]
    _locate(base, places)
    copy_into(child, base)
    for place in range(len(base)):
        filled[place] = base[place] == donor[place]
    donors_turn = False
    for first in range(len(base)):
        if not filled[first]:
            place = first
            while not filled[place]:
                filled[place] = True
                child[place] = donor[place] if donors_turn else base[place]
                place = int(places[donor[place]])
            donors_turn = not donors_turn


def invert(genome: Genes, start: int, end: int) -> None:
    for offset in range((end - start) // 2):
        exchange(genome, start + offset, end - 1 - offset)


def exchange(genome: Genes, first: int, second: int) -> None:
    genome[first], genome[second] = genome[second], genome[first]


def displace(genome: Genes, start: int, end: int, target: int) -> None:
    """Move the segment so that it starts at `target`: a rotation, made of three inversions."""
    if target < start:
        left, middle, right = target, start, end
    else:
        left, middle, right = start, end, target + end - start
    invert(genome, left, middle)
    invert(genome, middle, right)
    invert(genome, left, right)


def _locate(genome: Genes, places: Genes) -> None:
    for place in range(len(genome)):
        places[genome[place]] = place
