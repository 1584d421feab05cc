"""Where platforms send their raters, and where Prolific sends its webhooks."""

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST, require_safe

from evalsuite.core.addresses import client_address
from surveys.journey import load_plan
from surveys.rater import pages
from surveys.raters import TooManyRaters, rater_path
from surveys.recruiters.arrivals import TurnedAway, arrive
from surveys.recruiters.base import NotRecognised, Preview
from surveys.recruiters.models import Recruitment
from surveys.recruiters.prolific import webhooks


def _find(key: str) -> Recruitment | None:
    found = Recruitment.objects.select_related("study").filter(key=key)
    return found.first() if key.isalnum() else None


@require_safe
@xframe_options_exempt
def entry(request: HttpRequest, key: str) -> HttpResponse:
    """Leads to the rater's own address, which needs no cookie. No slot is taken on the way."""
    recruitment = _find(key)
    if recruitment is None:
        return pages.unknown_link()
    plan = load_plan(recruitment.study.key, recruitment.study.revision)
    if recruitment.study.simulated:
        return pages.notice(plan, "unavailable", status=403)
    params = {name: str(request.GET[name]) for name in request.GET}
    try:
        rater = arrive(recruitment, params, address=client_address(request))
    except Preview:
        return pages.notice(plan, "preview")
    except NotRecognised:
        return pages.notice(plan, "not_recognised", status=403)
    except TurnedAway as refusal:
        return pages.notice(plan, refusal.notice, leave=refusal.leave)
    except TooManyRaters:
        return pages.notice(plan, "unavailable", status=429)
    headers = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
    return HttpResponseRedirect(rater_path(rater), headers=headers)


# The signature does the work of a CSRF token.
@csrf_exempt
@require_POST
def webhook(request: HttpRequest, key: str) -> HttpResponse:
    recruitment = _find(key)
    if recruitment is None or not webhooks.is_signed(recruitment, request.headers, request.body):
        return HttpResponse(status=404)
    recruitment.nudge()
    return HttpResponse(status=204)
