"""The settings of logins, which evalsuite.settings takes in whole."""

from datetime import timedelta

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = "login"
# Cookies ignore the port, so Django's usual names would clash with other sites on localhost.
SESSION_COOKIE_NAME = "evalsuite_session"
CSRF_COOKIE_NAME = "evalsuite_csrf"
CSRF_FAILURE_VIEW = "evalsuite.core.layout.errors.stale_form"

AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 10},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]

AXES_VERBOSE = False
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
# Counting by name and address together keeps a stranger from locking a researcher out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_CLIENT_IP_CALLABLE = "evalsuite.core.addresses.client_address"
AXES_LOCKOUT_TEMPLATE = "accounts/locked.html"
AXES_ENABLE_ADMIN = False
