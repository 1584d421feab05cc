"""Prolific's webhooks. One only brings the next sync forward, so a repeat or a loss is harmless."""

import base64
import hashlib
import hmac
from collections.abc import Mapping
from contextlib import suppress

from surveys.recruiters.calls import OutcomeUnknown, Refused
from surveys.recruiters.models import Recruitment
from surveys.recruiters.prolific import replies
from surveys.recruiters.prolific.client import Client, read_reply

EVENT = "submission.status.change"


def signature(secret: str, timestamp: str, body: bytes) -> bytes:
    return base64.b64encode(hmac.digest(secret.encode(), timestamp.encode() + body, hashlib.sha256))


def is_signed(recruitment: Recruitment, headers: Mapping[str, str], body: bytes) -> bool:
    secret = recruitment.notes.get("hook_secret")
    if not secret:
        return False
    expected = signature(secret, headers.get("X-Prolific-Request-Timestamp", ""), body)
    return hmac.compare_digest(expected, headers.get("X-Prolific-Request-Signature", "").encode())


def subscribe(client: Client, recruitment: Recruitment, workspace: str) -> None:
    """Tried once. If it fails, as it may when another program has the hook, we only poll."""
    wish = {
        "event_type": EVENT,
        "target_url": f"{recruitment.entry_url}hook/",
        "workspace_id": workspace,
    }
    with suppress(Refused, OutcomeUnknown):
        recruitment.note(hook_secret=_secret(client, workspace))
        made = client.write("POST", "/hooks/subscriptions/", wish)
        hook_id = read_reply(made, replies.Subscription).id
        recruitment.note(hook_id=hook_id)
        handshake = {"secret": made.headers.get("X-Hook-Secret", "")}
        client.write("POST", f"/hooks/subscriptions/{hook_id}/", handshake, harmless=True)
    recruitment.note(hook_id=recruitment.notes.get("hook_id", ""))


def unsubscribe(client: Client, recruitment: Recruitment) -> None:
    with suppress(Refused):
        client.write("DELETE", f"/hooks/subscriptions/{recruitment.notes['hook_id']}/", {})
    recruitment.note(hook_id="", hook_secret="")


def _secret(client: Client, workspace: str) -> str:
    """A new secret would replace the one that the workspace's other hooks are signed with."""
    for secret in client.get_all("/hooks/secrets/", replies.Secret, workspace_id=workspace):
        return secret.value
    return client.post("/hooks/secrets/", {"workspace_id": workspace}, replies.Secret).value
