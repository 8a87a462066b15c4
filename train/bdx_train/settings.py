"""The settings of a run, shared by the commands, `train` and config.json. `presets` fills in what is None."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from enum import StrEnum
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from bdx_prep.support.errors import BdxError
from bdx_prep.support.options import check, check_types, flag, setting

F = TypeVar("F", bound=Callable[..., Any])

PROTOCOLS = ("blocked", "recording", "paper", "bearing")
MATCHES = ("name", "fault")
PRESETS = ("auto", "paper", "compact")
PRECISIONS = ("auto", "float32", "bfloat16")
# These say how to run, not what to compute, so a run resumes whatever they are.
INCIDENTAL = ("out", "overwrite", "report", "checkpoint_seconds", "device", "precision", "compile")
_MANY = 10**9
_AS_TEXT = ("store", "src", "tgt", "cond", "tgt_store", "from_", "out", "weights", "kernels")


class _Opened(Protocol):
    """A store or a run."""

    @property
    def path(self) -> Any: ...


Place = str | os.PathLike | _Opened | None
Conditions = str | int | Sequence[str | int] | None


class Regime(StrEnum):
    """Which windows have labels."""

    ADAPTATION = "adaptation"  # the source's; the target is seen without them
    GENERALISATION = "generalisation"  # the source's; the target is only tested
    SUPERVISED = "supervised"  # those of the one condition, which is also tested
    FEW_SHOT = "few-shot"  # a few of the target's, after pre-training

    @property
    def labels_the_tested_condition(self) -> bool:
        return self in (Regime.SUPERVISED, Regime.FEW_SHOT)


_FEW_SHOT = ("samples", "from_", "scratch", "pretrain_steps")
_NEEDED = {
    Regime.ADAPTATION: ("src", "tgt"),
    Regime.GENERALISATION: ("src", "tgt"),
    Regime.SUPERVISED: ("cond",),
    Regime.FEW_SHOT: ("tgt", "samples"),
}
# The settings that mean nothing in each regime.
FOREIGN = {
    Regime.ADAPTATION: ("cond", *_FEW_SHOT),
    Regime.GENERALISATION: ("cond", *_FEW_SHOT),
    Regime.SUPERVISED: ("src", "tgt", "tgt_store", "always_adapt", *_FEW_SHOT),
    Regime.FEW_SHOT: ("cond", "always_adapt"),
}


@dataclass(frozen=True)
class TrainSettings:
    store: str | None = setting(None, "A folder or URL. Default: data/cwru-cwt.zarr; fit and finetune: cwru-gadf.")
    src: str | None = setting(None, "The labelled condition, or several with commas.")
    tgt: str | None = setting(None, "The target condition, or several with commas.")
    cond: str | None = setting(None, "The condition to train and test on, or several with commas.")
    tgt_store: str | None = setting(None, "The target's store, if it is another one.")
    samples: int | None = setting(None, "Labelled target windows in all, spread over the classes.", within=(2, _MANY))
    from_: str | None = setting(None, "Start from this run instead of pre-training on --src.")
    scratch: bool = setting(False, "The control: no pre-training.")
    out: str | None = setting(None, "The run folder. Default: a new one under runs/.")
    seed: int = setting(0, "Seeds the weights, the batches and any random split.", within=(0, 2**32 - 1))
    protocol: str = setting("blocked", "Which windows are held out.", choices=PROTOCOLS)
    fold: int = setting(0, "Protocol bearing: which bearing of each fault type to hold out.", within=(0, _MANY))
    match: str = setting("name", "Match classes by name, or pool them by fault type: IR007 is inner.", choices=MATCHES)
    preset: str = setting("auto", "auto is paper for the papers' own systems, else compact.", choices=PRESETS)
    backbone: str | None = setting(None, "compact, sa-msdscnn, wdcnn, resnet18-1d, a plug-in, a timm model, ...")
    weights: str | None = setting(None, "A timm model's weights: a file, 'none', or 'imagenet' (the default).")
    image_size: int | None = setting(None, "Shrink a timm model's input to this many pixels.", within=(32, 1024))
    kernels: str = setting("11,21", "The kernel pair of SA-MSDSCNN.")
    steps: int | None = setting(None, "Training steps. Default: the preset's.", within=(1, 10**7))
    pretrain_steps: int | None = setting(None, "Steps on the source before fine-tuning.", within=(1, 10**7))
    batch: int | None = setting(None, "Windows a step from each domain. Default: the preset's.", within=(2, 4096))
    learning_rate: float | None = setting(None, "At its peak. Default: the preset's.", within=(1e-9, 10))
    always_adapt: bool = setting(False, "Adapt even where one state seems to fill the target.")
    noise: float | None = setting(None, "Train with added noise, at SNRs down to this many dB.", within=(-40, 100))
    snr: float | None = setting(None, "Add noise to the test windows at this SNR, in dB.", within=(-40, 100))
    buffer_mb: int = setting(2048, "Memory for images. A larger store is streamed.", within=(1, _MANY))
    device: str = setting("auto", "auto, cpu, cuda, cuda:N or mps.")
    precision: str = setting("auto", "auto is bfloat16 for a timm model, if the device has it.", choices=PRECISIONS)
    compile: bool = setting(False, "Use torch.compile, which pays only on long runs.")
    checkpoint_seconds: float = setting(60.0, "Time between checkpoints.", within=(0, _MANY))
    report: bool = setting(True, "Write report.html.")
    overwrite: bool = setting(False, "Replace the run in --out.")

    def __post_init__(self) -> None:
        # From Python a path may be a Path, and a condition a number or a list.
        for name in _AS_TEXT:
            value = getattr(self, name)
            if value is not None:
                object.__setattr__(self, name, _as_text(value))
        check_types(self)
        check(self)

    @property
    def by_fault(self) -> bool:
        """Whether the classes are fault types."""
        return self.match == "fault" or self.protocol == "bearing"

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        """Return the settings among a function's arguments."""
        return cls(**{name: value for name, value in arguments.items() if name in SETTINGS})

    def without(self, unwanted: Iterable[str]) -> Self:
        """Return the settings with some of them at their defaults."""
        return replace(self, **{name: getattr(TrainSettings, name) for name in unwanted})


