from dataclasses import dataclass
from typing import Annotated

import typer
from typer.testing import CliRunner

from evalsuite.cli.option_groups import with_options


@dataclass(frozen=True)
class Search:
    runs: int = 1
    objectives: Annotated[list[str] | None, typer.Option("--for")] = None


@dataclass(frozen=True)
class Writing:
    max_tokens: int = 50


def test_a_command_gets_each_group_filled_from_its_options_and_its_own_defaults():
    app, calls = typer.Typer(), []

    @app.command()
    @with_options(Search)
    @with_options(Writing)
    def steer(name: str, writing: Writing, search: Search = Search(runs=20)):
        calls.append((name, writing, search))

    CliRunner().invoke(app, ["a"])
    CliRunner().invoke(app, ["b", "--runs", "2", "--for", "x", "--for", "y", "--max-tokens", "9"])

    assert calls == [("a", Writing(50), Search(20)), ("b", Writing(9), Search(2, ["x", "y"]))]
