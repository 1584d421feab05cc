"""The account that every run gives of what it read, used and left out."""

from collections import Counter
from dataclasses import dataclass, field


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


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
