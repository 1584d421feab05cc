import io
from zipfile import ZipFile

import pandas as pd
import pytest

import evalsuite
from analysis.ratings import Source
from analysis.reports import ReportSettings, build_report
from analysis.reports.bundle import bundle_bytes
from tests.analysis.reports.samples import choices, leaves, ratings_of, scores


def assert_same_numbers(first, second):
    found, expected = (
        leaves(
            {
                key: value
                for key, value in report.to_dict().items()
                if key not in ("notes", "settings")
            }
        )
        for report in (first, second)
    )
    assert found == {
        path: pytest.approx(value, rel=1e-6, abs=1e-9) if isinstance(value, float) else value
        for path, value in expected.items()
    }


def rich(frame):
    systems = ["=good", "Good", "tie"]
    frame = frame.assign(excluded=frame.index % 7 == 0, seconds=frame.index % 11 + 0.5)
    outputs = pd.merge(
        frame[["prompt"]].drop_duplicates(), pd.DataFrame({"system": systems}), "cross"
    )
    raters = pd.DataFrame({"rater": frame["rater"].unique(), "native": ["yes", "no"] * 4})
    return ratings_of(
        frame,
        outputs=outputs.assign(text=["private words " * (at % 9 + 1) for at in outputs.index]),
        prompts=pd.DataFrame({"prompt": frame["prompt"].unique(), "part": ["01", "1"] * 15}),
        raters=raters.assign(email=raters["rater"] + "@example.org"),
        source=Source(title="stories", notes=("Left out person-3.",), simulated=True),
    )


@pytest.mark.parametrize(
    "frame",
    [
        scores({"=good": 3.8, "Good": 3, "tie": 2.4}),
        choices({("=good", "Good"): 1, ("Good", "tie"): 0.5}).assign(
            confidence=lambda f: f.index % 5 + 1
        ),
    ],
    ids=["likert", "pairwise"],
)
def test_a_bundle_gives_the_same_numbers_and_no_identities(frame, tmp_path):
    ratings, settings = rich(frame), ReportSettings(alpha=0.1, margin=0.2)
    data = bundle_bytes(ratings, settings)
    (tmp_path / "b.zip").write_bytes(data)

    assert_same_numbers(evalsuite.analyze(tmp_path / "b.zip"), build_report(ratings, settings))

    with ZipFile(io.BytesIO(data)) as archive:
        everything = b"".join(map(archive.read, archive.namelist())).decode()
    assert not any(secret in everything for secret in ("person-", "example.org", "private"))
    assert bundle_bytes(ratings, settings) == data


def test_a_bundle_that_was_unpacked_and_zipped_as_a_folder_is_read(tmp_path):
    with ZipFile(io.BytesIO(bundle_bytes(ratings_of(scores()), ReportSettings()))) as ours:
        contents = {name: ours.read(name) for name in ours.namelist()}
    with ZipFile(tmp_path / "again.zip", "w") as again:
        for name, data in contents.items():
            again.writestr(f"../study/{name}", data)

    assert evalsuite.analyze(tmp_path / "again.zip").headline == "good is ahead on quality."


def test_other_archives_are_refused_with_the_cause(tmp_path):
    with ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("ratings.csv", "prompt,system,score\n")
    (tmp_path / "cut.zip").write_bytes(bundle_bytes(ratings_of(scores()), ReportSettings())[:500])

    for name, cause in {
        "other": "not an evalsuite bundle",
        "cut": "damaged",
        "absent": "cannot be read",
    }.items():
        with pytest.raises(evalsuite.InputError, match=f"{name}.zip.*{cause}"):
            evalsuite.analyze(tmp_path / f"{name}.zip")
    with pytest.raises(evalsuite.InputError, match="takes no other ratings"):
        evalsuite.analyze(tmp_path / "other.zip", rater="worker")


def test_a_bundle_does_not_turn_numbered_ratings_into_people(tmp_path):
    frame = scores(raters=5, judges=5)
    ratings = ratings_of(frame.assign(rater=frame["rater"].str.replace("person-", "slot")))
    (tmp_path / "b.zip").write_bytes(bundle_bytes(ratings, ReportSettings()))

    assert evalsuite.analyze(tmp_path / "b.zip").criteria["quality"].scope == "these raters"


def test_a_rare_background_answer_is_shared_only_when_asked_for():
    frame = scores()
    ids = [*frame["rater"].unique(), "left early", "left too"]
    raters = pd.DataFrame({"rater": ids, "language": ["English"] * 7 + ["Manx"] * 3})
    ratings = ratings_of(frame, raters=raters)

    def files(**settings):
        return ZipFile(io.BytesIO(bundle_bytes(ratings, ReportSettings(**settings)))).namelist()

    assert "raters.csv" not in files() and "raters.csv" in files(by=("language",))
    assert "Manx" not in build_report(ratings).to_json()
