"""`evalsuite power`, `evalsuite looks` and `evalsuite judge ...`"""

from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from evalsuite.cli.console import (
    JsonFlag,
    StudyName,
    finish_job,
    note,
    open_home,
    print_json,
    progress_bar,
)
from evalsuite.cli.read_options import ReadOptions, with_read_options
from evalsuite.cli.surrogate import named_study

if TYPE_CHECKING:
    from analysis.ratings import Ratings
    from analysis.savings.priced_plan import StudyPlan
    from surveys.models import Study

app = typer.Typer()
judge_app = typer.Typer(no_args_is_help=True, help="Let a model rate beside people.")
app.add_typer(judge_app, name="judge")


def _assumed(text: str) -> typer.models.OptionInfo:
    return typer.models.OptionInfo(default=..., help=text, rich_help_panel="Assumptions")


def _designed(text: str) -> typer.models.OptionInfo:
    return typer.models.OptionInfo(default=..., help=text, rich_help_panel="Design and cost")


@app.command()
@with_read_options
def power(
    options: ReadOptions,
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="A study whose design to appraise.")
    ] = None,
    pilot: Annotated[
        list[str] | None,
        typer.Option(metavar="STUDY_OR_FILE", help="Learn the assumptions from these ratings."),
    ] = None,
    criterion: Annotated[
        str | None, typer.Option("--for", metavar="CRITERION", help="The pilot's criterion.")
    ] = None,
    pair: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="A B", help="The pilot's pair. Default: its two best systems."),
    ] = None,
    target: Annotated[float, typer.Option("--power", help="The power to reach.")] = 0.8,
    kind: Annotated[Literal["likert", "pairwise"] | None, _assumed("The kind of study.")] = None,
    win_rate: Annotated[float | None, _assumed("Pairwise: the win rate to find (0.6).")] = None,
    ties: Annotated[float | None, _assumed("Pairwise: the share of ties (0.23).")] = None,
    difference: Annotated[float | None, _assumed("Likert: the points to find (0.3).")] = None,
    sd: Annotated[float | None, _assumed("Likert: the SD of one judge's difference (1.4).")] = None,
    agreement: Annotated[float | None, _assumed("Two judges' correlation (0.25).")] = None,
    taste: Annotated[float | None, _assumed("One rater's, across prompts (0.03).")] = None,
    prompts: Annotated[int | None, _designed("Prompts (110).")] = None,
    judges: Annotated[int | None, _designed("Judges for each page (3).")] = None,
    pages_per_rater: Annotated[int | None, _designed("The most for one rater (10).")] = None,
    looks: Annotated[int | None, _designed("Planned looks; 1 never stops early (1).")] = None,
    systems: Annotated[int | None, _designed("Systems, all pairs compared (2).")] = None,
    alpha: Annotated[float | None, _designed("The level over all pairs (0.05).")] = None,
    max_prompts: Annotated[int | None, _designed("The most prompts that you can get.")] = None,
    page_seconds: Annotated[float | None, _designed("The time for one page (60).")] = None,
    hourly_rate: Annotated[str | None, _designed("Pay for an hour (12).")] = None,
    platform: Annotated[Literal["prolific", "mturk"] | None, _designed("Add its fees.")] = None,
    seed: Annotated[int, typer.Option(help="Seeds the simulation.")] = 0,
    as_json: JsonFlag = False,
) -> None:
    """The power, smallest detectable difference and cost of a design, and a cheaper one."""
    given = locals() | {"power": target}
    from analysis.planning.request import PlanRequest
    from evalsuite.core.documents import validate
    from evalsuite.home import set_up_django

    stated = {key: given[key] for key in PlanRequest.model_fields}
    request = validate(stated, PlanRequest, source="The options")
    ratings, study = _pilot(pilot, options) if pilot else None, None
    if name:
        open_home()
        from surveys.studies import find_study

        study = find_study(name)
    set_up_django()
    from analysis.savings.plans import plan_study

    with progress_bar("Simulating"):
        plan = plan_study(request, study=study, pilot=ratings)
    if as_json:
        print_json(plan.to_json())
    else:
        _print_plan(plan, study)


def _pilot(sources: list[str], options: ReadOptions) -> "Ratings":
    if study := named_study(sources, options):
        from analysis.savings.plans import pilot_ratings

        return pilot_ratings(study)
    from analysis.importers import read_ratings

    ratings = read_ratings(sources, options)
    note("\n".join(ratings.source.notes))
    return ratings


