import pytest

from evalsuite.core.errors import InputError
from evalsuite.core.models import AuditEvent
from surveys.exclusions import exclude_page, exclude_rater
from surveys.raters import erase_rater, invite
from tests.factories import Person, make_study

pytestmark = pytest.mark.django_db


def test_erasing_an_imported_rater_removes_the_name_that_the_file_gave_them():
    study = make_study()
    rater = Person(study).rate_all().rater
    study.raters.update(source="imported", name="A3WORKER")
    rater.refresh_from_db()
    exclude_page(rater.judgments.first(), note="too fast")
    exclude_rater(rater, note="asked to leave")

    erase_rater(rater)

    trail = " | ".join(AuditEvent.objects.values_list("detail", flat=True))
    assert rater.name == f"erased-{rater.pk}"
    assert (trail.count("A3WORKER"), trail.count(rater.name)) == (0, 3)


def test_nobody_is_invited_to_a_study_with_no_pages():
    study = make_study()
    study.slots.all().delete()

    with pytest.raises(InputError, match="no pages to rate"):
        invite(study, labels=["Desk 1"])
