import random
import re
from dataclasses import replace

import pytest

from bdx_prep import BdxError, TextLayout
from bdx_prep.readers import layout


def random_head(rng):
    separator, comma = rng.choice([",", ";", "\t", " ", ", ", "|"]), rng.random() < 0.3

    def column():
        form = rng.choice(["{:.3f}", "{:.1f}", "{:g}", "{!r}", "{:.0f}", "{:.4e}", "{:,.2f}"])
        scale = 10 ** rng.randrange(-2, 5)
        silent = rng.choice([0, 0, 0, 30, 150])
        numbers = [form.format(rng.gauss(0, scale) * (n >= silent)) for n in range(500)]
        numbers = [cell.translate(str.maketrans(".,", ",.")) for cell in numbers] if comma else numbers
        others = [str(n) for n in range(500)], [f"12:00:{n / 100:05.2f}" for n in range(500)], ["ok"] * 500
        return rng.choice([numbers] * 6 + list(others))

    columns = [column() for _ in range(rng.randint(1, 3))]
    lines = [separator.join(cells) for cells in zip(*columns, strict=True)]
    for _ in range(rng.choice([0, 0, 0, 2])):
        lines.insert(rng.randrange(len(lines)), rng.choice(["", "# 3 dropped", "NaN", separator, "0"]))
    settings = [f"Gain {n}{separator}{n}" for n in range(rng.choice([0, 0, 3, 19, 38, 120]))]
    header = rng.choice([[], [separator.join("abc"[: len(columns)])], [separator.join("012"[: len(columns)])]])
    return [*settings, *header, *lines, *rng.choice([[], [], ["End of data"]])]


def outcome(find, lines):
    try:
        found = find(lines, TextLayout())
    except BdxError as error:
        return str(error)
    # Where only whole numbers have been seen, either decimal mark reads them alike.
    marked = any(re.search(r"(?<!:\d)\d[.,]\d", row) for row in found.rows)
    return found if marked else replace(found, dialect=found.dialect.separator)


@pytest.mark.parametrize("seed", range(3))
def test_a_glance_at_the_head_finds_what_studying_it_all_would(seed, monkeypatch):
    rng, study, studied = random.Random(seed), layout._study, []
    monkeypatch.setattr(layout, "_study", lambda lines, given: studied.append(len(lines)) or study(lines, given))
    for _ in range(60):
        lines = random_head(rng)
        assert outcome(layout.find_layout, lines) == outcome(study, lines)
    assert studied.count(40) > 10
