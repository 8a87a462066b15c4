"""The settings of a run, shared by the commands, `train` and config.json. `presets` fills in what is None."""

from dataclasses import dataclass, replace
from pathlib import Path

from bdx_prep.support.errors import BdxError
from bdx_prep.support.options import check, flag, setting

ADAPTATION = ("lmmd", "dan", "daan", "mran", "spdsan", "rdsan", "source-only")
SUPERVISED = ("fit", "finetune")
PROTOCOLS = ("blocked", "recording", "paper", "bearing")
PRESETS = ("auto", "paper", "compact")
PRECISIONS = ("auto", "float32", "bfloat16")
# These say how to run, not what to compute, so a run resumes whatever they are.
INCIDENTAL = ("out", "overwrite", "report", "checkpoint_seconds", "device", "precision", "compile")
_MANY = 10**9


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
    preset: str = setting("auto", "auto is paper for the papers' own systems, else compact.", choices=PRESETS)
    backbone: str | None = setting(None, "compact, sa-msdscnn, msdscnn, sa-mscnn, or a timm model.")
    weights: str | None = setting(None, "A timm model's weights: a file, 'none', or 'imagenet' (the default).")
    image_size: int | None = setting(None, "Shrink a timm model's input to this many pixels.", within=(32, 1024))
    kernels: str = setting("11,21", "The kernel pair of SA-MSDSCNN.")
    steps: int | None = setting(None, "Training steps. Default: the preset's.", within=(1, 10**7))
    pretrain_steps: int | None = setting(None, "Steps on the source before fine-tuning.", within=(1, 10**7))
    batch: int | None = setting(None, "Windows a step from each domain. Default: the preset's.", within=(2, 4096))
    learning_rate: float | None = setting(None, "Default: the preset's.", within=(1e-9, 10))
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
        for name in ("store", "src", "tgt", "cond", "tgt_store", "from_", "out", "weights", "kernels"):
            if (value := getattr(self, name)) is not None:
                parts = value if isinstance(value, list | tuple) else [getattr(value, "path", value)]
                object.__setattr__(self, name, ",".join(map(str, parts)))
        check(self)


def foreign_settings(method: str) -> tuple[str, ...]:
    """Return the settings that mean nothing to a method."""
    few_shot = ("samples", "from_", "scratch", "pretrain_steps")
    supervised = {"fit": ("src", "tgt", "tgt_store", "always_adapt", *few_shot), "finetune": ("cond", "always_adapt")}
    return supervised.get(method, ("cond", *few_shot))


def checked(method: str, settings: TrainSettings) -> TrainSettings:
    """Refuse settings that the method cannot use or do without, and fill in the store."""
    for name in foreign_settings(method):
        if getattr(settings, name):
            raise BdxError(f"{method} takes no {flag(name)}.")
    needed = {"fit": ["cond"], "finetune": ["tgt", "samples"]}.get(method, ["src", "tgt"])
    if missing := [flag(name) for name in needed if not getattr(settings, name)]:
        raise BdxError(f"{method} needs {' and '.join(missing)}. `bdx-prep inspect STORE` lists the conditions.")
    if method == "finetune":
        if not (settings.src or settings.from_ or settings.scratch) or (settings.from_ and settings.scratch):
            raise BdxError("finetune starts from one of: --src CONDITION, --from RUN, or --scratch.")
        if (
            settings.from_
            and settings.out
            and Path(settings.from_).resolve().is_relative_to(Path(settings.out).resolve())
        ):
            raise BdxError(f"--out {settings.out} would replace the run in --from. Choose another --out.")
        if not settings.tgt_store and set(names(settings.src)) & set(names(settings.tgt)):
            raise BdxError("--src and --tgt share a condition, so more than --samples of its labels would be used.")
    return replace(settings, store=settings.store or (settings.from_ and settings.tgt_store) or default_store(method))


def pretraining(settings: TrainSettings) -> TrainSettings:
    """Return the settings of the `fit` that a `finetune` starts from."""
    blank = {name: getattr(TrainSettings, name) for name in (*foreign_settings("fit"), "snr")}
    return replace(settings, cond=settings.src, steps=settings.pretrain_steps, **blank)


def names(listed: str | None) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in (listed or "").split(",") if name.strip()))


def default_store(method: str) -> str:
    return f"data/cwru-{'gadf' if method in SUPERVISED else 'cwt'}.zarr"
