"""The panel, the API and the admin. Apps declare their routes through surveys.panel.frame."""

from importlib import import_module
from pkgutil import walk_packages

from django.urls import path

from evalsuite.accounts.admin_site import site
from evalsuite.api import build_api
from surveys.panel.frame.pages import PAGES

for name in ("evalsuite.accounts.panel", "surveys.panel", "analysis.panel", "generation.panel"):
    for module in walk_packages(import_module(name).__path__, f"{name}."):
        import_module(module.name)

urlpatterns = [
    *(pattern for pattern, _ in PAGES.values()),
    path("api/", build_api().urls),
    path("admin/", site.urls),
]
