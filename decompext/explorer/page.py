"""The page's layout. Names of files and classes only ever enter it as text, which Shiny's tags escape."""

import base64
import re
from importlib import resources

from markdown_it import MarkdownIt
from shiny import ui
from shiny.ui import Tag, tags

from . import TOPICS
from .drawing import equation
from .sources import MAX_MEGABYTES, MAX_SIZE, SAMPLES
from .view import Choice, Picture, Scene, Slider, View

OWN_IMAGE = "own"  # the entry of the list of images that stands for the user's file


def tab_id(topic: str) -> str:
    return re.sub(r"\W", "_", topic.lower())


def _data_url(kind: str, data: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _control(identifier: str, control: Slider | Choice) -> Tag:
    if isinstance(control, Choice):
        return ui.input_select(identifier, control.label, list(control.options))
    animation = ui.AnimationOptions(interval=300) if control.plays else False
    return ui.input_slider(
        identifier, control.label, control.low, control.high, control.start, step=control.step, animate=animation
    )


def _file_input(kind: str, label: str) -> Tag:
    """page.js turns away a file over the limit before the browser has sent any of it."""
    field = ui.input_file(f"{kind}_file", label, button_label="Open…", placeholder="")
    return tags.div(field, class_="file", data_kind=kind, data_limit=str(MAX_MEGABYTES[kind] * 10**6))


def _view(view: View) -> Tag:
    controls = [_control(f"{view.name}_{name}", control) for name, control in view.controls.items()]
    if view.uses_model:
        controls.insert(0, _file_input("model", "Your model"))
    saving = [
        ui.download_button(f"{view.name}_save_{name}", f"Save the {name}", class_="btn-sm btn-outline-secondary")
        for name in view.saves
    ]
    formulas = [tags.img(src=_data_url("svg+xml", equation(tex)), alt=tex) for tex in view.equations]
    return tags.section(
        # Shiny's own renderer also looks for bare links, which we have none of, and fails with linkify-it-py 3.
        tags.div(ui.markdown(view.introduction, render_func=MarkdownIt("commonmark").render), class_="introduction"),
        tags.div(*controls, tags.div(*saving, class_="saving"), class_="controls"),
        tags.div(ui.output_ui(f"{view.name}_progress"), ui.output_ui(f"{view.name}_scene"), class_="scene"),
        tags.div(*formulas, tags.p(view.symbols), class_="equations"),
        tags.div(
            tags.h2("What to try"),
            tags.ul(*map(tags.li, view.suggestions)),
            tags.p(f"In lesson {view.lesson} of ", tags.code("decompext lessons"), " you write this yourself."),
            tags.h2("The same in Python"),
            ui.output_code(f"{view.name}_code"),
            class_="notes",
        ),
        id=view.name,
        class_="view",
    )


def _topic(topic: str, views: tuple[View, ...]) -> ui.TagChild:
    if len(views) == 1:
        return _view(views[0])
    return ui.navset_pill(*(ui.nav_panel(view.title, _view(view), value=view.name) for view in views), id=tab_id(topic))


def image_choices(has_own: bool) -> dict[str, str]:
    return ({OWN_IMAGE: "Your image"} if has_own else {}) | {name: name for name in SAMPLES}


def layout(has_own_image: bool) -> Tag:
    files = resources.files(__package__)
    return ui.page_fluid(
        ui.head_content(tags.link(rel="icon", href="data:,"), tags.style(ui.HTML((files / "page.css").read_text()))),
        ui.busy_indicators.use(spinners=False, pulse=False, fade=False),
        tags.header(
            tags.h1("decompext explorer"),
            ui.input_select("image", "Image", image_choices(has_own_image)),
            _file_input("image", f"Your own, shrunk to {MAX_SIZE} pixels"),
        ),
        ui.output_ui("notice"),
        ui.navset_underline(
            *(ui.nav_panel(topic, _topic(topic, views)) for topic, views in TOPICS.items()), id="topic"
        ),
        tags.script(ui.HTML((files / "page.js").read_text())),
        title="decompext explorer",
        lang="en",
    )


def _figure(picture: Picture) -> Tag:
    image = tags.img(src=_data_url("png", picture.png), alt=picture.caption, draggable="false")
    classes = "clickable" if picture.clickable else None
    return tags.figure(image, tags.figcaption(picture.caption), data_picture=picture.name, class_=classes)


def scene(shown: Scene) -> Tag:
    pictures = tags.div(*map(_figure, shown.pictures), class_="pictures")
    return tags.div(*map(message, shown.doubts), tags.p(shown.summary, class_="summary"), pictures)


def message(text: str) -> Tag:
    return tags.div(text if text.endswith(".") else f"{text}.", class_="alert alert-warning", role="alert")


def progress() -> Tag:
    """page.css holds this back for a moment, so that it shows only when the wait is long."""
    return tags.div(
        tags.span(class_="spinner-border spinner-border-sm"),
        " Working… The first use of a view is slow, because its code has to be compiled.",
        class_="working",
        role="status",
    )
