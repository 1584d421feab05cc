"""Prolific's webhooks. One only brings the next sync forward, so a repeat or a loss is harmless."""

import base64
import hashlib
import hmac
from collections.abc import Mapping
from contextlib import suppress

from surveys.recruiters.calls import Missing, Refused
from surveys.recruiters.models import Recruitment
from surveys.recruiters.prolific import replies
from surveys.recruiters.prolific.client import Client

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
    """A workspace that refuses, as it may when another program has the hook, is only polled."""
    try:
        recruitment.note(hook_secret=_secret(client, workspace))
        target = f"{recruitment.entry_url}hook/"
        # One whose confirmation was lost is of no use: its handshake is not given out again.
        for old in list(
            client.get_all("/hooks/subscriptions/", replies.Subscription, workspace_id=workspace)
        ):
            if old.target_url == target:
                client.write("DELETE", f"/hooks/subscriptions/{old.id}/", {})
        wish = {"event_type": EVENT, "target_url": target, "workspace_id": workspace}
        made = client.write("POST", "/hooks/subscriptions/", wish)
        hook_id = made.json()["id"]
        handshake = {"secret": made.headers.get("X-Hook-Secret", "")}
        client.write("POST", f"/hooks/subscriptions/{hook_id}/", handshake)
    except Refused:
        hook_id = ""
    recruitment.note(hook_id=hook_id)


def unsubscribe(client: Client, recruitment: Recruitment) -> None:
    with suppress(Missing):
        client.write("DELETE", f"/hooks/subscriptions/{recruitment.notes['hook_id']}/", {})
    recruitment.note(hook_id="", hook_secret="")


def _secret(client: Client, workspace: str) -> str:
    """A new secret would replace the one that the workspace's other hooks are signed with."""
    for secret in client.get_all("/hooks/secrets/", replies.Secret, workspace_id=workspace):
        return secret.value
    return client.post("/hooks/secrets/", {"workspace_id": workspace}, replies.Secret).value
