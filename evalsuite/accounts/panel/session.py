"""Signing in and out."""

from django.contrib.auth import logout as end_session
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from surveys.panel.frame import POST, PanelRequest, page, public_page

_login_view = LoginView.as_view(
    template_name="accounts/login.html", redirect_authenticated_user=True
)


@public_page("login/")
def login(request: HttpRequest) -> HttpResponseBase:
    return _login_view(request)


@page("logout/", methods=POST)
def logout(request: PanelRequest) -> HttpResponse:
    end_session(request)
    return redirect("login")
