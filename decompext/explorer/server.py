"""Connecting the page's controls to the views, and serving the page to this computer alone."""

import asyncio
import io
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import tifffile
import uvicorn
from shiny import App, Inputs, Outputs, Session, reactive, render, req, ui
from starlette.datastructures import Headers
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from .._messages import without_advice
from ..images.own_output import MARK
from . import TOPICS, page
from .sources import SAMPLES, Source, UserFile, check_file_size, from_file, sample
from .view import Scene, View

LOOPBACK = "127.0.0.1"
# The views run beside the server, which stays free to answer. They share one thread, as matplotlib needs.
_worker = ThreadPoolExecutor(1)


def _attempt(view: View, arguments: dict[str, Any]) -> Scene | str:
    """The view's scene, or the reason that there is none."""
    try:
        return view.show(**arguments)
    except (ValueError, OSError, ImportError, MemoryError) as error:
        return f"This cannot be shown: {without_advice(error)}"


def _connect_view(
    view: View, input: Inputs, output: Outputs, is_open: Callable[[], bool], files: dict[str, Callable[[], Any]]
) -> None:
    """Keep one view up to date with its controls, while its tab is open."""
    shown: reactive.Value[Scene | str | None] = reactive.value(None)
    asked: dict[str, Any] = {}

    @reactive.extended_task
    async def work(arguments: dict[str, Any]) -> Scene | str:
        return await asyncio.wrap_future(_worker.submit(_attempt, view, arguments))

    @reactive.effect
    def follow_controls() -> None:
        # While one scene is being made, changes wait. Only the latest is then made, so a drag builds no queue.
        if work.status() == "running":
            return
        if work.status() != "initial":
            shown.set(work.result())
        if is_open():
            wanted = {name: control.checked(input[f"{view.name}_{name}"]()) for name, control in view.controls.items()}
            wanted |= {"source": files["image"]()} if view.uses_image else {}
            wanted |= {"model": files["model"]()} if view.uses_model else {}
            if wanted != asked:
                asked.update(wanted)
                work(wanted)

    @reactive.effect
    @reactive.event(input[f"{view.name}_pick"])
    def move_sliders_to_click() -> None:
        for name, percent in zip(("across", "down"), input[f"{view.name}_pick"](), strict=True):
            ui.update_slider(f"{view.name}_{name}", value=float(view.controls[name].checked(percent)))

    def current_scene() -> Scene:
        req(isinstance(scene := shown(), Scene))
        assert isinstance(scene, Scene)
        return scene

    @output(id=f"{view.name}_progress", suspend_when_hidden=False)
    @render.ui
    def progress() -> ui.TagChild:
        return page.progress() if work.status() == "running" else None

    @output(id=f"{view.name}_scene", suspend_when_hidden=False)
    @render.ui
    def scene() -> ui.TagChild:
        return page.message(found) if isinstance(found := shown(), str) else page.scene(current_scene())

    @output(id=f"{view.name}_code", suspend_when_hidden=False)
    @render.code
    def code() -> str:
        return current_scene().code

    def offer(layer: str) -> None:
        @output(id=f"{view.name}_save_{layer}")
        @render.download_button(filename=f"{layer}.tiff", media_type="image/tiff")
        def save() -> Iterator[bytes]:
            tifffile.imwrite(
                file := io.BytesIO(), current_scene().results[layer], photometric="minisblack", description=MARK
            )
            yield file.getvalue()

    for layer in view.saves:
        offer(layer)


def _connect_files(input: Inputs, output: Outputs, given: Source | None) -> dict[str, Callable[[], Any]]:
    """The chosen image and the user's model. A file that cannot be used leaves them as they were."""
    own_image: reactive.Value[Source | None] = reactive.value(given)
    model: reactive.Value[UserFile | None] = reactive.value(None)
    refusal = reactive.value("")

    def uploaded(kind: str) -> UserFile:
        file = input[f"{kind}_file"]()[0]
        check_file_size(file["name"], file["size"], kind)
        return UserFile(file["datapath"], file["name"])

    def on(event: str, action: Callable[[], object]) -> None:
        @reactive.effect
        @reactive.event(input[event])
        def act() -> None:
            try:
                action()
                refusal.set("")
            except (ValueError, ImportError, MemoryError) as error:
                refusal.set(f"That file cannot be used. {without_advice(error)}")

    on("image_file", lambda: own_image.set(from_file(uploaded("image"))))
    on("model_file", lambda: model.set(uploaded("model")))
    on("too_large", lambda: check_file_size(*input.too_large()))
    on("image", lambda: None)  # choosing another image clears the message

    @reactive.effect
    def list_own_image() -> None:
        if own_image() is not None:
            ui.update_select("image", choices=page.image_choices(True), selected=page.OWN_IMAGE)

    def image() -> Source:
        if input.image() in SAMPLES:
            return sample(input.image())
        return own_image() or sample(next(iter(SAMPLES)))

    @output
    @render.ui
    def notice() -> ui.TagChild:
        texts = [refusal()] if refusal() else [f"{image().name}: {doubt}" for doubt in image().doubts]
        return ui.TagList(*map(page.message, texts))

    return {"image": image, "model": model}


def _same_origin_only(app: ASGIApp) -> ASGIApp:
    """A browser lets any site's script open a socket to this computer. Refuse all but our own page's."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=scope.get("headers", []))
        if headers.get("origin") in (None, f"http://{headers.get('host')}"):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse("Only the explorer's own page may ask this.", 403)(scope, receive, send)

    return TrustedHostMiddleware(guarded, [LOOPBACK, "localhost"])


def application(given: Source | None) -> ASGIApp:
    """The explorer, which opens on the given image, or else on a sample."""

    def connect(input: Inputs, output: Outputs, session: Session) -> None:
        files = _connect_files(input, output, given)
        for topic, views in TOPICS.items():
            for view in views:

                def is_open(topic: str = topic, name: str = view.name) -> bool:
                    return input.topic() == topic and (len(TOPICS[topic]) == 1 or input[page.tab_id(topic)]() == name)

                _connect_view(view, input, output, is_open, files)

    return _same_origin_only(App(page.layout(given is not None), connect))


def listen(port: int) -> socket.socket:
    """A socket that only this computer can reach. Port 0 means any free one."""
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise ValueError(f"port {port} cannot be used ({error.strerror}); choose another --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each small message could wait for 40 ms
    return listener


def serve(app: ASGIApp, listener: socket.socket) -> None:
    """Answer until the process is told to stop."""
    settings = uvicorn.Config(app, log_level="warning", ws_per_message_deflate=False, timeout_graceful_shutdown=1)
    uvicorn.Server(settings).run([listener])
