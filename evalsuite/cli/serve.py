"""`demo`, `serve`, and the three processes that `serve` runs."""

from typing import Annotated

import typer

from evalsuite.cli.console import open_home

app = typer.Typer()

Host = Annotated[str, typer.Option(help="The address to listen on; 0.0.0.0 is the whole network.")]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")]
SCALING = "Scaling out"


@app.command()
def demo(
    serving: Annotated[
        bool, typer.Option("--serve/--no-serve", help="Start the server afterwards.")
    ] = True,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: 8000, or the next that is free.")
    ] = None,
) -> None:
    """Run the whole loop on the sample stories, with simulated raters."""
    open_home()
    from evalsuite import supervisor
    from evalsuite.demo import ACCOUNT, run_demo

    host = "127.0.0.1"
    if serving and port:
        supervisor.check_port(host, port)
    made = run_demo(lambda paragraph: print(paragraph, end="\n\n", flush=True))
    login = f"Login:       {ACCOUNT}\nPassword:    {made.password}"

    def announce(address: str) -> None:
        print(f"Panel:       {address}\n{login}\nRater link:  {address}{made.entry_path}")
        print("Ctrl-C stops the server.", flush=True)

    if serving:
        supervisor.serve(host=host, port=port or supervisor.free_port(host), on_ready=announce)
    else:
        print(f"To look around, run `evalsuite serve`.\n{login}")


@app.command()
def serve(port: Port = 8000, host: Host = "127.0.0.1") -> None:
    """Run the web server, the job worker and the scheduler."""
    open_home()
    from evalsuite import supervisor
    from evalsuite.accounts.users import ensure_first_account

    supervisor.check_port(host, port)
    login = ensure_first_account()

    def announce(address: str) -> None:
        if login:
            print(f"Log in as {login[0]} with the password {login[1]} (shown only this once)")
        print(f"Serving on {address} (Ctrl-C stops it)", flush=True)

    supervisor.serve(host=host, port=port, on_ready=announce)


@app.command(rich_help_panel=SCALING)
def web(
    port: Port = 8000,
    host: Host = "127.0.0.1",
    processes: Annotated[int, typer.Option(min=1, help="More than one suits PostgreSQL.")] = 1,
) -> None:
    """Run the web server alone."""
    _start_process()
    from evalsuite.processes import run_web

    run_web(host=host, port=port, processes=processes)


@app.command(rich_help_panel=SCALING)
def worker(
    queues: Annotated[str, typer.Option(help="The queues to serve.")] = "default,gpu",
    concurrency: Annotated[int, typer.Option(min=1, help="Jobs at a time.")] = 2,
) -> None:
    """Run a Celery worker alone."""
    _start_process()
    from evalsuite.processes import run_worker

    run_worker(queues=queues.split(","), concurrency=concurrency)


@app.command(rich_help_panel=SCALING)
def scheduler() -> None:
    """Run the periodic actions alone: expiring leases, resuming jobs, syncing platforms."""
    _start_process()
    from evalsuite.processes import run_scheduler

    run_scheduler()


def _start_process() -> None:
    from evalsuite.supervisor import die_with_supervisor

    die_with_supervisor()
    open_home()
