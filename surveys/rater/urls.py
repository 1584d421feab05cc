from django.urls import path

from surveys.rater import media, views

app_name = "rater"
urlpatterns = [
    path("r/<str:token>/", views.rater_page, name="page"),
    path("r/<str:token>/<int:step>/<int:position>", media.output_file, name="media"),
    path("s/<str:key>/", views.entry, name="entry"),
]
