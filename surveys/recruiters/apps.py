from django.apps import AppConfig


class RecruitersConfig(AppConfig):
    name = "surveys.recruiters"

    def ready(self) -> None:
        from surveys.recruiters import receivers  # noqa: F401
