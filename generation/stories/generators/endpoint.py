"""Text from a server that speaks OpenAI's chat completions protocol."""

import os
import time
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import httpx

from evalsuite.core.errors import InputError
from generation.stories.generators import Generated
from generation.stories.settings import Sampling

#: Not OPENAI_API_KEY, which would then go to any other server that someone tries.
KEY_VARIABLE = "EVALSUITE_MODEL_KEY"
ATTEMPTS = 5
_PASSING_FAULTS = {408, 409, 429, 500, 502, 503, 504}
_THIS_MACHINE = {"localhost", "127.0.0.1", "::1"}


class EndpointGenerator:
    def __init__(self, model: str, address: str, *, concurrency: int) -> None:
        self.model = model
        self.concurrency = concurrency
        self.key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self.key.isascii() and self.key.isprintable()):
            raise InputError(f"{KEY_VARIABLE} has a character that no key has. Copy it again.")
        self.url = completions_url(address, has_key=bool(self.key))
        self.length_setting = "max_tokens"
        # One client for all batches, so that its connections are opened once.
        self.client = httpx.Client(
            headers={"Authorization": f"Bearer {self.key}"} if self.key else {},
            timeout=httpx.Timeout(300, connect=10),
            limits=httpx.Limits(max_connections=concurrency),
        )
        weakref.finalize(self, self.client.close)

    def generate(
        self, prompts: Sequence[str], *, sampling: Sampling, seeds: Sequence[int]
    ) -> Iterator[Generated]:
        with ThreadPoolExecutor(self.concurrency) as pool:
            # Requests cost money, so few are ever sent ahead of what the caller has taken.
            sent: deque[Future[Generated]] = deque()
            for prompt, seed in zip(prompts, seeds, strict=True):
                if len(sent) == self.concurrency:
                    yield sent.popleft().result()
                sent.append(pool.submit(self._ask, prompt, sampling, seed))
            while sent:
                yield sent.popleft().result()

    def _ask(self, prompt: str, sampling: Sampling, seed: int) -> Generated:
        length_setting = self.length_setting
        settings: dict[str, object] = {
            "temperature": sampling.temperature,
            "top_p": sampling.top_p,
            length_setting: sampling.max_tokens,
        }
        messages = [{"role": "user", "content": prompt}]
        reply = self._post({"model": self.model, "messages": messages, "seed": seed, **settings})
        # OpenAI's newer models refuse the older name, and many other servers know no other.
        renamed = reply.status_code == 400 and "max_completion_tokens" in reply.text
        if renamed and length_setting == "max_tokens":
            self.length_setting = "max_completion_tokens"
            return self._ask(prompt, sampling, seed)
        if not reply.is_success:
            raise self._refusal(reply, prompt)
        try:
            body = reply.json()
            text = (body["choices"][0]["message"]["content"] or "").strip()
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise InputError(
                f"{self.url} did not answer with a chat completion. Give the API's base address, "
                "which usually ends in /v1."
            ) from error
        revision = " ".join(str(body[k]) for k in ("model", "system_fingerprint") if body.get(k))
        return Generated(text, self.model, revision, settings, seed)

    def _post(self, body: dict[str, object]) -> httpx.Response:
        attempt = 0
        while True:
            attempt += 1
            wait_s = 2.0 ** (attempt - 2)
            try:
                reply = self.client.post(self.url, json=body)
            except httpx.TransportError as error:
                if attempt == ATTEMPTS:
                    raise InputError(
                        f"Cannot reach {self.url} ({type(error).__name__}). Check the address and "
                        "that the server is running."
                    ) from None
            else:
                if reply.status_code not in _PASSING_FAULTS or attempt == ATTEMPTS:
                    return reply
                if (asked := reply.headers.get("Retry-After", "")).isdecimal():
                    wait_s = min(float(asked), 120)
            time.sleep(wait_s)

    def _refusal(self, reply: httpx.Response, prompt: str) -> InputError:
        said = reply.text.replace(self.key, "[key]") if self.key else reply.text
        fix = "Check the model's name and the address, or try again later."
        if reply.status_code in (401, 403):
            fix = f"Set {KEY_VARIABLE} to a key for this server."
        elif reply.status_code in (400, 413, 422):
            fix = f"Check the settings, and the prompt that ends {prompt[-80:]!r}."
        return InputError(f"{self.url} answered {reply.status_code}: {said[:300]!r}. {fix}")


def completions_url(address: str, *, has_key: bool) -> httpx.URL:
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL as error:
        raise InputError(f"The endpoint's address cannot be read: {error}.") from error
    if not url.host or url.userinfo or url.query:
        raise InputError(
            "An endpoint's address is like https://host/v1, with no password or query. A key goes "
            f"in {KEY_VARIABLE}."
        )
    if has_key and url.scheme == "http" and url.host not in _THIS_MACHINE:
        raise InputError(
            f"{KEY_VARIABLE} would travel to {url.host} unencrypted. Use https, or unset it."
        )
    base = url.path.rstrip("/").removesuffix("/chat/completions")
    return url.copy_with(path=f"{base}/chat/completions")
