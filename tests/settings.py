"""The product's settings, in a throwaway home."""

import atexit
import os
import shutil
import tempfile

os.environ["EVALSUITE_HOME"] = tempfile.mkdtemp(prefix="evalsuite-test-")
atexit.register(shutil.rmtree, os.environ["EVALSUITE_HOME"], ignore_errors=True)
for name in ("DATABASE_URL", "CELERY_BROKER_URL", "EVALSUITE_PUBLIC_URL", "EVALSUITE_S3_BUCKET"):
    os.environ.pop(name, None)

from evalsuite.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
