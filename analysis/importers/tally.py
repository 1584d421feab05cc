"""The account that every run gives of what it read, used and left out."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import reduce
from pathlib import PurePath


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """Each file's name, with its folder's only where another file has that name too."""
    parts = {path: PurePath(path).parts for path in paths}
    uses = Counter(path[-1:] for path in parts.values())
    return {path: "/".join(own[-2 if uses[own[-1:]] > 1 else -1 :]) for path, own in parts.items()}


def without_folders(notes: Iterable[str], paths: Iterable[str]) -> tuple[str, ...]:
    """Notes go into reports that are shared, which should not show where the files were kept."""
    names = sorted(short_names(paths).items(), key=lambda pair: -len(pair[0]))
    return tuple(reduce(lambda text, pair: text.replace(*pair), names, note) for note in notes)


@dataclass
class Tally:
    rows_read: int = 0
    #: By reason. Rows that were dropped before their answers were read count no answers.
    rows_left_out: Counter[str] = field(default_factory=Counter)
    answers_left_out: Counter[str] = field(default_factory=Counter)
    #: Other sentences, each once, in order.
    remarks: dict[str, None] = field(default_factory=dict)

    def leave_out(self, reason: str, *, rows: int, answers: int = 0) -> None:
        self.rows_left_out[reason] += rows
        self.answers_left_out[reason] += answers

    def remark(self, *sentences: str) -> None:
        self.remarks |= dict.fromkeys(sentences)

    def reasons(self) -> list[str]:
        sentences = []
        for reason, rows in self.rows_left_out.items():
            answers = self.answers_left_out[reason]
            amount = counted(rows, "row")
            if answers not in (0, rows):
                amount = counted(answers, "answer") + (f", emptying {amount}" if rows else "")
            sentences.append(f"Left out {amount}: {reason}.")
        return sentences

    def notes(self, *, origin: str, answers_used: int) -> tuple[str, ...]:
        left_out = self.rows_left_out.total()
        return (
            f"Read {counted(self.rows_read, 'row')} from {origin}: used "
            f"{self.rows_read - left_out:,} ({counted(answers_used, 'answer')}), "
            f"left out {left_out:,}.",
            *self.reasons(),
            *self.remarks,
        )
