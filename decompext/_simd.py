"""Short vectors that live in the processor's registers, for the tuned kernels.

Numba vectorises a simple loop by itself, but it cannot keep a running sum or maximum of many lanes in registers while
an inner loop runs. With these functions a kernel says so outright:

    total = load(out, (i, 0), 64)                  # 64 neighbouring numbers of row i
    for e in range(n):
        total += weights[e] * load(rows, (e, 0), 64)
    store(out, (i, 0), total)

A vector behaves as a small numpy array does, under + - * / abs < > and ==. Each function's Python body is its
definition, and is what runs when the JIT is off. Compiled, it becomes LLVM's own vector instructions, which suit any
processor. The number of lanes must be a constant power of two, and indices must not be negative.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_item_pointer  # private, so pyproject.toml bounds Numba from above
from numba.extending import lower_builtin, models, register_model, type_callable

from ._validation import Array

Index = Any  # a whole number, or a tuple with one for each axis


def _span(index: Index, lanes: int) -> tuple[Any, ...]:
    *leading, first = index if isinstance(index, tuple) else (index,)
    return (*leading, np.arange(int(first), int(first) + lanes))


def load(array: Array, index: Index, lanes: int) -> Array:
    """The numbers from this index onward, along the last axis. The array must be in C order."""
    return array[_span(index, lanes)]


def store(array: Array, index: Index, vector: Array) -> None:
    array[_span(index, len(vector))] = vector


def prefetch(array: Array, index: Index) -> None:
    """Ask for this entry to be brought into the cache. It changes no result."""


def full(value: Any, lanes: int) -> Array:
    return np.full(lanes, value)


def where(condition: Array, chosen: Any, otherwise: Any) -> Array:
    return np.where(condition, chosen, otherwise)


def maximum(first: Any, second: Any) -> Array:
    """Lane by lane. A NaN in `first` is passed over."""
    return np.where(first > second, first, second)


def minimum(first: Any, second: Any) -> Array:
    return np.where(first < second, first, second)


def sqrt(vector: Array) -> Array:
    return np.sqrt(vector)


def largest(vector: Array) -> Any:
    return vector.max()


def smallest(vector: Array) -> Any:
    return vector.min()


def total(vector: Array) -> Any:
    return vector.sum()


def bits(condition: Array) -> int:
    """A whole number in which bit i says whether the condition holds in lane i. At most 64 lanes."""
    return sum(1 << int(lane) for lane in np.flatnonzero(condition))


def lowest_bit(number: int) -> int:
    """The place of the lowest bit that is set. `number & (number - 1)` clears that bit."""
    return int(number & -number).bit_length() - 1


# The rest of the file teaches Numba the functions above.


class _Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.lanes))


def _teach(function: Any, typer: Callable[..., Any], emit: Callable[..., Any], *signatures: tuple[Any, ...]) -> None:
    """`typer` gives the result's type from the arguments' types, or None; `emit` writes the instructions."""
    type_callable(function)(lambda context: typer)
    for signature in signatures:
        lower_builtin(function, *signature)(emit)


def _lane_numbers(numbers: Any) -> Any:
    return ir.Constant(ir.VectorType(ir.IntType(32), len(numbers)), list(numbers))


def _as_vector(context: Any, builder: Any, value: Any, given: Any, wanted: _Vector) -> Any:
    """A lone number is converted to the vector's type, and repeated in every lane."""
    if isinstance(given, _Vector):
        return value
    blank = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, given, wanted.dtype), ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, _lane_numbers([0] * wanted.lanes))


def _common(first: Any, second: Any) -> Any:
    vectors = {each for each in (first, second) if not isinstance(each, types.Number)}
    return vector if len(vectors) == 1 and isinstance(vector := vectors.pop(), _Vector) else None


