"""LaTeX tables that need no package, and in which users' text stays text."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

_MOST_COLUMNS = 5  # of figures, side by side
_MOST_LINES = 36  # in one float, which cannot break across pages

# A class defines the counter `table`. Without one the file is being compiled alone, and makes itself a document.
# pdfLaTeX stops at a character that its fonts lack, so there \bdxchar prints the code point.
_OPENING = r"""% Compile this file, or \input it. Wide tables shrink to the line if graphicx is loaded.
\ifcsname c@table\endcsname
  \def\bdxend{}
\else
  \documentclass{article}\usepackage[margin=2cm]{geometry}\usepackage{graphicx}\begin{document}
  \def\bdxend{\end{document}}
\fi
\providecommand{\bdxchar}[2]{\ifdefined\Umathchar #1\else[U+#2]\fi}
\providecommand{\bdxfit}[1]{\ifdefined\resizebox
  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}\else #1\fi}
"""
_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho varsigma sigma tau "
    "upsilon varphi chi psi omega"
)
_IN_MATHEMATICS = {
    **dict(zip(map(chr, range(0x3B1, 0x3CA)), _GREEK.split(), strict=True)),
    **dict(zip("ΓΔΘΛΞΠΣΦΨΩ", "Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega".split(), strict=True)),  # noqa: SIM905
    **{"→": "rightarrow", "←": "leftarrow", "↔": "leftrightarrow", "⇒": "Rightarrow", "µ": "mu"},
    **{"±": "pm", "\N{MULTIPLICATION SIGN}": "times", "≤": "leq", "≥": "geq", "≈": "approx", "\\": "backslash"},
}
_SPELLINGS = {
    **{sign: rf"\ensuremath{{\{name}}}" for sign, name in _IN_MATHEMATICS.items()},
    **{sign: rf"\ensuremath{{{sign}}}" for sign in "<>|"},
    **{sign: rf"\{sign}" for sign in "%&#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*`-"},  # these may be an argument of \\, or join into a ligature
    **{letter: f"{{\\{name}}}" for letter, name in {"ß": "ss", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L"}.items()},
    **{letter: f"{{\\{name}}}" for letter, name in {"æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE"}.items()},
    "$": r"\ensuremath{\$}",
    "~": r"\~{}",
    "^": r"\^{}",
    '"': r"\texttt{\char34}",
    "°": r"\ensuremath{^\circ}",
    "\N{EN DASH}": "{--}",
    "\N{EM DASH}": "{---}",
}
# By combining mark: grave, acute, circumflex, tilde, macron, breve, dot, diaeresis, ring, double acute, caron, cedilla.
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_NEGATIVE = re.compile(r"(?:^|(?<=[ (]))\{-\}(?=\d)")


def escape(text: str) -> str:
    """Return LaTeX that prints `text` on one line."""
    composed = unicodedata.normalize("NFC", " ".join(text.split()))
    return _NEGATIVE.sub("$-$", "".join(map(_character, composed)))


def _character(character: str) -> str:
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    if character.isascii() and character.isprintable():
        return character
    decomposed = unicodedata.normalize("NFD", character)
    letter = decomposed[0]
    mark = decomposed[1:]
    if letter.isascii() and mark in _ACCENTS:
        return f"\\{_ACCENTS[mark]}{{{letter}}}"
    return rf"\bdxchar{{{character if character.isprintable() else ''}}}{{{ord(character):04X}}}"


def table(caption: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a table as one float or more. Many columns are set in blocks, each with the rows' names."""
    blocks = [
        [[line[0], *line[1:][columns]] for line in (header, *rows[part])]
        for columns in _even_parts(len(header) - 1, _MOST_COLUMNS)
        for part in _even_parts(len(rows), _MOST_LINES)
    ]
    floats: list[str] = []
    for part in _even_parts(len(blocks), max(1, _MOST_LINES // (len(rows) + 2))):
        body = "\\par\\medskip\n".join(map(_tabular, blocks[part]))
        title = "Continued." if floats else escape(caption)
        floats.append(
            f"\\begin{{table}}[!htbp]\n\\centering\\small\n\\caption{{{title}}}\\smallskip\n{body}\\end{{table}}\n"
        )
    return "".join(floats)


def document(tables: Iterable[str], notes: Iterable[str]) -> str:
    """Return a file with these tables, and then each note as a paragraph."""
    paragraphs = (f"{{\\footnotesize\\raggedright\\noindent {escape(note)}\\par}}\n" for note in notes)
    return "\n".join([_OPENING, *tables, *paragraphs, "\\bdxend\n"])


def _tabular(lines: Sequence[Sequence[str]]) -> str:
    header, *rows = (" & ".join(map(escape, line)) + " \\\\\n" for line in lines)
    opening = f"\\bdxfit{{\\begin{{tabular}}{{l{'r' * (len(lines[0]) - 1)}}}\n"
    return f"{opening}\\hline\n{header}\\hline\n{''.join(rows)}\\hline\n\\end{{tabular}}}}\n"


def _even_parts(count: int, most: int) -> list[slice]:
    parts = max(1, -(-count // most))
    size = -(-count // parts)
    return [slice(number * size, (number + 1) * size) for number in range(parts)]
