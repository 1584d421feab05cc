"""Django's admin, for administrators: accounts can be edited, and the rest only inspected."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.models import Permission, User
from django.core.exceptions import PermissionDenied
from django.db.models import Model
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from evalsuite.core.models import AuditEvent, Job
from surveys import models


class Site(admin.AdminSite):
    site_header = site_title = "evalsuite"
    index_title = "Accounts and inspection"

    def has_permission(self, request: HttpRequest) -> bool:
        return isinstance(request.user, User) and request.user.is_superuser

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """There is one place to sign in."""
        if request.user.is_authenticated and not self.has_permission(request):
            raise PermissionDenied("Only an administrator can.")
        return redirect("admin:index" if request.user.is_authenticated else "login")


class Accounts(UserAdmin):  # type: ignore[type-arg]
    list_display = ("username", "email", "is_superuser", "is_active", "last_login")
    list_filter = ("is_superuser", "is_active")
    fieldsets = (
        (None, {"fields": ("username", "password", "email", "is_active", "is_superuser")}),
        ("Money", {"fields": ("user_permissions",)}),
    )
    filter_horizontal = ()

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **options: Any) -> Any:
        """Roles are given study by study. The right to spend is the one permission that counts."""
        options["queryset"] = Permission.objects.filter(codename="spend_money")
        options["widget"] = forms.CheckboxSelectMultiple
        options["help_text"] = "It lets them recruit and pay in the studies that they own."
        return db_field.formfield(**options)

    def has_delete_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        """The audit trail names accounts, so they are switched off instead."""
        return False


class Inspection(admin.ModelAdmin):  # type: ignore[type-arg]
    show_full_result_count = False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Model | None = None) -> bool:
        return False


_COLUMNS: dict[type[Model], tuple[str, ...]] = {
    models.Study: ("name", "state", "mode", "created_at"),
    models.Membership: ("study", "user", "role"),
    models.Rater: ("name", "study", "source", "stage", "pages_done", "barred"),
    models.Judgment: ("id", "study", "rater", "item_id", "counted", "created_at"),
    models.Exclusion: ("id", "rater", "reason", "created_at", "undone_at"),
    Job: ("title", "state", "attempt", "created_at"),
    AuditEvent: ("action", "study_id", "actor", "detail", "created_at"),
}

site = Site()
site.register(User, Accounts)
for model, columns in _COLUMNS.items():
    related = [field.name for field in model._meta.fields if field.is_relation]
    shown = [name for name in related if name in columns]
    site.register(model, Inspection, list_display=columns, list_select_related=shown)