def _address(context: Any, builder: Any, kinds: Any, values: Any, vector: _Vector) -> Any:
    """Where the vector lies in an array. NUMBA_BOUNDSCHECK checks its last lane as well as its first."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    index_kind: Any = kinds[1]
    given = [(values[1], index_kind)]
    if isinstance(kinds[1], types.BaseTuple):
        given = [(builder.extract_value(values[1], axis), kind) for axis, kind in enumerate(index_kind)]
    first = [context.cast(builder, value, kind, types.intp) for value, kind in given]
    last = [*first[:-1], builder.add(first[-1], first[-1].type(vector.lanes - 1))]
    for index in (last, first):
        pointer = get_item_pointer(context, builder, kinds[0], array, index, boundscheck=context.enable_boundscheck)
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


def _emit_load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_address(context, builder, signature.args, values, signature.return_type), align=4)


def _emit_store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[2], _address(context, builder, signature.args, values, signature.args[2]), align=4)
    return context.get_dummy_value()


def _emit_prefetch(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    address = _address(context, builder, signature.args, values, _Vector(types.uint8, 1))
    word = ir.IntType(32)
    byte_pointer = ir.IntType(8).as_pointer()
    kind = ir.FunctionType(ir.VoidType(), [byte_pointer, word, word, word])
    for_reading, to_second_level, of_data = word(0), word(2), word(1)
    arguments = [builder.bitcast(address, byte_pointer), for_reading, to_second_level, of_data]
    builder.call(builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=kind), arguments)
    return context.get_dummy_value()


def _emit_full(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _as_vector(context, builder, values[0], signature.args[0], signature.return_type)


def _emit_where(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    sides = (_as_vector(context, builder, values[i], signature.args[i], signature.return_type) for i in (1, 2))
    return builder.select(values[0], *sides)


def _emit_bits(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.zext(builder.bitcast(values[0], ir.IntType(signature.args[0].lanes)), ir.IntType(64))


def _of(dtype: Any, lanes: Any) -> Any:
    return _Vector(dtype, lanes.literal_value) if isinstance(lanes, types.IntegerLiteral) else None


def _teach_pairwise(function: Any, combine: Callable[..., Any], *, compares: bool = False) -> None:
    def typer(first: Any, second: Any) -> Any:
        vector = _common(first, second)
        return _Vector(types.boolean, vector.lanes) if vector and compares else vector

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _common(*signature.args)
        return combine(builder, *(_as_vector(context, builder, values[i], signature.args[i], vector) for i in (0, 1)))

    _teach(function, typer, emit, (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector))


def _teach_lanewise(function: Any, instruction: str) -> None:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, kind = signature.args[0], values[0].type
        name = f"llvm.{instruction}.v{vector.lanes}f{vector.dtype.bitwidth}"
        return builder.call(builder.module.declare_intrinsic(name, fnty=ir.FunctionType(kind, [kind])), values)

    _teach(function, lambda vector: _common(vector, vector), emit, (_Vector,))


def _teach_reduction(function: Any, combine: Callable[..., Any]) -> None:
    """The vector is folded in half until one lane is left, so the order of a sum is always the same."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        while half := vector.type.count // 2:
            halves = (builder.shuffle_vector(vector, vector, _lane_numbers(range(at, at + half))) for at in (0, half))
            vector = combine(builder, *halves)
        return builder.extract_element(vector, ir.IntType(32)(0))

    _teach(function, lambda vector: vector.dtype, emit, (_Vector,))


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, first, second: getattr(builder, instruction)(first, second, flags=("contract",))


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, first, second: builder.fcmp_ordered(symbol, first, second)


def _extreme(symbol: str) -> Callable[..., Any]:
    return lambda builder, first, second: builder.select(builder.fcmp_ordered(symbol, first, second), first, second)


def _teach_all() -> None:
    _teach(
        load,
        lambda array, index, lanes: _of(array.dtype, lanes) if array.layout == "C" else None,
        _emit_load,
        (types.Array, types.Any, types.Any),
    )
    _teach(
        store,
        lambda array, index, vector: types.none if (array.dtype, array.layout) == (vector.dtype, "C") else None,
        _emit_store,
        (types.Array, types.Any, _Vector),
    )
    _teach(prefetch, lambda array, index: types.none, _emit_prefetch, (types.Array, types.Any))
    _teach(full, lambda value, lanes: _of(value, lanes), _emit_full, (types.Float, types.Any))
    _teach(
        where,
        lambda condition, chosen, otherwise: _common(chosen, otherwise),
        _emit_where,
        (_Vector, types.Any, types.Any),
    )
    _teach(bits, lambda condition: types.int64, _emit_bits, (_Vector,))
    _teach(
        lowest_bit,
        lambda number: types.int64,
        lambda context, builder, signature, values: builder.cttz(values[0], ir.IntType(1)(0)),
        (types.int64,),
    )
    for name, instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
        for form in (name, f"i{name}"):
            _teach_pairwise(getattr(operator, form), _arithmetic(instruction))
    for function, symbol in ((operator.lt, "<"), (operator.gt, ">"), (operator.eq, "==")):
        _teach_pairwise(function, _comparison(symbol), compares=True)
    _teach_pairwise(maximum, _extreme(">"))
    _teach_pairwise(minimum, _extreme("<"))
    _teach_lanewise(abs, "fabs")
    _teach_lanewise(sqrt, "sqrt")
    _teach_reduction(largest, _extreme(">"))
    _teach_reduction(smallest, _extreme("<"))
    _teach_reduction(total, _arithmetic("fadd"))


_teach_all()
