"""Plotly's script, served from the installed package so that no page calls a third party."""

from django.http import HttpResponse

from evalsuite.core.layout.charts import plotly_gzipped
from surveys.panel.frame import PanelRequest, page


@page("assets/plotly.js")
def plotly_script(request: PanelRequest) -> HttpResponse:
    headers = {"Content-Encoding": "gzip", "Cache-Control": "private, max-age=31536000, immutable"}
    return HttpResponse(plotly_gzipped(), content_type="text/javascript", headers=headers)
