from django.apps import AppConfig


class SavingsConfig(AppConfig):
    name = "analysis.savings"

    def ready(self) -> None:
        from analysis.savings import receivers  # noqa: F401
