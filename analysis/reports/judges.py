"""The part of a report on model judges. Every title and column says that a model gave it."""

from collections.abc import Iterator, Sequence

from analysis.planning.judges import AVERAGE, Corrected, JudgeResult
from analysis.reports.tables import Cell, Column, Style, Table
from analysis.reports.wording import joined

_LEAD = (
    "These ratings are by language models. They count in nothing else in this report. Each "
    "combined estimate is of what people would say: prediction-powered inference corrects the "
    "model by people's ratings, which must be of a random sample of the prompts."
)


def judge_blocks(results: Sequence[JudgeResult]) -> dict[str, Table | str]:
    blocks: dict[str, Table | str] = {"lead": _LEAD, "agreement": _agreement(results)}
    blocks |= {f"warning-{k}": warning for k, warning in enumerate(_warnings(results))}
    # The last is shown: the only judge, or the average of several. Picking the best would flatter.
    shown = {result.criterion: result for result in results}
    for k, result in enumerate(shown.values(), 1):
        if any(each.prompts > each.human_prompts for each in result.estimates):
            blocks[f"combined-{k}"] = _combined(result)
    return blocks


def _agreement(results: Sequence[JudgeResult]) -> Table:
    columns = [
        Column("Criterion"),
        Column("Model"),
        Column("Model ratings", "count"),
        Column("Outside the scale", "count"),
        Column("Correlation with people", "number"),
        Column("Same as a person", "percent"),
        Column("Two people the same", "percent"),
        Column("Same in both orders", "percent"),
        Column("Judgments saved", "percent"),
    ]
    rows: list[list[Cell]] = [
        [
            *(each.criterion, each.model, each.ratings, each.outside_scale, each.correlation),
            *(each.same_answer, each.same_answer_people, each.order_consistency, each.saving),
        ]
        for each in results
    ]
    note = (
        "Where no scale was declared, it is the range of people's scores. The correlation is "
        "Spearman's, with people's mean. The saving is the share of human judgments that the "
        "model stands in for, at the same width of interval."
    )
    return Table("Model judges: agreement with people", columns, rows, note).without_empty_columns()


def _warnings(results: Sequence[JudgeResult]) -> Iterator[str]:
    models: dict[str, list[str]] = {}
    for result in results:
        for warning in result.warnings:
            models.setdefault(warning, []).append(result.model)
    for warning, names in models.items():
        yield f"{joined(list(dict.fromkeys(names)))}: {warning}"


def _combined(result: JudgeResult) -> Table:
    style: Style = "number" if result.kind == "likert" else "percent"

    def shown(value: float | None) -> float | None:
        return value if value is None or result.kind == "likert" else (1 + value) / 2

    def row(each: Corrected) -> list[Cell]:
        joint = " less " if result.kind == "likert" else " against "
        return [
            joint.join(filter(None, (each.a, each.b))),
            *(each.human_prompts, each.prompts),
            *(shown(each.human), (shown(each.human_low), shown(each.human_high))),
            *(shown(each.model), shown(each.value), (shown(each.low), shown(each.high))),
        ]

    columns = [
        Column("Mean score" if result.kind == "likert" else "Win rate"),
        Column("Prompts, people", "count"),
        Column("Prompts, all", "count"),
        Column("People alone", style),
        Column("95% interval, people", style, span=True),
        Column("Model alone", style),
        Column("Combined", style),
        Column("95% interval, combined", style, span=True),
    ]
    judge = "the models' average" if result.model == AVERAGE else f"the model {result.model}"
    return Table(
        f"{result.criterion}: people combined with {judge}",
        columns,
        [row(each) for each in result.estimates],
        "Each interval holds by itself: they are not corrected for their number.",
    )
