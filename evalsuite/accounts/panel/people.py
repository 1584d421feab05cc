"""An administrator's list of researchers."""

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.http import HttpResponse
from django.shortcuts import redirect, render

from evalsuite.accounts.users import add_user, reset_password, set_active
from evalsuite.core.errors import InputError
from surveys.panel.frame import (
    GET_AND_POST,
    POST,
    Menu,
    PanelRequest,
    errors_in,
    form_for,
    page,
    paged,
    searched,
)

_PERSON = {"person": User}


class PersonForm(forms.Form):
    name = forms.CharField(max_length=150)
    admin = forms.BooleanField(label="An administrator, who owns every study", required=False)


@page("accounts/", methods=GET_AND_POST, superuser=True, link=Menu("Accounts", order=90))
def people(request: PanelRequest) -> HttpResponse:
    form = form_for(request, PersonForm)
    if form.is_valid():
        with errors_in(form):
            return _password_page(request, *add_user(**form.cleaned_data))
    rows = paged(request, searched(request, User.objects.order_by("username"), "username"))
    return render(request, "accounts/people.html", {"form": form, "rows": rows})


@page("accounts/<int:person>/password/", methods=POST, superuser=True, objects=_PERSON)
def person_password(request: PanelRequest, person: User) -> HttpResponse:
    return _password_page(request, person, reset_password(person))


@page("accounts/<int:person>/active/", methods=POST, superuser=True, objects=_PERSON)
def person_active(request: PanelRequest, person: User) -> HttpResponse:
    if person == request.user:
        raise InputError("You cannot switch off your own account.")
    set_active(person, active=request.POST.get("active") == "yes")
    messages.success(request, f"{person} can {'' if person.is_active else 'no longer '}sign in.")
    return redirect("people")


def _password_page(request: PanelRequest, person: User, password: str) -> HttpResponse:
    response = render(request, "accounts/password.html", {"person": person, "password": password})
    response["Cache-Control"] = "no-store"
    return response
