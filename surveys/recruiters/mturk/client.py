"""boto3's MTurk client, with each failure sorted by whether it may have taken effect."""

import logging
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import TYPE_CHECKING, TypeVar

from surveys.recruiters import calls
from surveys.recruiters.calls import Missing, OutcomeUnknown, Refused, Throttled, Unavailable

if TYPE_CHECKING:
    import boto3
    from botocore.exceptions import ClientError
    from mypy_boto3_mturk import MTurkClient

T = TypeVar("T")

_session_lock = threading.Lock()
_BAD_CREDENTIALS = {
    "AccessDeniedException",
    "ExpiredTokenException",
    "InvalidSignatureException",
    "UnrecognizedClientException",
}


@dataclass(frozen=True)
class Credentials:
    key_id: str = field(default=calls.STAND_IN_CREDENTIAL, repr=False)
    secret: str = field(default=calls.STAND_IN_CREDENTIAL, repr=False)
    session_token: str = field(default="", repr=False)

    @classmethod
    def from_environment(cls) -> "Credentials":
        """Only from there: boto3's own search could find an account that nobody chose."""
        return cls(
            calls.from_environment("AWS_ACCESS_KEY_ID", meaning="your MTurk access key"),
            calls.from_environment("AWS_SECRET_ACCESS_KEY", meaning="your MTurk secret key"),
            os.environ.get("AWS_SESSION_TOKEN", "").strip(),
        )


class Client:
    def __init__(self, endpoint: str, credentials: Credentials) -> None:
        self._endpoint, self._credentials = endpoint, credentials

    def read(self, request: Callable[["MTurkClient"], T]) -> T:
        """Also for a write whose repeat is harmless."""
        return calls.patiently(lambda: self._send(request), reads=True)

    def write(self, request: Callable[["MTurkClient"], T]) -> T:
        return calls.patiently(lambda: self._send(request), reads=False)

    def _send(self, request: Callable[["MTurkClient"], T]) -> T:
        from botocore import exceptions

        try:
            return request(_boto(self._endpoint, self._credentials))
        except exceptions.ClientError as error:
            raise self._failure(error) from None
        except exceptions.ParamValidationError as error:
            raise Refused(f"This is not a valid MTurk request. {error}") from None
        except (exceptions.EndpointConnectionError, exceptions.ConnectTimeoutError):
            raise Unavailable(f"MTurk could not be reached at {self._endpoint}.") from None
        except exceptions.BotoCoreError as error:
            raise OutcomeUnknown(f"MTurk's reply was lost ({type(error).__name__}).") from None

    def _failure(self, error: "ClientError") -> calls.PlatformError:
        details = error.response.get("Error", {})
        code = details.get("Code", "")
        turk_code = str(error.response.get("TurkErrorCode", "")).rpartition(".")[2]
        text = calls.without(
            f"MTurk answered {turk_code or code}: {details.get('Message', '')}",
            *vars(self._credentials).values(),
        )
        if code == "ThrottlingException":
            return Throttled(text)
        if code in _BAD_CREDENTIALS:
            return Unavailable(f"{text} Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")
        if code not in ("RequestError", "ValidationException", "ParameterValidationError"):
            return OutcomeUnknown(text)
        return Missing(text) if turk_code.endswith("DoesNotExist") else Refused(text)


@lru_cache(maxsize=8)
def _boto(endpoint: str, credentials: Credentials) -> "MTurkClient":
    from botocore.config import Config

    # Its debug log holds every request's headers.
    logging.getLogger("botocore").setLevel(logging.WARNING)
    config = Config(
        # A retry of botocore's own would hide that a first attempt was made.
        retries={"total_max_attempts": 1},
        connect_timeout=calls.TIMEOUT_SECONDS,
        read_timeout=calls.TIMEOUT_SECONDS,
        # The "auto" mode asks the instance metadata service where it runs.
        defaults_mode="legacy",  # type: ignore[arg-type]
        proxies={} if calls.is_loopback(endpoint) else None,
    )
    with _session_lock:
        return _session().client(
            "mturk",
            region_name="us-east-1",
            endpoint_url=endpoint,
            aws_access_key_id=credentials.key_id,
            aws_secret_access_key=credentials.secret,
            aws_session_token=credentials.session_token or None,
            config=config,
        )


@cache
def _session() -> "boto3.Session":
    """Shared, since it takes a while to load its models. It is not thread-safe."""
    import boto3

    return boto3.Session()
