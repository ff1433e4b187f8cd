"""`moonlet playground`: watch a network learn, in the browser."""

import threading
from typing import Annotated

from typer import Argument, Option

from moonlet.cli.options import reads_tables
from moonlet.cli.output import complain, show_notes
from moonlet.errors import MoonletError
from moonlet.io.options import ReadOptions

USUAL_PORT = 8642  # The same from one day to the next, so that bookmarked settings open.


@reads_tables
def playground(
    reading: ReadOptions,
    file: Annotated[
        str | None, Argument(metavar="FILE", help="A CSV, Excel or Parquet file to start with.")
    ] = None,
    port: Annotated[
        int | None,
        Option(metavar="N", min=0, max=65535, help=f"By default {USUAL_PORT}, or any free one."),
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Watch a network learn in your browser, on toy data or your own table."""
    import webbrowser

    from moonlet.playground.server import HOST, listen, make_app, make_server
    from moonlet.playground.table import OwnTable

    table = None if file is None else OwnTable(file, reading)
    show_notes(table.notes if table else ())
    try:
        listener = listen(USUAL_PORT if port is None else port)
    except MoonletError:
        if port is not None:
            raise
        listener = listen(0)
    with listener:
        server = make_server(make_app(table, reading))
        address = f"http://{HOST}:{listener.getsockname()[1]}/"
        print(f"The playground is at {address}", flush=True)
        complain("Press Ctrl-C to stop it.")
        if not no_browser:  # On a thread, as opening a terminal's browser waits for it to close.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.run([listener])
