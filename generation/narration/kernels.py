"""The three inner loops of evolution, as they are written or compiled. Both give one result."""

from collections.abc import Callable
from dataclasses import dataclass

from generation.narration import decoding, nsga, operators
from generation.narration.arrays import Floats, Genes

#: Below this many genes to evaluate, plain Python is done before compiled code has loaded.
WORTH_COMPILING = 150_000


@dataclass(frozen=True)
class Kernels:
    breed: Callable[[Genes, Genes, Floats, float, float, Genes, Genes], int]
    evaluate: Callable[[Genes, Genes, Genes, Genes, Genes, Genes, Floats], None]
    rank: nsga.Ranker


PLAIN = Kernels(operators.breed, decoding.evaluate, nsga.rank)


def kernels_for(genes: int) -> Kernels:
    if genes < WORTH_COMPILING:
        return PLAIN
    from generation.narration.compiled import COMPILED

    return COMPILED
