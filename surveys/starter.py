"""Write a first study.yaml for a file of outputs."""

import json
import os
import re
from pathlib import Path

from evalsuite.core.errors import InputError
from evalsuite.core.text_files import write_file
from surveys.outputs_file import Outputs, read_outputs

_TEMPLATE = """\
# {prompts:,} prompts and {count} systems: {systems}
# Edit the criteria, then run: evalsuite study create {file}
name: {name}
title: Rating study  # Raters see this, so keep system names out of it.
kind: {kind}  # likert or pairwise
outputs: {outputs}  # Relative to this file.
{columns}
criteria:
{criteria}
judges: 3  # Valid judgments wanted for each item.
pages_per_rater: 10  # Or "all": each of the judges rates every item.

{options}# truncate_words: 250  # Show only the start of each output.
# instructions: Ignore spelling and punctuation.
# consent: What the study is for, what is stored, and whom to ask.

# For attention checks, add two columns to the outputs file: `check`, a statement about the
# prompt, and `check_answer`, true or false.
"""
_CRITERIA = {
    "likert": """\
  - name: relevance
    question: How well does the text fit the prompt?
    scale: [1, 5]
    anchors: {1: Not at all, 5: Perfectly}
  - name: quality
    question: How good is the text overall?
    definition: Consider how coherent, interesting and well written it is.
    scale: [1, 5]
    anchors: {1: Very poor, 5: Excellent}
""",
    "pairwise": """\
  - name: relevance
    question: Which text fits the prompt better?
  - name: quality
    question: Which text is better overall?
    definition: Consider how coherent, interesting and well written it is.
""",
}
_OPTIONS = {
    "likert": "# per_page: 2  # Outputs on one page; by default all of a prompt's.\n",
    "pairwise": "# baseline: SYSTEM  # Compare each system with this one; by default all pairs.\n"
    "# ties: false  # Force a choice.\n",
}


def write_starter(
    source: Path, *, target: Path, kind: str, columns: dict[str, str] | None = None
) -> Outputs:
    if target.exists():
        raise InputError(f"{target} already exists. Delete it, or choose another file with --out.")
    outputs = read_outputs(source, columns=columns)
    systems = sorted(outputs.frame["system"].unique())
    renamed = {role: name for role, name in outputs.columns.items() if role != name}
    text = _TEMPLATE.format(
        prompts=outputs.frame["prompt_id"].nunique(),
        count=len(systems),
        systems=_one_line(", ".join(systems))[:300],
        file=_one_line(target.name),
        name=_quoted(re.sub(r"\W+", "-", source.stem).strip("-").lower()[:60] or "study"),
        kind=kind,
        outputs=_quoted(os.path.relpath(source.resolve(), target.parent.resolve())),
        columns=f"columns: {_quoted(renamed)}\n" if renamed else "",
        criteria=_CRITERIA[kind],
        options=_OPTIONS[kind],
    )
    write_file(target, text.encode())
    return outputs


def _quoted(value: object) -> str:
    """JSON is YAML that needs no thought about which characters are special."""
    return json.dumps(value, ensure_ascii=False)


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
