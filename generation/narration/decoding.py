"""Repair genomes into valid narrations, and measure them.

A genome is a permutation of M chains, N layers and P participants, numbered in that order. Its
first layer gene is the threshold T. A chain may be told once its parents are told, if it can lie
before T, or once its kids are told, if it can lie after T. A chain fixed at T waits for both,
and the last such chain in the genome ends the story, unless T is the last layer.
"""

from generation.narration.arrays import Floats, Genes

#: Rows of the table of chains.
LOW, HIGH, PARENTS, KIDS = range(4)
#: Rows of the table of participants. Slots are filled group by group, each in order.
ROLE, GROUP, FIRST_SLOT, NEXT_SLOT = range(4)
#: Rows of scratch space. After a genome is evaluated, `TOLD` and `CAST` hold its narration.
TOLD, CAST, WANTED, SLOTS, OTHERS, WAITING, PASSED, WOKEN = range(8)
SCRATCH_ROWS = 8
#: A wait that no number of told neighbours can end.
NEVER = 30_000
WORD_BITS = 62


def evaluate(
    genomes: Genes,
    chains: Genes,
    starts: Genes,
    links: Genes,
    people: Genes,
    scratch: Genes,
    metrics: Floats,
) -> None:
    """Repair each genome in place, and write its DOF, CC, CP and CPR to a column of `metrics`.

    Chain c has two sides, 2c forward and 2c + 1 backward. Telling it from a side shortens the
    waits of the sides in `links[starts[side] : starts[side + 1]]`.
    """
    count, actors = chains.shape[1], people.shape[1]
    layers = genomes.shape[1] - count - actors
    wanted, told = scratch[WANTED, :count], scratch[TOLD, :count]
    slots, cast = scratch[SLOTS], scratch[CAST, :actors]
    for row in range(len(genomes)):
        genome = genomes[row]
        threshold = _split(genome, count, layers, scratch)
        ending = _set_waits(wanted, chains, threshold, layers, scratch[WAITING])
        _tell(wanted, starts, links, scratch)
        if ending >= 0:
            told[count - 1] = ending
        for place in range(count):
            genome[slots[place]] = told[place]
        moved, recast = _fill_cast(scratch[OTHERS, :actors], count + layers, people, cast, slots)
        metrics[0, row] = (layers - threshold) / layers
        metrics[1, row] = 1 - _inversions(told) / max(count * (count - 1) // 2, 1)
        metrics[2, row] = 1 - moved / max(actors, 1)
        metrics[3, row] = 1 - recast / max(actors, 1)


def _split(genome: Genes, count: int, layers: int, scratch: Genes) -> int:
    """Note the chain genes with their slots, and the participant genes. Returns the threshold."""
    wanted, slots, others = scratch[WANTED], scratch[SLOTS], scratch[OTHERS]
    chains = actors = 0
    for place in range(len(genome)):
        # Always write, and advance only on a match: a branch here would be unpredictable.
        gene = genome[place]
        wanted[chains], slots[chains], others[actors] = gene, place, gene
        chains += int(gene < count)
        actors += int(gene >= count + layers)
    for gene in genome:
        if count <= gene < count + layers:
            return int(gene) - count + 1
    return layers


def _set_waits(wanted: Genes, chains: Genes, threshold: int, layers: int, waiting: Genes) -> int:
    """Count what each chain waits for, forward and backward. Returns the ending chain, or -1."""
    low, high, parents, kids = chains[LOW], chains[HIGH], chains[PARENTS], chains[KIDS]
    for chain in range(len(wanted)):
        waiting[2 * chain] = parents[chain] + NEVER * int(low[chain] >= threshold)
        waiting[2 * chain + 1] = kids[chain] + NEVER * int(high[chain] <= threshold)
    if threshold < layers:
        for place in range(len(wanted) - 1, -1, -1):
            last = wanted[place]
            if low[last] == threshold and high[last] == threshold:
                waiting[2 * last] += 1
                return int(last)
    return -1


def _is_ready(waiting: Genes, side: int) -> bool:
    """Whether that side has nothing to wait for, or neither side of a chain fixed at T has."""
    own, opposite = waiting[side], waiting[side ^ 1]
    return bool((own == 0) | ((own == NEVER) & (opposite == NEVER)))


def _tell(wanted: Genes, starts: Genes, links: Genes, scratch: Genes) -> None:
    """Again and again, tell the ready chain that comes first in the genome.

    One pass is enough: a chain that is not ready is passed over, and woken when it is.
    """
    told, waiting, passed, woken = scratch[TOLD], scratch[WAITING], scratch[PASSED], scratch[WOKEN]
    for chain in range(len(wanted)):
        passed[chain] = 0
    step = 0
    for place in range(len(wanted)):
        chain = int(wanted[place])
        if not (_is_ready(waiting, 2 * chain) | (waiting[2 * chain + 1] == 0)):
            passed[chain] = place + 1
            continue
        awake = 0
        while True:
            told[step] = chain
            step += 1
            side = 2 * chain + int(waiting[2 * chain + 1] == 0)
            for index in range(starts[side], starts[side + 1]):
                link = int(links[index])
                waiting[link] -= 1
                if (passed[link >> 1] > 0) & _is_ready(waiting, link):
                    _insert_descending(woken, awake, passed[link >> 1] - 1)
                    passed[link >> 1] = 0
                    awake += 1
            if awake == 0:
                break
            awake -= 1
            chain = int(wanted[woken[awake]])


def _insert_descending(stack: Genes, size: int, value: int) -> None:
    while size > 0 and stack[size - 1] < value:
        stack[size] = stack[size - 1]
        size -= 1
    stack[size] = value


def _inversions(order: Genes) -> int:
    """The swaps that a bubble sort would make, counted for a word's worth of chains at a time."""
    total = 0
    for base in range(0, len(order), WORD_BITS):
        seen = higher = 0
        for chain in order:
            bit = int(chain) - base
            inside = int((bit >= 0) & (bit < WORD_BITS))
            total += inside * (higher + count_bits(seen >> (bit & 63)))
            seen |= inside << (bit & 63)
            higher += int(bit >= WORD_BITS)
    return total


def _fill_cast(
    genes: Genes, offset: int, people: Genes, cast: Genes, free: Genes
) -> tuple[int, int]:
    """Give each participant its group's next slot. Counts new occupants, and those of new roles."""
    roles, groups = people[ROLE], people[GROUP]
    for group in range(len(genes)):
        free[group] = people[FIRST_SLOT, group]
    moved = recast = 0
    for gene in genes:
        actor = int(gene) - offset
        slot = free[groups[actor]]
        free[groups[actor]] = people[NEXT_SLOT, slot]
        cast[slot] = actor
        moved += int(slot != actor)
        recast += int(roles[slot] != roles[actor])
    return moved, recast


def count_bits(word: int) -> int:
    return word.bit_count()
