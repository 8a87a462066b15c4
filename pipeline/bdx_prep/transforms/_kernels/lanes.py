"""A Numba value of float32 lanes: 16 with AVX-512, else 8.

LLVM does not vectorise FFT butterflies by itself, because it cannot rule out overlap between their many rows.
Spelling the vector out is portable: LLVM maps it to AVX, SSE or NEON registers.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import config, njit, types
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic as _intrinsic
from numba.extending import models, overload, register_model

intrinsic: Any = _intrinsic  # its annotations count the typing context as an argument
# Kernels are serial and release the GIL: the build's threads, or Dask's, own the parallelism.
kernel: Any = njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
inline: Any = njit(inline="always")
# These are the features that Numba compiles for, and by which it keys its cache.
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES  # type: ignore
LANES = 16 if "+avx512f" in _FEATURES.split(",") else 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_PICKS = ir.VectorType(ir.IntType(32), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="lanes")


_lanes = _Lanes()


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [index], source_etype=_VECTOR)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return the `index`-th run of `LANES` values of a contiguous float32 array. There is no bounds check."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=4, typ=_VECTOR)

    return _lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """The reverse of `load`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, array, *args[:2]), align=4)

    return types.void(array, types.intp, _lanes), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Return `value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _PICKS([0] * LANES))

    return _lanes(types.float32), emit


@intrinsic
def root(_: Any, value: Any) -> Any:
    """Return the square root of every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.sqrt.v{LANES}f32"
        known = builder.module.globals.get(name)
        return builder.call(known or ir.Function(builder.module, ir.FunctionType(_VECTOR, [_VECTOR]), name), args)

    return _lanes(_lanes), emit


@intrinsic
def transpose(_: Any, tile: Any, out: Any, start: Any, step: Any) -> Any:
    """Transpose the first `LANES` vectors of `tile` into those of `out` at `start`, `start + step`, and so on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        places = [context.get_constant(types.intp, lane) for lane in range(LANES)]
        vectors = [builder.load(_address(context, builder, tile, args[0], at), align=4, typ=_VECTOR) for at in places]
        picks, half = [lane + side for lane in range(LANES) for side in (0, LANES)], LANES // 2
        for _ in range(half.bit_length()):  # so many perfect shuffles
            pairs = zip(vectors[:half], vectors[half:], strict=True)
            vectors = [builder.shuffle_vector(*pair, _PICKS(picks[at:][:LANES])) for pair in pairs for at in (0, LANES)]
        for at, vector in zip(places, vectors, strict=True):
            index = builder.add(args[2], builder.mul(at, args[3]))
            builder.store(vector, _address(context, builder, out, args[1], index), align=4)

    return types.void(tile, out, types.intp, types.intp), emit


def _define(function: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args, flags=["contract"])

        return _lanes(_lanes, _lanes), emit

    overload(function)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _lanes else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
