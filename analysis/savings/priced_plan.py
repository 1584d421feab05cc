"""A plan with its prices, as a terminal, a page and the API show it."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from analysis.planning import power
from analysis.planning.assumptions import win_rate
from analysis.planning.trials import Design
from surveys.payments.cost import Cost, price
from surveys.payments.money import show
from surveys.payments.workload import Workload
from surveys.spec.recruiting import Recruiting


@dataclass(frozen=True)
class Pay:
    work: Workload
    recruiting: Recruiting

    def cost(self, design: Design, pages: int) -> Cost:
        session = min(design.pages_per_rater, design.prompts * design.pages_per_prompt)
        work = replace(self.work, pages=pages, judges=design.judges, pages_per_rater=session)
        return price(work, self.recruiting)

    def cents(self, design: Design, pages: int) -> int:
        return self.cost(design, pages).base_cents


@dataclass(frozen=True)
class StudyPlan:
    plan: power.Plan
    pay: Pay
    notes: list[str]
    #: The prompts that the study has, if there is a study.
    available: int | None

    @property
    def fits(self) -> bool:
        """Whether the study has the prompts that the recommended design needs."""
        recommended = self.plan.recommended
        return recommended is not None and recommended.design.prompts <= (self.available or 0)

    @property
    def summary(self) -> str:
        plan, target = self.plan, f"{self.plan.target:.0%} power"
        size = self._size(plan.assumptions.difference)
        said = f"This design has {_percent(plan.asked.power)} power for {size}."
        if plan.detectable is None:
            return f"{said} No difference reaches {target}."
        return f"{said} The smallest that it finds with {target} is {self._size(plan.detectable)}."

    @property
    def assumed(self) -> str:
        given, design = self.plan.assumptions, self.plan.asked.design
        spread = (
            f"{given.ties:.0%} ties" if given.kind == "pairwise" else f"an SD of {given.sd:.3g}"
        )
        return (
            f"Assumed: {spread}, agreement {given.agreement:.2f}, taste {given.taste:.2f}, "
            f"{self.pay.work.page_seconds:.0f} s a page, and a level of {design.alpha:g} over "
            f"{design.comparisons:,} pair{'s' * (design.comparisons > 1)}."
        )

    def rows(self) -> list[tuple[str, ...]]:
        """A label, the design asked about and, if there is one, the recommended design."""
        columns = [self._column(each) for each in (self.plan.asked, self.plan.recommended) if each]
        return [(label, *(column[label] for column in columns)) for label in columns[0]]

    def changes(self) -> dict[str, Any] | None:
        """The keys of study.yaml that give the recommended design. None takes a key out."""
        if self.plan.recommended is None:
            return None
        design = self.plan.recommended.design
        rule = {"looks": design.looks, "alpha": design.alpha}
        return {
            "judges": design.judges,
            "pages_per_rater": design.pages_per_rater,
            "sample": design.prompts if design.prompts < (self.available or 0) else None,
            "stopping": rule if design.looks > 1 else None,
        }

    def to_json(self) -> dict[str, Any]:
        plan, pairwise = self.plan, self.plan.assumptions.kind == "pairwise"
        return {
            "assumptions": asdict(plan.assumptions),
            "target_power": plan.target,
            "currency": self.pay.recruiting.currency,
            "design": self._figures(plan.asked),
            "detectable_difference": plan.detectable,
            "detectable_win_rate": win_rate(plan.detectable)
            if pairwise and plan.detectable
            else None,
            "recommended": plan.recommended and self._figures(plan.recommended),
            "spec": self.changes(),
            "notes": self.notes,
        }

    def _size(self, difference: float) -> str:
        if self.plan.assumptions.kind == "pairwise":
            return f"a win rate of {win_rate(difference):.3f}"
        return f"a difference of {difference:.3g} points"

    def _figures(self, appraisal: power.Appraisal) -> dict[str, Any]:
        design = appraisal.design
        return {
            "prompts": design.prompts,
            "judges": design.judges,
            "pages_per_rater": design.pages_per_rater,
            "looks": design.looks,
            "comparisons": design.comparisons,
            "power": round(appraisal.power, 3),
            "expected_pages": appraisal.expected_pages,
            "max_pages": design.pages,
            "expected_raters": self.pay.cost(design, appraisal.expected_pages).raters,
            "expected_cents": appraisal.expected_cents,
            "max_cents": self.pay.cost(design, design.pages).total_cents,
        }

    def _column(self, appraisal: power.Appraisal) -> dict[str, str]:
        of, currency = self._figures(appraisal), self.pay.recruiting.currency
        return {
            "Power": _percent(appraisal.power),
            "Prompts": f"{of['prompts']:,}",
            "Judges per page": f"{of['judges']:,}",
            "Pages per rater": f"{of['pages_per_rater']:,}",
            "Stops early": f"{of['looks']} looks" if of["looks"] > 1 else "no",
            "Pages, expected": f"{of['expected_pages']:,}",
            "Pages, at most": f"{of['max_pages']:,}",
            "Raters, expected": f"{of['expected_raters']:,}",
            "Cost, expected": show(of["expected_cents"], currency),
            "Cost, at most with reruns": show(of["max_cents"], currency),
        }


def _percent(power: float) -> str:
    return f"{power:.0%}" if power < 0.995 else "over 99%"
