"""All that rebuilds a network."""

from dataclasses import dataclass

_LARGEST_SIDE = 4096  # pixels
_LONGEST_ROW = 2**17  # a float image may hold whole windows


@dataclass(frozen=True)
class ModelSpec:
    name: str
    faults: list[str | None]  # one for each class
    image_shape: list[int]  # (y, x) or (channels, y, x)
    image_size: int | None = None  # the side to which a timm model shrinks its input
    kernels: str = "11,21"  # of SA-MSDSCNN
    neck: str | None = None  # where it is not the network's own
    float_images: bool = False  # otherwise they are grey levels, 0 to 255
    plugin: str | None = None  # where a user's network came from. It is shown, and never imported

    def __post_init__(self) -> None:
        if len(self.image_shape) not in (2, 3):
            raise ValueError(f"an image cannot have the shape {self.image_shape}")
        channels, height, width = self.input_shape
        sides = [channels, height, 1 if self.image_size is None else self.image_size]
        if not (all(1 <= side <= _LARGEST_SIDE for side in sides) and 1 <= width <= _LONGEST_ROW):
            raise ValueError(f"an image cannot have the shape {self.image_shape} and the size {self.image_size}")

    @property
    def input_shape(self) -> tuple[int, int, int]:
        """(channels, y, x), also for one channel."""
        *channels, height, width = self.image_shape
        return (channels[0] if channels else 1), height, width
