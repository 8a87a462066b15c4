"""The options of the built-in methods. They are apart from the methods because the commands read them without torch."""

from dataclasses import dataclass

from bdx_prep.support.options import setting

_WEIGHT = "The weight of the adaptation loss, beside the cross-entropy."


@dataclass(frozen=True)
class NoOptions:
    pass


@dataclass(frozen=True)
class WeightOptions:
    weight: float = setting(1.0, _WEIGHT, within=(0, 1e6))


@dataclass(frozen=True)
class AdaptOptions:
    span: float = setting(
        1.0, "Seconds for which a machine is taken to keep its state. 0 judges each window alone.", within=(0, 60)
    )


@dataclass(frozen=True)
class LmmdOptions:
    weight: float = setting(0.5, _WEIGHT, within=(0, 1e6))


@dataclass(frozen=True)
class MccOptions:
    weight: float = setting(1.0, _WEIGHT, within=(0, 1e6))
    temperature: float = setting(2.5, "Softens the target's predictions.", within=(0.01, 100))


@dataclass(frozen=True)
class GroupDroOptions:
    step_size: float = setting(0.01, "How fast weight moves to the worst condition.", within=(0, 100))


@dataclass(frozen=True)
class VRexOptions:
    weight: float = setting(10.0, "The weight of the variance between the conditions' losses.", within=(0, 1e6))
