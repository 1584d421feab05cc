from django.urls import path

from surveys.recruiters import views

app_name = "recruiters"
urlpatterns = [
    path("c/<str:key>/", views.entry, name="entry"),
    path("c/<str:key>/hook/", views.webhook, name="webhook"),
]
