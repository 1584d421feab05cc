"""Logs as one JSON object a line, with the secret parts of addresses removed."""

import json
import logging
import re
from datetime import UTC, datetime

# A study's link (/s/, or /c/ with a platform's ids) or a rater's (/r/) lets anyone answer.
_SECRET_PATH = re.compile(r"(/[crs]/)[\w.:-]{12,}[^\s'\"]*")
_URL_PASSWORD = re.compile(r"(://[^/:@\s]*:)[^@\s]+@")


def redact(text: str) -> str:
    return _URL_PASSWORD.sub(r"\1…@", _SECRET_PATH.sub(r"\1…", text))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="seconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": redact(record.getMessage()),
        }
        if record.exc_info:
            entry["traceback"] = redact(self.formatException(record.exc_info))
        return json.dumps(entry, ensure_ascii=False)
