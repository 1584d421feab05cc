"""Give researchers a role in a study, or take it away."""

from django.contrib.auth.models import User

from evalsuite.core.audit import audit
from evalsuite.core.errors import InputError
from surveys.locking import study_lock
from surveys.models import Membership, Study

Role = Membership.Role


def set_role(study: Study, *, name: str, role: Role | None, actor: User | None = None) -> None:
    """With no role, the account leaves the study. A rehearsal has the roles of its study."""
    study = study.rehearses or study
    user = User.objects.filter(username=name).first()
    if user is None:
        raise InputError(f"There is no account called {name!r}. An administrator can add one.")
    with study_lock(study.pk):
        owners = study.memberships.filter(role=Role.OWNER).values_list("user_id", flat=True)
        if role != Role.OWNER and list(owners) == [user.pk]:
            raise InputError(f"{name} is the only owner. Make someone else an owner first.")
        if role is None:
            study.memberships.filter(user=user).delete()
        else:
            study.memberships.update_or_create(user=user, defaults={"role": role})
        detail = f"{name}: {role or 'removed'}"
        audit(study_id=study.pk, action="role changed", detail=detail, actor=actor)
