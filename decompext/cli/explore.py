"""`explore`."""

from pathlib import Path
from typing import Annotated

import typer

from .common.console import say


def explore(
    image: Annotated[Path | None, typer.Argument(help="The image to start on, in place of a sample.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 means any free one.")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the page's address.")] = False,
) -> None:
    """Move the algorithms' controls on a page in your browser. It is served to this computer alone."""
    import threading
    import webbrowser
    from importlib.util import find_spec

    if find_spec("shiny") is None:
        raise ImportError("the explorer needs the `explore` extra: in decompext's folder, run pip install '.[explore]'")
    from ..explorer.server import LOOPBACK, application, listen, serve
    from ..explorer.sources import UserFile, from_file

    given = None if image is None else from_file(UserFile(str(image), str(image)))
    with listen(port) as listener:
        app = application(given)
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        print(address, flush=True)
        say("The explorer is at that address. Press Ctrl-C to stop it.")
        if not no_browser:  # in a thread, since some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        serve(app, listener)
