"""Fonts for users' text in scripts that Matplotlib's own font lacks, such as Chinese and Japanese."""

import functools

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from .._messages import notify_once


def use_fonts_for_its_text(figure: Figure) -> None:
    """Add installed fonts to each text's own, which Matplotlib then tries in turn for every letter."""
    for axes in figure.axes:  # the ticks' texts are only filled in when they are asked for
        axes.get_xticklabels()
        axes.get_yticklabels()
    texts = figure.findobj(Text)
    letters = {letter for text in texts for letter in text.get_text() if letter.isprintable() and not letter.isascii()}
    if not letters:
        return
    usual = font_manager.findfont(font_manager.FontProperties())
    families, lacking = _families_for(frozenset(letters - _letters_in(usual, letters)))
    for text in texts if families else ():
        text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))
    if lacking:
        notify_once(
            f"No installed font has the letters {''.join(sorted(lacking)[:10])}, so charts show boxes for them. "
            "The tables are not affected. Install a font that has them, such as one of the Noto family"
        )


def _letters_in(font_file: str, letters: set[str]) -> set[str]:
    try:
        font = FT2Font(font_file)
    except (OSError, RuntimeError):  # the font is damaged, or was removed after Matplotlib listed it
        return set()
    return {letter for letter in letters if font.get_char_index(ord(letter))}


@functools.cache
def _families_for(letters: frozenset[str]) -> tuple[list[str], set[str]]:
    """Few families that between them have these letters, and the letters that none has."""
    if not letters:
        return [], set()
    lacking = set(letters)
    families = []
    covered = {font.name: _letters_in(font.fname, lacking) for font in _installed_fonts()}
    while lacking:
        best = max(sorted(covered), key=lambda family: len(covered[family] & lacking))
        if not covered[best] & lacking:
            break
        families.append(best)
        lacking -= covered[best]
    return families, lacking


@functools.cache
def _installed_fonts() -> list[font_manager.FontEntry]:
    """Matplotlib keeps its list of fonts on disk, so one that was installed since then must be added."""
    manager = font_manager.fontManager
    for file in sorted(set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}):
        try:
            manager.addfont(file)
        except (OSError, RuntimeError, ValueError):  # such as a font of bitmaps, which Matplotlib cannot draw
            continue
    # The "Last Resort" font has every letter, but draws a box for each.
    upright = [font for font in manager.ttflist if font.style == "normal"]
    return [font for font in upright if not font.name.replace(" ", "").lstrip(".").startswith("LastResort")]
