"""The product's settings, in a throwaway home."""

import atexit
import os
import shutil
import tempfile

os.environ["EVALSUITE_HOME"] = tempfile.mkdtemp(prefix="evalsuite-test-")
atexit.register(shutil.rmtree, os.environ["EVALSUITE_HOME"], ignore_errors=True)
for name in ("DATABASE_URL", "CELERY_BROKER_URL", "EVALSUITE_PUBLIC_URL", "EVALSUITE_S3_BUCKET"):
    os.environ.pop(name, None)

if "TEST_DATABASE_URL" in os.environ:
    os.environ["DATABASE_URL"] = os.environ["TEST_DATABASE_URL"]

from evalsuite.settings import *  # noqa: E402, F403
from evalsuite.settings import DATABASES, HOME  # noqa: E402

if "TEST_DATABASE_URL" not in os.environ:
    # A file, not memory, so that threads have connections of their own as they do in use.
    DATABASES["default"]["TEST"] = {"NAME": str(HOME / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
