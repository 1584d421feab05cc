"""Attention checks: stop careless raters, and notice when it is the check that is wrong."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import exp, lgamma, log
from typing import Literal

from django.contrib.auth.models import User
from django.db.models import Count, F, Q
from django.utils import timezone

from evalsuite.core.audit import audit
from evalsuite.core.bulk import batches
from surveys import quota
from surveys.exclusions import exclude_rater, restore_rater
from surveys.locking import study_lock
from surveys.models import Check, Exclusion, Judgment, Rater, Study
from surveys.spec import CheckRule

REVIEW_BELOW_PASS_RATE = 0.8
FAILURES_TO_HOLD = 5
# Raters who meet only wrong keys are never in good standing, so numbers alone must do in the end.
FAILURES_TO_HOLD_REGARDLESS = 15

FAILED = ~Q(check_answer=F("attention_check__answer"))
IN_USE = (Check.State.ACTIVE, Check.State.CONFIRMED)


@dataclass(frozen=True)
class Record:
    """The different checks that a rater has seen and failed, held and retired ones aside."""

    seen: set[int]
    failed: set[int]

    def without(self, check_id: int) -> "Record":
        return Record(self.seen - {check_id}, self.failed - {check_id})

    def breaks(self, rule: CheckRule) -> bool:
        return rule.too_many(failed=len(self.failed), seen=len(self.seen))


@dataclass(frozen=True)
class CheckResult:
    check: Check
    raters: int
    passed: int

    @property
    def pass_rate(self) -> float | None:
        return self.passed / self.raters if self.raters else None

    @property
    def p_value(self) -> float:
        """The chance of so few passes from a check that 80% pass: the lower, the more suspect."""
        n, rate = self.raters, REVIEW_BELOW_PASS_RATE
        terms = (
            lgamma(n + 1)
            - lgamma(k + 1)
            - lgamma(n - k + 1)
            + k * log(rate)
            + (n - k) * log(1 - rate)
            for k in range(self.passed + 1)
        )
        return min(1.0, sum(map(exp, terms)))


def records(rater_ids: Iterable[int]) -> dict[int, Record]:
    found: dict[int, Record] = defaultdict(lambda: Record(set(), set()))
    for raters in batches(rater_ids):
        answers = Judgment.objects.filter(rater_id__in=raters, attention_check__state__in=IN_USE)
        for rater_id, check_id, given, key in answers.values_list(
            "rater_id", "attention_check_id", "check_answer", "attention_check__answer"
        ):
            found[rater_id].seen.add(check_id)
            if given != key:
                found[rater_id].failed.add(check_id)
    return found


def check_results(study: Study, *, only: Q | None = None) -> list[CheckResult]:
    """Checks with the number of raters who saw each, and who never failed it."""
    wrong = ~Q(judgments__check_answer=F("answer"))
    counted = study.checks.select_related("prompt").annotate(
        raters=Count("judgments__rater", distinct=True),
        failed=Count("judgments__rater", distinct=True, filter=wrong),
    )
    wanted = counted.filter(only or Q()).order_by("pk")
    return [CheckResult(check, check.raters, check.raters - check.failed) for check in wanted]


def checks_to_review(study: Study) -> list[CheckResult]:
    """Held checks, then those that under 80% of raters pass, the strongest evidence first."""
    ever_failed = study.judgments.filter(FAILED, attention_check__isnull=False)
    results = check_results(study, only=Q(pk__in=ever_failed.values("attention_check")))
    doubtful = [
        result
        for result in results
        if result.check.state == Check.State.HELD
        or (
            result.check.state == Check.State.ACTIVE
            and result.passed < REVIEW_BELOW_PASS_RATE * result.raters
        )
    ]
    return sorted(doubtful, key=lambda r: (r.check.state != Check.State.HELD, r.p_value))


def review_failure(*, rater_id: int, check_id: int, rule: CheckRule) -> None:
    """Judge the check first, then the rater. The caller holds the study's lock alone."""
    _review_check(Check.objects.get(pk=check_id), rule)
    if _review_raters([rater_id], rule):
        # This rater's word was evidence against other checks, and is now worth less.
        doubted = Check.objects.filter(state=Check.State.HELD, judgments__rater_id=rater_id)
        for check in doubted.exclude(pk=check_id).distinct():
            _review_check(check, rule)


