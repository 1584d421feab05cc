"""`evalsuite study ...`"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from evalsuite.cli.console import JsonFlag, StudyName, note, open_home, print_json, progress_bar
from evalsuite.core.errors import InputError

if TYPE_CHECKING:
    from surveys.models import Study

app = typer.Typer()
study_app = typer.Typer(no_args_is_help=True, help="Create, run and export studies.")
app.add_typer(study_app, name="study")

OutputsFile = Annotated[Path, typer.Argument(help="A table with prompt, system and text.")]
Reason = Annotated[str, typer.Option(help="Why. It goes into the audit trail.")]


class Kind(StrEnum):
    LIKERT = "likert"
    PAIRWISE = "pairwise"


class Decision(StrEnum):
    CORRECT = "correct"
    RETIRE = "retire"
    CONFIRM = "confirm"


def _study(name: str) -> "Study":
    open_home()
    from surveys.studies import find_study

    return find_study(name)


@study_app.command()
def init(
    outputs: OutputsFile,
    kind: Kind = Kind.LIKERT,
    out: Annotated[Path, typer.Option(help="The file to write.")] = Path("study.yaml"),
    prompt: Annotated[str | None, typer.Option(help="The column of prompts.")] = None,
    system: Annotated[str | None, typer.Option(help="The column of system names.")] = None,
    text: Annotated[str | None, typer.Option(help="The column of outputs.")] = None,
) -> None:
    """Write a commented study.yaml for a file of outputs."""
    from surveys.starter import write_starter

    given = {"prompt": prompt, "system": system, "text": text}
    columns = {role: name for role, name in given.items() if name}
    print(*write_starter(outputs, target=out, kind=kind, columns=columns).notes, sep="\n")
    print(f"Wrote {out}. Edit its criteria, then run: evalsuite study create {out}")


@study_app.command()
def create(
    spec: Annotated[Path, typer.Argument(help="A study.yaml.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace a draft of that name.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Check a study.yaml and store it as a draft."""
    open_home()
    from surveys.studies import create_from_file

    with progress_bar("Creating the study"):
        study = create_from_file(spec, replace=replace)
    note("\n".join(study.provenance["notes"]))
    _show(study, as_json=as_json)


@study_app.command("list")
def list_studies(as_json: JsonFlag = False) -> None:
    """List the studies and their progress."""
    open_home()
    from surveys.models import Study
    from surveys.status import study_status

    found = [study_status(s) for s in Study.objects.exclude(mode="preview").order_by("pk")]
    if as_json:
        return print_json(found)
    width = max((len(status["name"]) for status in found), default=0)
    lines = (
        f"{s['name']:<{width}}  {s['kind']:<8}  {s['state']:<6}  "
        f"{s['valid']:,} of {s['slots']:,} pages"
        for s in found
    )
    return print("\n".join(lines) or "No studies yet. Start with: evalsuite study init OUTPUTS")


def _change_state(name: str, state: str, *, as_json: bool) -> None:
    study = _study(name)
    from surveys.recruiters.sync import sync_study
    from surveys.studies import State, change_state

    change_state(study, State(state))
    # At once, since with no server running nothing else would tell the platform.
    for problem in sync_study(study):
        note(f"Problem: {problem}")
    _show(study, as_json=as_json)


@study_app.command("open")
def open_study(name: StudyName, as_json: JsonFlag = False) -> None:
    """Let raters in, or resume a study."""
    _change_state(name, "open", as_json=as_json)


@study_app.command()
def pause(name: StudyName, as_json: JsonFlag = False) -> None:
    """Hand out no more pages for now."""
    _change_state(name, "paused", as_json=as_json)


@study_app.command()
def close(name: StudyName, as_json: JsonFlag = False) -> None:
    """End the collection, which makes the report final."""
    _change_state(name, "closed", as_json=as_json)


@study_app.command()
def status(name: StudyName, as_json: JsonFlag = False) -> None:
    """Show progress, the raters' link and the checks that need a look."""
    _show(_study(name), as_json=as_json)


@study_app.command()
def export(
    name: StudyName,
    out: Annotated[Path, typer.Option(help="A .csv, .tsv, .xlsx, .jsonl or .parquet file.")],
) -> None:
    """Write every answer, one to a row."""
    study = _study(name)
    from surveys.export import export_study

    with progress_bar("Exporting"):
        rows = export_study(study, out)
    print(f"Wrote {rows:,} {'simulated ' * study.simulated}answers to {out}.")


@study_app.command()
def simulate(
    name: StudyName,
    seed: int = 0,
    careless: Annotated[float, typer.Option(min=0, max=0.9, help="Share who guess.")] = 0.15,
    dropouts: Annotated[float, typer.Option(min=0, max=0.9, help="Share who leave.")] = 0.1,
    as_json: JsonFlag = False,
) -> None:
    """Fill a separate copy of the study with simulated raters."""
    study = _study(name)
    from surveys import simulate as simulation

    with progress_bar("Simulating raters") as advance:
        crowd = simulation.Crowd(seed=seed, careless=careless, dropouts=dropouts)
        copy = simulation.simulate(study, crowd, on_progress=advance)
    ranking = list(simulation.planted_quality(copy, seed=seed))
    _show(copy, as_json=as_json, planted_ranking=ranking)
    note(f"The planted ranking, best first: {', '.join(ranking)}.")


