"""`evalsuite user ...` and `evalsuite token ...`"""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from evalsuite.cli.console import JsonFlag, note, open_home, print_json
from evalsuite.core.errors import InputError

if TYPE_CHECKING:
    from django.contrib.auth.models import User

app = typer.Typer()
user_app = typer.Typer(no_args_is_help=True, help="Researchers' accounts for the panel.")
token_app = typer.Typer(no_args_is_help=True, help="Tokens for the REST API.")
app.add_typer(user_app, name="user")
app.add_typer(token_app, name="token")

Account = Annotated[str, typer.Argument(metavar="NAME", help="The account's name.")]
# Never an argument, which would stay in the shell's history and show in the list of processes.
Ask = Annotated[
    bool, typer.Option("--ask", help="Type or pipe a password, in place of a generated one.")
]


def _user(name: str) -> "User":
    open_home()
    from evalsuite.accounts.users import find_user

    return find_user(name)


def _typed_password() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().rstrip("\r\n")


@user_app.command("add")
def add_user(
    name: Account,
    admin: Annotated[bool, typer.Option("--admin", help="Owns every study.")] = False,
    ask: Ask = False,
) -> None:
    """Add a researcher, and print their password."""
    open_home()
    from evalsuite.accounts import users

    _, password = users.add_user(name, password=_typed_password() if ask else None, admin=admin)
    print(f"Added {name}." if ask else f"Added {name}, with the password {password}")


@user_app.command("list")
def list_users(as_json: JsonFlag = False) -> None:
    """List the accounts."""
    open_home()
    from django.contrib.auth.models import User

    users = User.objects.order_by("username")
    if as_json:
        return print_json(
            [{"name": u.username, "admin": u.is_superuser, "active": u.is_active} for u in users]
        )
    lines = (
        user.username + " (administrator)" * user.is_superuser + " (off)" * (not user.is_active)
        for user in users
    )
    return print("\n".join(lines) or "No accounts yet. Add one with: evalsuite user add NAME")


@user_app.command()
def password(name: Account, ask: Ask = False) -> None:
    """Give an account a new password. It ends its logins, and any lockout."""
    user = _user(name)
    from evalsuite.accounts.users import reset_password

    new = reset_password(user, _typed_password() if ask else None)
    print("The password is changed." if ask else f"The password of {name} is now {new}")


@token_app.command("add")
def add_token(
    name: Account, label: Annotated[str, typer.Option(help="What it is for.")] = "command line"
) -> None:
    """Print a new token that acts as this account."""
    user = _user(name)
    from evalsuite.accounts.tokens import issue_token

    print(issue_token(user, label=label))
    note("Keep it now: only its hash is stored.")


@token_app.command("list")
def list_tokens(as_json: JsonFlag = False) -> None:
    """List the tokens that work."""
    open_home()
    from evalsuite.accounts.models import ApiToken

    tokens = ApiToken.objects.filter(revoked_at__isnull=True).select_related("owner")
    rows = [{"id": t.pk, "account": t.owner.username, "label": t.label} for t in tokens]
    if as_json:
        return print_json(rows)
    return print("\n".join("\t".join(map(str, row.values())) for row in rows) or "No tokens.")


@token_app.command()
def revoke(number: Annotated[int, typer.Argument(help="From `evalsuite token list`.")]) -> None:
    """Stop a token from working."""
    open_home()
    from evalsuite.accounts.models import ApiToken
    from evalsuite.accounts.tokens import revoke_token

    token = ApiToken.objects.filter(pk=number).first()
    if token is None:
        raise InputError(f"There is no token {number}. See: evalsuite token list")
    revoke_token(token)
    print(f"Revoked token {number}.")
