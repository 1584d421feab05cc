"""A researcher's password and API tokens."""

from django import forms
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import PasswordChangeForm
from django.http import HttpResponse
from django.shortcuts import redirect, render

from evalsuite.accounts.models import ApiToken
from evalsuite.accounts.tokens import issue_token, revoke_token
from evalsuite.core.addresses import public_url
from surveys.panel.frame import GET_AND_POST, POST, PanelRequest, form_for, page


class TokenForm(forms.Form):
    label = forms.CharField(label="What is it for?", max_length=100)


@page("account/", methods=GET_AND_POST)
def account(request: PanelRequest) -> HttpResponse:
    form, secret = form_for(request, TokenForm), None
    if form.is_valid():
        form, secret = TokenForm(), issue_token(request.user, label=form.cleaned_data["label"])
    context = {
        "form": form,
        "secret": secret,
        "tokens": ApiToken.objects.filter(owner=request.user, revoked_at__isnull=True),
        "api_url": public_url("/api/studies", request),
    }
    response = render(request, "accounts/account.html", context)
    response["Cache-Control"] = "no-store"
    return response


@page("account/tokens/<int:token>/revoke/", methods=POST, objects={"token": ApiToken})
def token_revoke(request: PanelRequest, token: ApiToken) -> HttpResponse:
    revoke_token(token)
    messages.success(request, f"The token “{token.label}” no longer works.")
    return redirect("account")


@page("account/password/", methods=GET_AND_POST)
def password(request: PanelRequest) -> HttpResponse:
    form = PasswordChangeForm(request.user, request.POST if request.method == "POST" else None)
    form.fields["new_password1"].help_text = "At least 10 characters, and not a common password."
    if form.is_valid():
        update_session_auth_hash(request, form.save())
        messages.success(request, "Your password is changed, and your other logins have ended.")
        return redirect("account")
    context = {"title": "Change your password", "form": form, "submit": "Change password"}
    return render(request, "panel/form.html", context)