@study_app.command()
def pilot(name: StudyName, as_json: JsonFlag = False) -> None:
    """Open a separate copy to try out. Nothing in it counts towards the study."""
    study = _study(name)
    from surveys.studies import rehearse

    with progress_bar("Copying"):
        copy = rehearse(study, mode=study.Mode.PILOT)
    _show(copy, as_json=as_json)


@study_app.command()
def invite(
    name: StudyName,
    people: Annotated[list[str], typer.Argument(help="A name or note for each link.")],
    as_json: JsonFlag = False,
) -> None:
    """Make a personal link for each lab rater."""
    study = _study(name)
    from evalsuite.core.addresses import public_url
    from surveys import raters

    links = {r.label: public_url(raters.rater_path(r)) for r in raters.invite(study, labels=people)}
    if as_json:
        return print_json(links)
    return print("\n".join(f"{label}\t{link}" for label, link in links.items()))


@study_app.command()
def extend(
    name: StudyName,
    judges: Annotated[int | None, typer.Option(min=1, help="Judges to add.")] = None,
    outputs: Annotated[Path | None, typer.Option(help="A file of new prompts' outputs.")] = None,
) -> None:
    """Add judges or prompts to a study."""
    if (judges is None) == (outputs is None):
        raise InputError("Give either --judges or --outputs.")
    study = _study(name)
    from surveys import studies

    with progress_bar("Adding"):
        if outputs:
            studies.add_prompts_from_file(study, outputs)
        elif judges:
            studies.add_judges(study, count=judges)
    _show(study)


@study_app.command()
def clone(name: StudyName, new_name: str) -> None:
    """Make a new draft with the same spec and outputs."""
    study = _study(name)
    from surveys.studies import clone_study

    with progress_bar("Copying"):
        copy = clone_study(study, name=new_name)
    _show(copy)


@study_app.command()
def delete(name: StudyName) -> None:
    """Delete a draft or a simulation. People's judgments are never deleted."""
    study = _study(name)
    from surveys.studies import delete_study

    with progress_bar("Deleting"):
        delete_study(study)
    print(f"Deleted {name}.")


@study_app.command()
def check(
    name: StudyName,
    number: Annotated[int, typer.Argument(help="The check's number, from `study status`.")],
    decision: Annotated[Decision, typer.Argument(help="`correct` reverses the check's answer.")],
) -> None:
    """Correct, retire or confirm an attention check, and regrade past answers."""
    study = _study(name)
    from surveys.checks import decide_check

    found = study.checks.filter(pk=number).first()
    if found is None:
        raise InputError(f"{name!r} has no check {number}. See: evalsuite study status {name}")
    decide_check(found, decision=decision.value)
    _show(study)


@study_app.command()
def exclude(name: StudyName, rater: str, reason: Reason) -> None:
    """Leave a rater's work out of the analysis, and reopen their pages."""
    study = _study(name)
    from surveys.exclusions import exclude_rater
    from surveys.raters import find_rater

    exclude_rater(find_rater(study, rater), note=reason)
    _show(study)


@study_app.command()
def restore(name: StudyName, rater: str, reason: Reason) -> None:
    """Undo a rater's exclusion."""
    study = _study(name)
    from surveys.exclusions import restore_rater
    from surveys.raters import find_rater

    restore_rater(find_rater(study, rater), note=reason)
    _show(study)


def _show(study: "Study", *, as_json: bool = False, **more: Any) -> None:
    from surveys.status import study_status

    facts = study_status(study)
    if as_json:
        print_json(facts | more)
    else:
        print("\n".join(_described(facts)))


def _described(facts: dict[str, Any]) -> list[str]:
    from evalsuite.core.addresses import public_url

    name, mode = facts["name"], "" if facts["mode"] == "real" else f"{facts['mode']} "
    lines = [
        f"{name}: {mode}{facts['kind']} study, {facts['state']}, with {facts['items']:,} items",
        f"Pages: {facts['valid']:,} valid of {facts['slots']:,}, {facts['excluded']:,} excluded, "
        f"{facts['leased']:,} in raters' hands. Raters: {facts['raters']:,}.",
    ]
    for doubt in facts["checks_to_review"][:10]:
        lines.append(
            f"Check {doubt['id']} {'IS HELD' if doubt['held'] else 'needs a look'}: "
            f"{doubt['passed']} of {doubt['raters']} passed {doubt['statement']!r} "
            f"(answer: {str(doubt['answer']).lower()})"
        )
    if facts["held"]:
        lines.append(
            f"{facts['held']:,} pages wait for your decision: "
            f"evalsuite study check {name} NUMBER correct|retire|confirm"
        )
    if facts["state"] == "draft":
        lines.append(f"Next: evalsuite study simulate {name}, or evalsuite study open {name}")
    elif facts["full"] or facts["state"] == "closed":
        lines.append(f"Next: evalsuite report {name} --out report.html")
    elif facts["state"] == "open" and not facts["simulated"]:
        lines.append(
            f"Raters' link, while `evalsuite serve` runs: {public_url(facts['entry_path'])}"
        )
    return lines
