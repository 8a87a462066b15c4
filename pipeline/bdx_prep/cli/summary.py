"""A store in words."""

from typing import TYPE_CHECKING

import click

from ..support.terminal import print_json, print_table

if TYPE_CHECKING:
    from ..store import Store


def print_store(store: "Store", *, as_json: bool = False) -> None:
    """Print the windows per class and condition."""
    counts = store.counts()
    labels = [*store.classes, *([None] if any(label is None for label, _ in counts) else [])]
    if as_json:
        cells = [{"class": label, "condition": name, "windows": count} for (label, name), count in counts.items()]
        print_json({"store": store.path, "windows": len(store), "counts": cells, **store.attributes.to_json()})
        return
    rows = [[label or "(unlabelled)", *(counts[label, name] for name in store.conditions)] for label in labels]
    totals = [sum(counts[label, name] for label in labels) for name in store.conditions]
    print_table(["class \\ condition", *store.conditions], [*rows, ["(all)", *totals]])
    attributes = store.attributes
    files = {kind: len(getattr(attributes, kind)) for kind in ("absent", "differing", "skipped")}
    notes = [f"{count} {kind}" for kind, count in files.items() if count]
    rates = " and ".join(f"{rate:g}" for rate in store.preprocessor.rates)
    channels = f"{store.channels} channels of " if store.channels > 1 else ""
    click.echo(
        f"{store.path}: {len(store):,} {store.transform.name} images of {channels}{store.window} samples at "
        f"{rates} Hz, hop {store.hop}, from {len(store.recordings)} recordings"
        + (f" (files: {', '.join(notes)})." if notes else ".")
    )
