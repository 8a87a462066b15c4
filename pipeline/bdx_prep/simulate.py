"""The demo rig: fault impulses with slip ringing a resonance, in noise. Nothing here was measured on a machine."""

from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray

from .support.errors import BdxError, choose
from .support.outputs import is_untouched, replace_file

RATE = 12_000
ORDERS = {"inner": 5.4152, "outer": 3.5848, "ball": 4.7135, "cage": 0.3983}  # a 6205 bearing
# For each fault: the strength of its impacts, the order at which it passes through the load zone, and how much it
# excites each of the housing's two resonances.
FAULTS = {
    "normal": (0.0, 0.0, (0.0, 0.0)),
    "inner": (1.3, 1.0, (0.55, 1.0)),
    "outer": (1.0, 0.0, (1.0, 0.55)),
    "ball": (0.9, ORDERS["cage"], (0.8, 0.8)),
}
RESONANCES = (2300.0, 3700.0)  # Hz
# For each speed in rpm: the level of the whole signal, and the noise floor within it.
CONDITIONS = {1200: (1.0, 0.06), 1800: (1.8, 0.14)}
_KIND = "simulated catalogue"
HEADER = "# Simulated recordings, written by bdx_prep.simulate. No real machine was measured.\n"


def simulate_signal(
    fault: str, *, rpm: float, seconds: float, rate: float = RATE, seed: int = 0, noise: float = 0.06
) -> NDArray[np.float32]:
    """Return `seconds` of acceleration at `rate` Hz from a bearing that is "normal" or has an "inner", "outer" or
    "ball" fault at the frequencies of `ORDERS`. `noise` is the standard deviation of the white noise; an impact
    peaks near 1."""
    strength, passing, mix = choose("fault", fault, FAULTS)
    n, shaft = round(seconds * rate), rpm / 60
    if n < 1 or rpm <= 0:
        raise BdxError(f"Cannot simulate {seconds} s at {rpm} rpm and {rate} Hz. Give positive values.")
    rng = np.random.default_rng([seed, list(FAULTS).index(fault), round(rpm)])
    time = np.arange(n) / rate
    signal = rng.normal(0, noise, n)
    for order, level in ((1, 0.05), (2, 0.03), (23, 0.08), (46, 0.05)):  # unbalance, misalignment, a gear's mesh
        if order * shaft < rate / 2:
            signal += level * rpm / 1200 * np.sin(2 * np.pi * (order * shaft * time + rng.random()))
    if strength:
        period = 1 / (ORDERS[fault] * shaft)
        times = np.cumsum(period * rng.normal(1, 0.01, int(seconds / period * 1.1) + 2)) - period * rng.random()
        times = times[(times >= 0) & (times * rate < n)]
        load = 0.65 + 0.35 * np.cos(2 * np.pi * passing * shaft * times)
        impacts = np.zeros(n)
        np.add.at(impacts, (times * rate).astype(int), strength * load * rng.lognormal(0, 0.15, len(times)))
        after = np.arange(max(2, round(0.008 * rate))) / rate
        modes = np.sin(2 * np.pi * np.outer(after, np.minimum(RESONANCES, 0.4 * rate)))
        signal += np.convolve(impacts, np.exp(-800 * after) * (modes @ mix))[:n]
    return signal.astype(np.float32)


def simulate_rig(
    folder: str | Path, *, seconds: float = 10.0, seed: int = 0, formats: Sequence[str] = ("mat", "csv")
) -> Path:
    """Write four classes at two speeds into `folder`, with a datasets.yaml that calls them `demo`; return its path.

    The speeds take turns through `formats`. The faster one is louder and noisier, and its tones stand elsewhere.
    """
    writers = [choose("format", name, {"mat": _write_mat, "csv": _write_csv}) for name in formats]
    config, recordings = Path(folder) / "datasets.yaml", Path(folder) / "simulated"
    names = {rpm: f"{{label}}_{rpm}.{formats[i % len(formats)]}" for i, rpm in enumerate(CONDITIONS)}
    files = "".join(f'    - {{file: "{name}", condition: {rpm}, rpm: {rpm}}}\n' for rpm, name in names.items())
    entry = (
        f"{HEADER}demo:\n  title: Simulated rig (not measured)\n  raw: simulated\n  files:\n{files}"
        f"  rate: {RATE}\n  classes: [{', '.join(FAULTS)}]\n"
        f"  orders: {{{', '.join(f'{fault}: {order}' for fault, order in ORDERS.items())}}}\n"
    )
    ours = is_untouched(config, kind=_KIND) or (config.is_file() and config.read_bytes() == entry.encode())
    if not ours and (config.exists() or recordings.exists()):
        raise BdxError(f"{folder} already has a datasets.yaml or a folder 'simulated' of its own. Give another folder.")
    recordings.mkdir(parents=True, exist_ok=True)
    replace_file(config, entry, kind=_KIND)
    for i, (rpm, (level, noise)) in enumerate(CONDITIONS.items()):
        for fault in FAULTS:
            for suffix in ("mat", "csv"):
                (recordings / f"{fault}_{rpm}.{suffix}").unlink(missing_ok=True)
            signal = level * simulate_signal(fault, rpm=rpm, seconds=seconds, seed=seed, noise=noise)
            writers[i % len(writers)](recordings / names[rpm].format(label=fault), signal)
    return config


def _write_mat(path: Path, signal: NDArray[np.float32]) -> None:
    from scipy.io import savemat

    savemat(path, {"acceleration": signal[:, None], "fs": float(RATE)})


def _write_csv(path: Path, signal: NDArray[np.float32]) -> None:
    rows = (f"{i / RATE:.7f},{value:.5f}\n" for i, value in enumerate(signal.tolist()))
    path.write_text("time,acceleration\n" + "".join(rows), encoding="utf-8")


@click.command()
@click.argument("folder")
@click.option("--seconds", type=click.FloatRange(0.1, 600), default=10.0, show_default=True, help="Length of each.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
def main(folder: str, seconds: float, seed: int) -> None:
    """Write simulated recordings and their datasets.yaml into FOLDER, and print that file's path."""
    try:
        click.echo(simulate_rig(folder, seconds=seconds, seed=seed))
    except (BdxError, OSError) as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
