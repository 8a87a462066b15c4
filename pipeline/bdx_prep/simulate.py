"""The demo rig: fault impulses with slip ringing a resonance, in noise. Nothing here was measured on a machine."""

import io
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

import click
import numpy as np
from numpy.typing import NDArray

from .support.errors import BdxError, choose
from .support.outputs import is_untouched, replace_file, write_outputs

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
LIFE_RPM = 1800
LIFE_START = datetime(2025, 3, 1)
LIFE_CHANNELS = {"drive_end": 1.0, "fan_end": 0.2}  # and the share of a fault's impacts that reaches each


def simulate_signal(
    fault: str,
    *,
    rpm: float,
    seconds: float,
    rate: float = RATE,
    seed: int = 0,
    noise: float = 0.06,
    damage: float = 1.0,
) -> NDArray[np.float32]:
    """Return `seconds` of acceleration at `rate` Hz from a bearing that is "normal" or has an "inner", "outer" or
    "ball" fault at the frequencies of `ORDERS`. `noise` is the standard deviation of the white noise; an impact
    peaks near `damage`."""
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
        np.add.at(impacts, (times * rate).astype(int), damage * strength * load * rng.lognormal(0, 0.15, len(times)))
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


def simulate_snapshots(
    fault: str, *, count: int, seconds: float = 0.5, seed: int = 0, reach: Sequence[float] = (1.0,)
) -> Iterator[NDArray[np.float32]]:
    """Yield the snapshots of one life at `RATE`, each as (channels, samples).

    The machine runs in, its load drifts and follows shifts, it is knocked in 2% of the snapshots and stands still in
    about 4%. A `fault` other than "normal" grows from 60% of the life on; `reach` is its share in each channel.
    """
    rng = np.random.default_rng([seed, count])
    length = round(seconds * RATE)
    running_in = rng.uniform(0, 5) * np.exp(-np.arange(count) / rng.uniform(3, 30))  # dB
    shifts = np.sin(2 * np.pi * (np.arange(count) / rng.uniform(20, 400) + rng.random()))
    drift = 0.0  # it forgets itself in 200 snapshots, and has a standard deviation of 1
    standing = 0
    for number in range(count):
        drift = 0.995 * drift + 0.1 * rng.normal()
        if not standing and rng.random() < 0.005:
            standing = int(rng.integers(1, 16))
        if standing:
            standing -= 1
            yield rng.normal(0, 0.003, (len(reach), length)).astype(np.float32)
            continue
        load = 0.75 * drift + 1.25 * shifts[number]  # dB
        rpm = LIFE_RPM * (1 - 0.003 * load)  # a motor slips under load
        noise = 0.06 * 10 ** ((running_in[number] + 0.3 * load) / 20)
        age = max(number / count - 0.6, 0) / 0.4
        damage = 0.1 * (20**age - 1)
        channels = [
            simulate_signal(fault, rpm=rpm, seconds=seconds, seed=own_seed, noise=noise, damage=share * damage)
            for share, own_seed in zip(reach, rng.integers(2**31, size=len(reach)).tolist(), strict=True)
        ]
        snapshot = np.stack(channels) * np.float32(10 ** (load / 20))
        if rng.random() < 0.02:
            after = np.arange(length - rng.integers(length)) / RATE
            ring = np.exp(-after / rng.uniform(0.002, 0.03)) * np.sin(2 * np.pi * rng.uniform(200, 4000) * after)
            snapshot[:, -len(after) :] += rng.uniform(1, 10) * ring
        yield snapshot


def simulate_life(folder: str | Path, *, fault: str = "outer", count: int = 240, seed: int = 0) -> Path:
    """Write hourly snapshots of a machine whose drive-end bearing fails into `folder`, for `bdx-prep trend`."""
    from scipy.io import savemat

    files = {}
    snapshots = simulate_snapshots(fault, count=count, seconds=1.0, seed=seed, reach=list(LIFE_CHANNELS.values()))
    for hour, snapshot in enumerate(snapshots):
        content = io.BytesIO()
        savemat(content, {**dict(zip(LIFE_CHANNELS, snapshot[..., None], strict=True)), "fs": float(RATE)})
        taken = LIFE_START + timedelta(hours=hour)
        files[Path(folder) / f"simulated_{taken:%Y-%m-%d_%H%M}.mat"] = content.getvalue()
    write_outputs(files, kind="simulated snapshot")
    return Path(folder)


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
@click.option("--life", is_flag=True, help="Write instead the hourly snapshots of a failing machine, for a trend.")
def main(folder: str, seconds: float, seed: int, life: bool) -> None:
    """Write simulated recordings and their datasets.yaml into FOLDER, and print that file's path."""
    try:
        click.echo(simulate_life(folder, seed=seed) if life else simulate_rig(folder, seconds=seconds, seed=seed))
    except (BdxError, OSError) as error:
        raise click.ClickException(str(error)) from error


if __name__ == "__main__":
    main()