def decide_check(
    check: Check, *, decision: Literal["correct", "retire", "confirm"], actor: User | None = None
) -> None:
    """Reverse a check's key, retire it, or vouch for it, and regrade every past answer."""
    with study_lock(check.study_id):
        if decision == "correct":
            # From the caller's view of the key, so that a repeated request does not flip it back.
            check.answer = not check.answer
        was_retired = check.state == Check.State.RETIRED
        check.state = Check.State.RETIRED if decision == "retire" else Check.State.CONFIRMED
        check.save(update_fields=["answer", "state"] if decision == "correct" else ["state"])
        if decision != "confirm" or was_retired:
            _regrade(check)
        _after_change(check, check.study.spec.checks)
        detail = f"{decision}: {check.statement}"
        audit(study_id=check.study_id, action="check decided", detail=detail, actor=actor)


def _regrade(check: Check) -> None:
    failing = check.judgments.none()
    if check.state != Check.State.RETIRED:
        failing = check.judgments.filter(FAILED)
    marked = Exclusion.objects.in_force().filter(
        judgment__attention_check=check, reason=Exclusion.Reason.FAILED_CHECK
    )
    marked.exclude(judgment__in=failing).update(undone_at=timezone.now())
    Exclusion.objects.bulk_create(
        Exclusion(rater_id=rater_id, judgment_id=pk, reason=Exclusion.Reason.FAILED_CHECK)
        for pk, rater_id in failing.exclude(pk__in=marked.values("judgment_id")).values_list(
            "pk", "rater_id"
        )
    )


def _review_check(check: Check, rule: CheckRule) -> None:
    if check.state not in (Check.State.ACTIVE, Check.State.HELD):
        return
    state = Check.State.HELD if _key_looks_wrong(check, rule) else Check.State.ACTIVE
    if state != check.state:
        check.state = state
        check.save(update_fields=["state"])
        action = "check held" if state == Check.State.HELD else "check released"
        audit(study_id=check.study_id, action=action, detail=check.statement)
        _after_change(check, rule)


def _key_looks_wrong(check: Check, rule: CheckRule) -> bool:
    answers = list(check.judgments.values_list("rater_id", "rater__barred", "check_answer"))
    barred = {rater_id: reason for rater_id, reason, _ in answers}
    failed = {rater_id for rater_id, _, given in answers if given != check.answer}
    if len(failed) < FAILURES_TO_HOLD:
        return False
    if len(failed) >= FAILURES_TO_HOLD_REGARDLESS and 2 * len(failed) > len(barred):
        return True
    stopped = [rater for rater, reason in barred.items() if reason == Exclusion.Reason.STOPPED]
    trusted = {
        rater for rater, reason in barred.items() if reason in ("", Exclusion.Reason.DROPPED)
    }
    for rater_id, record in records(stopped).items():
        # Someone who passed other checks, and whom only this one stopped, may be its victim.
        others = record.without(check.pk)
        if others.seen > others.failed and not others.breaks(rule):
            trusted.add(rater_id)
    witnesses = len(failed & trusted)
    return witnesses >= FAILURES_TO_HOLD and 2 * witnesses > len(trusted)


def _after_change(check: Check, rule: CheckRule) -> None:
    _review_raters(set(check.judgments.values_list("rater_id", flat=True)), rule)
    quota.settle(check.prompt.items.values_list("pk", flat=True))


def _review_raters(rater_ids: Iterable[int], rule: CheckRule) -> bool:
    """Stop or reinstate raters to match their records. Say whether anyone was stopped."""
    stopped_any = False
    for raters in batches(rater_ids):
        found = records(raters)
        for rater in Rater.objects.filter(pk__in=raters, pardoned=False):
            if found[rater.pk].breaks(rule):
                exclude_rater(rater, reason=Exclusion.Reason.STOPPED)
                stopped_any = True
            elif rater.barred:
                note = "a check no longer counts against them"
                restore_rater(rater, reason=Exclusion.Reason.STOPPED, note=note)
    return stopped_any