def _print_plan(plan: "StudyPlan", study: "Study | None") -> None:
    import yaml

    changes = plan.changes()
    print(plan.summary, end="\n\n")
    header = ("", "This design", *(["Recommended"] if changes else []))
    rows = [header, *plan.rows()]
    width = 3 + max(len(cell) for row in rows for cell in row[1:])
    for label, *cells in rows:
        print(f"{label:<26}" + "".join(cell.rjust(width) for cell in cells))
    print("", plan.assumed, *plan.notes, sep="\n")
    if changes:
        # A key that the study has, and the recommendation drops, is shown as null.
        said = {
            k: value for k, value in changes.items() if value or (study and getattr(study.spec, k))
        }
        print("\nFor the recommended design, study.yaml says:")
        print(indent(yaml.safe_dump(said, sort_keys=False), "  "), end="")


@app.command()
def looks(name: StudyName, as_json: JsonFlag = False) -> None:
    """Where a study's stopping rule stands, and the record of looks at its results."""
    open_home()
    from analysis.savings.looks import looks_of
    from surveys.studies import find_study, with_judgments

    record = looks_of(with_judgments(find_study(name)))
    if as_json:
        print_json(record)
        return
    rule = record["rule"]
    print(f"{record['study']}{' (simulated raters)' * record['simulated']}")
    print(*(rule["summary"] if rule else ["No stopping rule is in force."]), sep="\n")
    for pair in rule.get("pairs", []) if rule else []:
        print(
            f"  {pair['criterion']}, {pair['a']} against {pair['b']}: {pair['status']} after "
            f"{pair['looks_taken']} of {rule['looks']} looks"
        )
    for reason in record["exploratory"]:
        print(f"Exploratory: {reason}")
    for event in record["events"]:
        at = f"{event['at'][:16].replace('T', ' ')}  {event['judgments']:>7,} pages"
        print(f"{at}  {event['what']}  {event['detail']}".rstrip())


@judge_app.command()
def run(
    name: StudyName,
    model: Annotated[
        str, typer.Option(help="A Hugging Face name or folder, or MODEL@https://host/v1.")
    ],
    max_tokens: Annotated[
        int | None, typer.Option(min=1, max=32_768, help="For a reply. Reasoning needs many.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Have a model rate every page of a study, in both display orders."""
    open_home()
    from analysis.savings.model_judge import start_judging
    from surveys.studies import find_study

    job = start_judging(find_study(name), model=model, max_tokens=max_tokens, background=False)
    result = finish_job(job, "Rating").result
    if as_json:
        print_json(result)
        return
    print(
        f"{result['model']} gave {result['ratings']:,} model ratings, {result['outside_scale']:,} "
        f"of them outside the scale. {result['unreadable']:,} more could not be read."
    )
    note(f"Next: evalsuite report {name}")


@judge_app.command("import")
@with_read_options
def import_(
    name: StudyName,
    files: Annotated[list[Path], typer.Argument(help="Ratings in any layout that analyze reads.")],
    options: ReadOptions,
    model: Annotated[
        str | None, typer.Option(help="The model's name, if no column of raters gives it.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Store models' ratings with a study. They replace earlier ones by the same models."""
    from dataclasses import asdict

    open_home()
    from analysis.planning.model_ratings import read_model_ratings
    from analysis.savings.model_store import import_model_ratings
    from surveys.studies import find_study

    stored = import_model_ratings(find_study(name), read_model_ratings(files, options, name=model))
    note("\n".join(stored.notes))
    if as_json:
        print_json(asdict(stored))
    else:
        print(stored.summary)


@judge_app.command("list")
def list_(name: StudyName, as_json: JsonFlag = False) -> None:
    """A study's model judges."""
    open_home()
    from analysis.savings.model_store import list_judges
    from surveys.studies import find_study

    judges = list_judges(find_study(name))
    if as_json:
        print_json({"judges": judges})
        return
    for judge in judges:
        print(f"{judge['model']}: {judge['ratings']:,} ratings, {judge['unreadable']:,} unreadable")


@judge_app.command()
def remove(name: StudyName, model: Annotated[str, typer.Argument(help="As listed.")]) -> None:
    """Delete a model's ratings. People's are not touched."""
    open_home()
    from analysis.savings.model_store import remove_judge
    from surveys.studies import find_study

    remove_judge(find_study(name), model)
    note(f"Removed the ratings of {model}.")
