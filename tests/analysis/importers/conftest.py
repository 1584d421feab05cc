import textwrap

import pytest

from analysis.importers import ReadOptions, read_ratings


@pytest.fixture
def write(tmp_path):
    """Save indented text as a file in the test's folder."""

    def write(text, name="ratings.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    return write


class Read:
    """Ratings, with their answers as sorted lines of text that are easy to compare."""

    def __init__(self, ratings):
        self.ratings = ratings
        self.notes = " ".join(ratings.source.notes)
        self.scores = self._lines(ratings.scores, ["system", "score"])
        self.choices = self._lines(ratings.choices, ["left", "right", "preference"])

    @staticmethod
    def _lines(frame, own):
        used = frame[~frame["excluded"]] if "excluded" in frame else frame
        rows = used.filter(["criterion", "prompt", "rater", *own]).to_numpy().tolist()
        return sorted(" ".join([*row[:-1], f"{row[-1]:g}"]) for row in rows)


@pytest.fixture
def read(write):
    """Read the text of one file, a dict of several by name, or paths."""

    def read(files, **options):
        if isinstance(files, str):
            files = [write(files)]
        elif isinstance(files, dict):
            files = [write(text, name) for name, text in files.items()]
        return Read(read_ratings(files, ReadOptions(**options)))

    return read
