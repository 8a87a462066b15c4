"""`bdx-prep preview`."""

import click

from ..support.terminal import overwrite_option


def _names(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str] | None:
    return [name.strip() for name in text.split(",")] if text else None


@click.command()
@click.argument("store")
@click.option("--out", type=click.Path(dir_okay=False), help="A .png, .pdf or .svg file.  [default: STORE-preview.png]")
@click.option("--classes", callback=_names, help="Draw only these classes, with commas between.")
@click.option("--cond", callback=_names, help="Draw only these conditions, with commas between.")
@overwrite_option
def preview(store: str, out: str | None, classes: list[str] | None, cond: list[str] | None, overwrite: bool) -> None:
    """Draw one image of each class and condition, with its axes."""
    from ..preview import save_preview

    click.echo(save_preview(store, out, classes=classes, conditions=cond, overwrite=overwrite))
