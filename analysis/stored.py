"""A stored study's judgments, in the shape that reports and surrogates take."""

from typing import Any

import pandas as pd

from analysis.ratings import Ratings, Source
from analysis.savings.conduct import conduct_of
from analysis.savings.model_store import stored_model_ratings
from surveys.export import declared_scales, pages_frame, parse_json, read_frame, split_answers
from surveys.models import Study
from surveys.payments.summary import pay_summary
from surveys.status import is_collecting

# A panel's completion code and address would let any reader of a report claim pay or credit.
_NOT_FOR_READERS: Any = {"wording": True, "recruiting": {"link"}}
_PER_PAGE = ["prompt", "rater", "item", "excluded", "sequence", "seconds"]


def study_ratings(study: Study, *, models: bool = True) -> Ratings:
    # Asked first: a study that fills while it is being read must not pass for complete.
    interim = is_collecting(study)
    pages = pages_frame(study)
    scores, choices = split_answers(study, pages)
    details = pages[_PER_PAGE].astype({"item": str, "sequence": float, "seconds": float})
    details = details.astype({"prompt": "category", "rater": "category", "item": "category"})
    choices["confidence"] = choices["confidence"].astype(float)
    if not study.slots.exists():
        # An imported page is not what its rater saw, so its order says nothing.
        scores = scores.drop(columns="position")
    if not study.provenance.get("has_raters", True):
        details = details.drop(columns="rater")

    def with_details(answers: pd.DataFrame) -> pd.DataFrame:
        rows = answers.astype({"page": int}).join(details, on="page").drop(columns="page")
        return rows.dropna(axis="columns", how="all") if len(rows) else rows

    spec = study.spec
    on_reading = study.provenance["notes"] if "imports" in study.provenance else []
    left_out = int(pages["excluded"].sum())
    return Ratings(
        scores=with_details(scores.astype({"score": float})),
        choices=with_details(choices),
        outputs=_outputs(study),
        prompts=_widened(
            read_frame(study.prompts.all(), prompt="key", text="text", more="attributes")
        ),
        raters=_widened(read_frame(study.raters.all(), rater="name", more="background")),
        models=stored_model_ratings(study) if models else None,
        source=Source(
            title=study.name,
            notes=(
                *on_reading,
                f"Of {len(pages):,} pages rated, {left_out:,} are left out.",
            ),
            simulated=study.simulated,
            interim=interim,
            reference=spec.reference,
            scales=declared_scales(study),
            design=_design(study, pages),
        ),
    )


def _outputs(study: Study) -> pd.DataFrame:
    outputs = read_frame(
        study.outputs.order_by("pk"),
        prompt="prompt__key",
        system="system",
        text="text",
        more="features",
    )
    if study.spec.has_media or not (outputs["text"] != "").any():
        return _widened(outputs.drop(columns="text"))
    if study.spec.truncate_words:
        # Raters judged what they saw, so text features must not count what was cut off.
        outputs["text"] = outputs["text"].map(study.spec.shown_text)
    return _widened(outputs)


def _widened(frame: pd.DataFrame) -> pd.DataFrame:
    """Spread the JSON objects in the column `more` over columns of their own."""
    more = pd.DataFrame(parse_json(frame["more"]), index=frame.index)
    fixed = frame.drop(columns="more")
    return fixed.join(more.rename(columns={name: f"{name}_2" for name in fixed.columns}))


def _design(study: Study, pages: pd.DataFrame) -> dict[str, Any]:
    used = pages[~pages["excluded"]]
    seconds = used["seconds"].dropna()
    return {
        "spec": study.spec.model_dump(mode="json", exclude=_NOT_FOR_READERS),
        "mode": study.mode,
        "conduct": conduct_of(study),
        "imported": not study.slots.exists(),
        "checks": study.checks.count(),
        "pages": len(pages),
        "pages_used": len(used),
        "pages_excluded": pages.loc[pages["excluded"], "exclusion"].value_counts().to_dict(),
        "raters": pages["rater"].nunique(),
        "raters_used": used["rater"].nunique(),
        "sources": sorted(study.raters.values_list("source", flat=True).distinct()),
        "pay": pay_summary(study),
        "median_seconds": float(seconds.median()) if len(seconds) else None,
        "last_judgment": int(pages["judgment"].max()) if len(pages) else None,
    }
