from django.urls import include, path

from evalsuite.operations.health import health

urlpatterns = [
    path("", include("surveys.rater.urls")),
    path("", include("surveys.recruiters.urls")),
    path("health", health, name="health"),
    # Named, not included, so that a process which serves only raters never loads the panel.
    path("", ("evalsuite.panel_urls", None, None)),  # type: ignore[arg-type]
]

handler400 = "evalsuite.core.layout.errors.bad_request"
handler403 = "evalsuite.core.layout.errors.forbidden"
handler404 = "evalsuite.core.layout.errors.not_found"
handler500 = "evalsuite.core.layout.errors.server_error"
