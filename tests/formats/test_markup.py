"""The text and offsets that are extracted from HTML, Markdown and subtitles."""

import io
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mln_srl.errors import UserError
from mln_srl.formats.markup import find_markup
from mln_srl.formats.sources import InputOptions, parse_units

SRT = """1
00:00:01,000 --> 00:00:02,000
{\\an8}<i>El niño</i> del
barrio

2
00:00:02,100 --> 00:00:03,000
compró pan.

3
00:00:03,000 --> 00:00:04,000
- ¿Viene?
- No sé

4
00:01:00,000 --> 00:01:01,000
otra escena
"""
VTT = """WEBVTT

NOTE Ana escribió esto

STYLE
::cue { color: red }

intro
00:01.000 --> 00:02.000 align:start
<v Ana>Eva <00:01.500><c.red>vendi&oacute;</c>

00:02.000 --> 00:03.000
su coche.
"""


def extract(format_name, source, on_error=pytest.fail, lines=False):
    return list(parse_units(io.StringIO(source, ""), "f", InputOptions(format=format_name, lines=lines), on_error))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("format_name", "source", "expected"),
    [
        ("html", "<p>El alcalde dimite</p><p>Ana vino</p>", ["El alcalde dimite", "Ana vino"]),
        ("html", "Ana ven<b>di</b>&#243; pan &amp; sal,\n   si 2 < 3 &copy", ["Ana vendió pan & sal, si 2 < 3 ©"]),
        ("html", "<!doctype html><title>Hoy</title><script>if (a<b) x('<p>No')</script><style>p{}</style>", ["Hoy"]),
        ("html", "<li>Usa <code>ls</code><pre>rm\n<b>x</b></pre><!-- no --><![if x]><td>Sí", ["Usa ls", "Sí"]),
        ("html", "<svg><svg/><svg>a</svg>b</svg>Uno<br><br>Dos <a title='a>b'>tres</a>", ["Uno", "Dos tres"]),
        ("markdown", "Él vendió [su coche](https://x.es/a). _Luis_\n**no** \\*", ["Él vendió su coche. Luis no *"]),
        ("markdown", "---\ntitle: x\n---\n# Hoy\n\n```\nx = 1\n```\n\n    y\n\n- a\n- [x] b", ["Hoy", "a", "b"]),
        ("markdown", "> Usa `ls`![foto](a.png)\n> ya[^1].\n\n[^1]: Nota", ["Usa ls ya.", "Nota"]),
        ("markdown", "|a|b|\n|-|-|\n|c|d|\n\n<p>Vi&ntilde;a</p>\n\n<script>\nx\n\ny\n</script>", [*"abcd", "Viña"]),
        ("srt", SRT, ["El niño del barrio compró pan.", "- ¿Viene?", "- No sé", "otra escena"]),
        ("vtt", VTT, ["Eva vendió su coche."]),
    ],
)
def test_only_prose_is_extracted(format_name, source, expected, line_end):
    assert [unit.text.strip() for unit in extract(format_name, source.replace("\n", line_end))] == expected


def test_lines_option_ends_a_paragraph_at_each_source_line():
    assert [unit.text for unit in extract("markdown", "uno\ndos", lines=True)] == ["uno", "dos"]


def test_invalid_srt_timing_is_reported():
    errors = []
    units = extract("srt", SRT.replace("00:00:03,000 -->", "00:00:0x,000 -->"), errors.append)
    assert [error.partition(": ")[0] for error in errors] == ["f:10"]
    assert not any("-->" in unit.text for unit in units)
    assert "otra escena" in [unit.text.strip() for unit in units]


FRAGMENTS = [
    *"añ😀 <>&*`[]|#",
    "\n",
    "\r\n",
    "\r",
    "\n\n",
    "<b>",
    "</p>",
    "<!--",
    "-->",
    "&oacute;",
    "](u)",
    "<script>",
]
FRAGMENTS += ["\n\n2\n00:00:01,000 --> 00:00:02,000\n", "\n\n00:01.000 --> 00:02.000\n"]
PREFIXES = {"html": "", "markdown": "", "srt": SRT, "vtt": VTT}


@pytest.mark.parametrize("format_name", PREFIXES)
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=25))
def test_each_character_maps_to_its_source(format_name, fragments):
    source = PREFIXES[format_name] + "".join(fragments)
    units = []
    with suppress(UserError):
        units = extract(format_name, source, lambda _: None)
    for text, starts, ends, excerpt in (unit.source_map for unit in units):
        assert excerpt == source[starts[0] : ends[-1]]
        assert list(starts) == sorted(starts)
        for character, start, end in zip(text, starts, ends, strict=True):
            assert character.isspace() or character == "ó" or character in source[start:end]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            '<b>vio</b> su<br/><a href="x">coche</a>',
            [("<b>", ""), ("</b>", ""), ("<br/>", " "), ('<a href="x">', ""), ("</a>", "")],
        ),
        (
            "vendi&oacute; <script>a<b</script><!-- x -->",
            [("&oacute;", "ó"), ("<script>a<b</script>", ""), ("<!-- x -->", "")],
        ),
        ("si a <b o c> d, <Ana> dice 2 <3, I&D, &nota; y x?a&copy=1 <", []),
    ],
)
def test_markup_in_plain_text_is_told_from_prose(text, expected):
    assert [(text[start:end], replacement) for start, end, replacement in find_markup(text)] == expected
