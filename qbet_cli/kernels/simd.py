"""A Numba type for 16 float32 lanes, which LLVM maps to the machine's vector registers.

Kernels put 16 samples side by side in the lanes, so any width vectorises and no sample's result
depends on its neighbours. Arrays are flat, and `load` and `store` index them in whole vectors.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
Vector = Any

_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_INT, LANES)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Vector")


_VECTOR = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _lanewise(emit: Callable[..., Any], *kinds: Any) -> Any:
    """Signature and code for `emit(builder, *vectors)`; scalar arguments fill all lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = []
        for kind, value in zip(signature.args, values, strict=True):
            if kind != _VECTOR:
                scalar = context.cast(builder, value, kind, types.float32)
                first = builder.insert_element(_FLOATS(ir.Undefined), scalar, _INT(0))
                value = builder.shuffle_vector(first, first, _INTS(None))
            vectors.append(value)
        return emit(builder, *vectors)

    return _VECTOR(*kinds), generate


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, x: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"{name}.v{LANES}f32"), [x])

    return emit


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _FLOATS.as_pointer()), [index])


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _VECTOR(array, index), generate


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return types.none(array, index, value), generate


@intrinsic
def scalar(_: Any, array: Any, index: Any) -> Any:
    """One number of a flat array, without the test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        return builder.load(builder.gep(data, [context.cast(builder, values[1], index, types.intp)]))

    return array.dtype(array, index), generate


@intrinsic
def splat(_: Any, x: Any) -> Any:
    return _lanewise(lambda builder, x: x, x)


@intrinsic
def sqrt(_: Any, x: Any) -> Any:
    return _lanewise(_llvm("llvm.sqrt"), x)


@intrinsic
def nearest(_: Any, x: Any) -> Any:
    return _lanewise(_llvm("llvm.rint"), x)


@intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then` where a < b, and `otherwise` elsewhere, which includes NaN."""

    def emit(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _lanewise(emit, a, b, then, otherwise)


@intrinsic
def power_of_two(_: Any, x: Any) -> Any:
    """2^x for whole x from -126 to 127."""

    def emit(builder: Any, x: Any) -> Any:
        # Adding 2^23 + 127 leaves the biased exponent in the low bits of the mantissa.
        biased = builder.bitcast(builder.fadd(x, _FLOATS([2.0**23 + 127] * LANES)), _INTS)
        return builder.bitcast(builder.shl(biased, _INTS([23] * LANES)), _FLOATS)

    return _lanewise(emit, x)


@intrinsic
def total(_: Any, x: Any) -> Any:
    """The sum of the lanes, in a fixed order."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        x, half = values[0], LANES // 2
        while half:
            x = builder.fadd(x, builder.shuffle_vector(x, x, _INTS([i ^ half for i in range(LANES)])))
            half //= 2
        return builder.extract_element(x, _INT(0))

    return types.float32(x), generate


def _register(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)), a, b)

    def choose(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return apply(a, b)

        return implementation if _VECTOR in (a, b) else None

    for each in operators:
        overload(each)(choose)


_register("fadd", operator.add, operator.iadd)
_register("fsub", operator.sub, operator.isub)
_register("fmul", operator.mul, operator.imul)
_register("fdiv", operator.truediv)
