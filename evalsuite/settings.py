"""Django settings. Everything that varies comes from the environment; see docs/deployment.md."""

import logging
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ

from evalsuite.accounts.settings import *  # noqa: F403
from evalsuite.core.errors import InputError
from evalsuite.home import home_folder, secret_key
from evalsuite.packages import claim_packages

claim_packages()
env = environ.Env()

HOME: Path = home_folder()
SECRET_KEY = env.str("EVALSUITE_SECRET_KEY", default="") or secret_key(HOME)
DEBUG = False

# Addresses

PUBLIC_URL: str = env.str("EVALSUITE_PUBLIC_URL", default="").rstrip("/")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("EVALSUITE_HOSTS", default=[])]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]

# We serve plain HTTP, so an https address means that a proxy stands in front of us.
BEHIND_PROXY = PUBLIC_URL.startswith("https://")
if BEHIND_PROXY:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^health$"]
    SECURE_HSTS_SECONDS = 180 * 24 * 3600
# Sibling hosts and browsers' preload lists belong to the domain's owner, not to this program.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

NEW_RATERS_PER_ADDRESS_PER_HOUR: int = env.int("EVALSUITE_RATERS_PER_ADDRESS", default=500)
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000

# Applications

INSTALLED_APPS = [
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.contrib.humanize",
    "axes",
    "ninja",
    "evalsuite.core",
    "evalsuite.accounts",
    "surveys",
    "surveys.recruiters",
    "analysis",
    "analysis.savings",
    "generation",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.common.CommonMiddleware",
    "surveys.rater.middleware.raters_first",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "evalsuite.core.layout.guard.guard",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "evalsuite.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
TIME_ZONE = "UTC"
USE_I18N = False

# Accounts

AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]

# Database

DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES: dict[str, dict[str, Any]]
if database_url := env.str("DATABASE_URL", default=""):
    if not database_url.startswith(("postgres://", "postgresql://", "sqlite://")):
        raise InputError("DATABASE_URL should look like postgres://user:password@host/name.")
    DATABASES = {"default": env.db("DATABASE_URL")}
else:
    DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": HOME / "db.sqlite3"}}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    DATABASES["default"]["CONN_MAX_AGE"] = None
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; "
        "PRAGMA cache_size=-65536",
    }
else:
    DATABASES["default"]["CONN_HEALTH_CHECKS"] = True
    DATABASES["default"].setdefault("OPTIONS", {}).update(
        pool={"min_size": 1, "max_size": 12, "timeout": 10}
    )

# Files

STATIC_URL = "/static/"
# Static files are served from the packages, so that there is no step to collect them.
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 3600
MEDIA_ROOT = HOME / "files"
STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}
if bucket := env.str("EVALSUITE_S3_BUCKET", default=""):
    STORAGES["default"] = {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {"bucket_name": bucket, "file_overwrite": False},
    }

# Jobs

BROKER_URL: str = (
    env.str("CELERY_BROKER_URL", default="") or f"sqla+sqlite:///{HOME / 'broker.sqlite3'}"
)
JOB_HEARTBEAT_SECONDS: float = env.float("EVALSUITE_HEARTBEAT_SECONDS", default=5.0)

# The only models, folders and endpoints that the panel's users may choose.
EVALSUITE_GENERATORS: list[str] = env.list(
    "EVALSUITE_GENERATORS", default=["HuggingFaceTB/SmolLM2-135M-Instruct"]
)

# What the scheduler calls, and how many seconds apart. Each is safe to call twice at once.
SCHEDULE: dict[str, float] = {
    "evalsuite.core.jobs.sweep_jobs": JOB_HEARTBEAT_SECONDS,
    "evalsuite.core.broker.prune_delivered": 600,
    "surveys.leasing.expire_all_leases": 30,
    "surveys.recruiters.sync.sync_due": 5,
    "analysis.savings.schedule.take_due_looks": 5,
    "analysis.staging.discard_abandoned": 60,
    "generation.rounds.advance_rounds": 5,
}

LOG_LEVEL: str = env.str("EVALSUITE_LOG_LEVEL", default="").upper() or "WARNING"
if LOG_LEVEL not in logging.getLevelNamesMapping():
    raise InputError("EVALSUITE_LOG_LEVEL should be DEBUG, INFO, WARNING or ERROR.")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "evalsuite.core.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": LOG_LEVEL},
    "loggers": {"django": {"handlers": [], "level": "ERROR"}},
}
