"""A report as text and as files: a summary, whole documents, and a folder of parts for a paper."""

import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path

from analysis.reports.outline import outline
from analysis.reports.report import Report
from analysis.reports.tables import Table, latex_text, markdown_text
from evalsuite.core.errors import InputError
from evalsuite.core.text_files import write_file

_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{array,booktabs,graphicx,iftex,longtable}
"""


def summary_text(report: Report, width: int = 100) -> str:
    """The answer, each criterion's standings, and what to keep in mind."""

    def wrapped(text: str, first: str = "") -> str:
        # Control characters in a name must not reach a terminal.
        plain = "".join(mark if mark.isprintable() else " " for mark in text)
        return textwrap.fill(
            plain,
            width,
            initial_indent=first,
            subsequent_indent=" " * len(first),
            break_on_hyphens=False,
        )

    blocks = [wrapped(text) for text in (report.headline, *report.cautions)]
    for name, found in report.criteria.items():
        limits = (wrapped(limit, "  - ") for limit in found.limits)
        blocks.append("\n".join([wrapped(name), wrapped(found.headline, "  "), *limits]))
    return "\n\n".join(blocks)


def to_markdown(report: Report) -> str:
    return _document(
        report, markdown_text, lambda text, depth: f"{'#' * depth} {text}", Table.to_markdown
    )


def to_latex(report: Report) -> str:
    """A whole document, with every table."""

    def heading(text: str, depth: int) -> str:
        return rf"\section*{{{text}}}" if depth == 1 else rf"\clearpage\subsection*{{{text}}}"

    body = _document(report, latex_text, heading, Table.to_latex)
    # pdfLaTeX stops at a letter that it has no font for, so it is given the code point to print.
    codes = sorted({f"{ord(mark):04X}" for mark in body if mark > "ſ" and mark not in "‘’“”—…"})
    stand_ins = "".join(f"\\DeclareUnicodeCharacter{{{code}}}{{U+{code}}}\n" for code in codes)
    fonts = f"\\ifPDFTeX\n\\usepackage[T1]{{fontenc}}\n{stand_ins}\\fi\n"
    return f"{_PREAMBLE}{fonts}\\begin{{document}}\n{body}\\end{{document}}\n"


def _document(
    report: Report,
    text: Callable[[str], str],
    heading: Callable[[str, int], str],
    table: Callable[[Table], str],
) -> str:
    blocks = [heading(text(report.title), 1), *map(text, (report.headline, *report.cautions))]
    blocks += [text(f"{name}: {found.headline}") for name, found in report.criteria.items()]
    blocks.append(text(f"Methods: {report.methods}"))
    for section in outline(report):
        blocks.append(heading(text(section.title), 2))
        blocks += map(text, section.findings.limits if section.findings else [])
        for block in (block for part in section.parts for block in part.blocks.values()):
            if isinstance(block, str | Table):
                blocks.append(text(block) if isinstance(block, str) else table(block).rstrip())
    return "\n\n".join(blocks) + "\n"


FORMS: dict[str, Callable[[Report], str]] = {
    ".html": Report.to_html,
    ".json": Report.to_json,
    ".md": to_markdown,
    ".tex": to_latex,
}


def form_of(path: Path) -> Callable[[Report], str]:
    if (form := FORMS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: end a report's name with one of {', '.join(FORMS)}.")
    return form


def save_report(report: Report, path: Path) -> None:
    write_file(path, form_of(path)(report).encode())


def exported_files(report: Report) -> Iterator[tuple[str, str]]:
    """Each file for a paper: its path within a folder, and its text."""
    for name, table in report.tables().items():
        yield f"tables/{name}.tex", table.to_latex()
        yield f"tables/{name}.md", table.to_markdown()
        yield f"tables/{name}.csv", table.to_csv()
    yield from ((f"figures/{name}.svg", svg) for name, svg in report.figures().items())
    yield "methods.txt", report.methods + "\n"
    yield "methods.tex", latex_text(report.methods) + "\n"
    yield from ((f"report{suffix}", FORMS[suffix](report)) for suffix in (".tex", ".md", ".json"))


def export_report(report: Report, folder: Path) -> None:
    for name, text in exported_files(report):
        write_file(folder / name, text.encode())