SETTINGS = {item.name: item for item in fields(TrainSettings)}


def _as_text(value: Any) -> str:
    if isinstance(value, list | tuple | range):
        return ",".join(map(str, value))
    return str(getattr(value, "path", value))


def documenting_settings(function: F) -> F:
    """End a docstring's Args with the help of each setting that the function takes, and that is not there yet."""
    if function.__doc__:
        from inspect import cleandoc, signature

        lines = [cleandoc(function.__doc__)]
        for name in signature(function).parameters:
            if name in SETTINGS and f"\n    {name}:" not in lines[0]:
                about = SETTINGS[name].metadata
                choices = f" One of: {', '.join(about['choices'])}." if about["choices"] else ""
                lines.append(f"    {name}: {about['help']}{choices}")
        function.__doc__ = "\n".join(lines)
    return function


def refuse_unknown(given: Iterable[str], options: Collection[str], *, taker: str) -> None:
    """Refuse a name that is none of a method's options."""
    for name in given:
        if name not in options:
            from difflib import get_close_matches

            near = [match for match in get_close_matches(name, [*options, *SETTINGS], 2) if match != name]
            hint = f" Did you mean {' or '.join(near)}?" if near else ""
            raise BdxError(f"{taker} has no option {name!r}.{hint} Its own are: {', '.join(options) or 'none'}.")


def checked(method: str, regime: Regime, settings: TrainSettings) -> TrainSettings:
    """Refuse settings that the regime cannot use or do without, and fill in the store."""
    for name in FOREIGN[regime]:
        if getattr(settings, name):
            raise BdxError(f"{method} takes no {flag(name)}.")
    missing = [flag(name) for name in _NEEDED[regime] if not getattr(settings, name)]
    if missing:
        raise BdxError(f"{method} needs {' and '.join(missing)}. `bdx-prep inspect STORE` lists the conditions.")
    if regime is Regime.FEW_SHOT:
        _check_start(method, settings)
    only_store = settings.tgt_store if settings.from_ else None
    return replace(settings, store=settings.store or only_store or default_store(regime))


def _check_start(method: str, settings: TrainSettings) -> None:
    has_start = settings.src or settings.from_ or settings.scratch
    if not has_start or (settings.from_ and settings.scratch):
        raise BdxError(f"{method} starts from one of: --src CONDITION, --from RUN, or --scratch.")
    if settings.from_ and settings.out and Path(settings.from_).resolve().is_relative_to(Path(settings.out).resolve()):
        raise BdxError(f"--out {settings.out} would replace the run in --from. Choose another --out.")
    if not settings.tgt_store and set(names(settings.src)) & set(names(settings.tgt)):
        raise BdxError("--src and --tgt share a condition, so more than --samples of its labels would be used.")


def pretraining(settings: TrainSettings) -> TrainSettings:
    """Return the settings of the supervised run that a few-shot run starts from."""
    blank = settings.without([*FOREIGN[Regime.SUPERVISED], "snr"])
    return replace(blank, cond=settings.src, steps=settings.pretrain_steps)


def run_identity(
    method: str, settings: TrainSettings, options: Mapping[str, Any], *, store: str, tgt_store: str, code: str | None
) -> dict[str, Any]:
    """Return all that tells a run from another one, given its resolved settings and its stores' identities.

    `code` is the fingerprint of its plug-ins.
    """
    deciding = {name: value for name, value in asdict(settings).items() if name not in INCIDENTAL}
    if settings.match == TrainSettings.match:  # a run's folder is named after this, and stays where it was
        del deciding["match"]
    return {"method": method, **deciding, **options, "store": store, "tgt_store": tgt_store, "code": code}


def names(listed: str | None) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in (listed or "").split(",") if name.strip()))


def default_store(regime: Regime) -> str:
    return f"data/cwru-{'gadf' if regime.labels_the_tested_condition else 'cwt'}.zarr"
