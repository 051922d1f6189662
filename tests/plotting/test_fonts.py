"""Class names in scripts that Matplotlib's own font lacks."""

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from decompext.plotting import fonts
from decompext.plotting.style import new_figure, rendered

LETTERS = "\U00030000\U00030001"  # Chinese, and so rare that no font of the system will have them


def triangle(height):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((0, height))
    pen.lineTo((900, 0))
    pen.closePath()
    return pen.glyph()


@pytest.fixture
def newly_installed_font(tmp_path, monkeypatch):
    builder, glyphs = FontBuilder(1000), {".notdef": triangle(1), "low": triangle(300), "high": triangle(800)}
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(dict(zip(map(ord, LETTERS), ["low", "high"], strict=True)))
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Triangles", "styleName": "Regular", "psName": "Triangles"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(tmp_path / "triangles.ttf")
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [str(tmp_path / "triangles.ttf")])
    monkeypatch.setattr(font_manager.fontManager, "ttflist", list(font_manager.fontManager.ttflist))
    fonts._installed_fonts.cache_clear()
    yield
    fonts._installed_fonts.cache_clear()


def chart(name):
    with new_figure(1.5, 1) as figure:
        figure.add_subplot().barh([name], [1])
    return rendered(figure, "png")


def test_names_are_drawn_with_an_installed_font_that_has_them(newly_installed_font, caplog):
    assert chart(LETTERS[0]) != chart(LETTERS[1]) and not caplog.text


def test_letters_that_no_font_has_are_named(caplog):
    chart("\U00030002")
    assert "No installed font has the letters \U00030002" in caplog.text
