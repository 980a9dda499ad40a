"""The few vector operations that the kernels need and numba cannot express.

They are written in LLVM's target-independent form, so each becomes NEON on Arm and SSE or AVX on
x86. They can be called only from kernels. Arrays must be contiguous. A position `at` counts
elements from the array's start, whatever its shape. As in other kernels, bounds are checked only
when NUMBA_BOUNDSCHECK=1 is set.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Scalar = TypeVar("Scalar", bound=np.generic)

SPHERE_LANES = 32
BOX_LANES = 8
# `sphere_masks` drops this many low bits of its sums, so that its last steps take 16 bits a lane.
SPHERE_SHIFT = 16
# The rasteriser works on square tiles of this many pixels a side.
TILE_SHIFT = 3
TILE = 1 << TILE_SHIFT
_CACHE_LINE = 64

_I8, _I16, _I32, _I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
_INT, _FLOAT = types.int64, types.float64
_TWO_MASKS = types.UniTuple(_INT, 2)
_POINTER = ir.PointerType()
_ROW = ir.VectorType(_I32, TILE)

# For each 4-bit mask, the byte shuffle that brings the chosen int32 of four to the front.
_CHOSEN = [sorted(range(4), key=lambda lane: not mask >> lane & 1) for mask in range(16)]
_SHUFFLES = (4 * np.array(_CHOSEN)[:, :, None] + np.arange(4)).astype(np.uint8).reshape(16, 16)
_BIT_COUNTS = np.array([mask.bit_count() for mask in range(16)], np.uint8)


def aligned_zeros(
    shape: tuple[int, ...], dtype: type[Scalar] | np.dtype[Scalar]
) -> NDArray[Scalar]:
    """Zeros that start on a cache line, so that vector loads touch as few lines as possible."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


def _operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(typer))


class _Memory(NamedTuple):
    """An array in generated code. LLVM's pointers are opaque, so the element type goes with it."""

    data: Any
    element: Any
    # Generates a bounds check of one position, or is None when bounds are not checked.
    check: Callable[[Any], None] | None = None


def _lower(result: Any, emit: Callable[..., Any], *arguments: Any) -> Any:
    """A signature and its code generator. `emit` gets the IR builder, and arrays as `_Memory`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def memory(kind: Any, value: Any) -> _Memory:
            array = context.make_array(kind)(context, builder, value)
            check = None
            if context.enable_boundscheck:
                check = partial(cgutils.do_boundscheck, context, builder, dimlen=array.nitems)
            return _Memory(array.data, context.get_data_type(kind.dtype), check)

        plain = [
            memory(kind, value) if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        value = emit(builder, *plain)
        return context.make_tuple(builder, result, value) if isinstance(value, list) else value

    return result(*arguments), generate


def _address(b: Any, memory: _Memory, at: Any, lanes: int) -> Any:
    """An opaque pointer to `lanes` elements from `at`."""
    if memory.check and lanes:
        memory.check(at)
        memory.check(b.add(at, _I64(lanes - 1)))
    address = b.gep(memory.data, [at], source_etype=memory.element)
    # numba may supply a typed pointer, and llvmlite skips a cast from that to an opaque one.
    address.type = _POINTER
    return address


def _element(b: Any, memory: _Memory, at: Any) -> Any:
    return b.load(_address(b, memory, at, 1), typ=memory.element)


def _load(b: Any, memory: _Memory, at: Any, lanes: int, align: int = 1) -> Any:
    vector = ir.VectorType(memory.element, lanes)
    return b.load(_address(b, memory, at, lanes), typ=vector, align=align)


def _store(b: Any, memory: _Memory, at: Any, vector: Any, align: int = 1) -> None:
    b.store(vector, _address(b, memory, at, vector.type.count), align=align)


def _splat(b: Any, value: Any, lanes: int) -> Any:
    first = b.insert_element(ir.VectorType(value.type, lanes)(None), value, _I32(0))
    return b.shuffle_vector(first, first, ir.VectorType(_I32, lanes)(None))


def _table(b: Any, name: str, values: Any) -> _Memory:
    data = cgutils.make_bytearray(values.tobytes())
    table = b.module.globals.get(name) or cgutils.global_constant(b, name, data)
    return _Memory(table, _I8)


def _prefetch(array: Any, locality: int) -> Any:
    step = _CACHE_LINE * 8 // array.dtype.bitwidth

    def emit(b: Any, data: Any, at: Any, count: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [_POINTER, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(b.module, kind, "llvm.prefetch.p0")
        for_reading, of_data = _I32(0), _I32(1)
        with cgutils.for_range_slice(b, _I64(0), count, _I64(step)) as (offset, _):
            address = _address(b, data, b.add(at, offset), lanes=0)
            b.call(function, [address, for_reading, _I32(locality), of_data])

    return _lower(types.void, emit, array, _INT, _INT)


@_operation
def borrowed(_: Any, value: Any) -> Any:
    """An array, or a tuple with arrays in it, whose references numba will not count.

    Reference counting is atomic, and takes a sixth of the time of a loop that passes many arrays to
    other kernels. The caller must keep the original alive, as Python does for a kernel's arguments.
    """

    def strip(context: Any, b: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            array = cgutils.create_struct_proxy(kind)(context, b, value=value)
            array.meminfo = array.meminfo.type(None)
            return array._getvalue()
        for at, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
            value = b.insert_value(value, strip(context, b, member, b.extract_value(value, at)), at)
        return value

    return value(value), lambda context, b, _, values: strip(context, b, value, values[0])


@_operation
def prefetch(_: Any, array: Any, at: Any, count: Any) -> Any:
    """Start loading `count` elements from `at`. It never faults, even past the array's end."""
    return _prefetch(array, 3)


@_operation
def prefetch_far(_: Any, array: Any, at: Any, count: Any) -> Any:
    """As `prefetch`, into the L2 cache, which allows many more outstanding loads."""
    return _prefetch(array, 2)


@_operation
def lowest_bit(_: Any, mask: Any) -> Any:
    """The position of the lowest set bit of a `mask` that is not 0."""
    return _lower(_INT, lambda b, mask: b.cttz(mask, cgutils.true_bit), _INT)


@_operation
def highest_bit(_: Any, mask: Any) -> Any:
    """As `lowest_bit`, for the highest."""
    return _lower(_INT, lambda b, mask: b.sub(_I64(63), b.ctlz(mask, cgutils.true_bit)), _INT)


def _float_call(name: str, *arguments: Any) -> Any:
    def emit(b: Any, *values: Any) -> Any:
        kind = ir.FunctionType(values[0].type, [value.type for value in values])
        return b.call(cgutils.get_or_insert_function(b.module, kind, f"llvm.{name}.f64"), values)

    return _lower(_FLOAT, emit, *[_FLOAT] * len(arguments))


@_operation
def fmin(_: Any, a: Any, b: Any) -> Any:
    """The lesser of two floats, ignoring a NaN. On Arm, `min` takes three times as long."""
    return _float_call("minnum", a, b)


@_operation
def fmax(_: Any, a: Any, b: Any) -> Any:
    """As `fmin`, for the greater."""
    return _float_call("maxnum", a, b)


@_operation
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, in one instruction where the processor has it."""
    return _float_call("fmuladd", a, b, c)


@_operation
def box_masks(_: Any, boxes: Any, at: Any, x: Any, y: Any, z: Any, d: Any) -> Any:
    """Test 8 boxes, stored from `at` as (6, 8) float64 minima then maxima, against one plane.

    Returns two masks with one byte for each box: 1 where it is wholly outside, and 1 where it is
    not wholly inside. A NaN from an unbounded box counts as crossing the plane.
    """

    def emit(b: Any, data: Any, at: Any, x: Any, y: Any, z: Any, d: Any) -> list[Any]:
        sums = []
        for farthest in (">", "<="):
            terms = []
            for axis, weight in enumerate((x, y, z)):
                use_maximum = b.fcmp_ordered(farthest, weight, weight.type(0))
                row = b.select(use_maximum, _I64((axis + 3) * BOX_LANES), _I64(axis * BOX_LANES))
                corners = _load(b, data, b.add(at, row), BOX_LANES)
                terms.append(b.fmul(corners, _splat(b, weight, BOX_LANES)))
            sums.append(b.fadd(b.fadd(terms[0], terms[1]), terms[2]))
        limit = _splat(b, b.fneg(d), BOX_LANES)
        tests = b.fcmp_ordered("<", sums[0], limit), b.fcmp_unordered("<", sums[1], limit)
        return [b.bitcast(b.zext(test, ir.VectorType(_I8, BOX_LANES)), _I64) for test in tests]

    return _lower(_TWO_MASKS, emit, boxes, _INT, _FLOAT, _FLOAT, _FLOAT, _FLOAT)


@_operation
def sphere_masks(_: Any, packed: Any, at: Any, normals: Any, row: Any, d: Any, band: Any) -> Any:
    """Test 32 spheres, stored from `at` as int16 rows of 32, against one plane.

    `normals` has two rows of four int32 from `row`: x, y and z; and which rows are the X, Y and Z.
    Row 3 is R.
    A sphere's margin is `((x·X + y·Y + z·Z) >> SPHERE_SHIFT) + R + d`, and must fit in 16 bits.
    Returns two masks with one bit for each sphere: margin ≥ 0, and 0 ≤ margin < `band`.
    """

    def emit(b: Any, data: Any, at: Any, normals: Any, row: Any, d: Any, band: Any) -> list[Any]:
        def spread(value: Any) -> Any:
            return _splat(b, value, SPHERE_LANES)

        def lanes(number: Any) -> Any:
            return _load(b, data, b.add(at, b.mul(number, _I64(SPHERE_LANES))), SPHERE_LANES)

        normal = [_element(b, normals, b.add(row, _I64(column))) for column in range(7)]
        total, radii = spread(_I32(0)), b.add(lanes(_I64(3)), spread(b.trunc(d, _I16)))
        for weight, number in zip(normal[:3], normal[4:], strict=True):
            values, weights = lanes(b.zext(number, _I64)), spread(b.trunc(weight, _I16))
            total = b.add(total, b.mul(b.sext(values, total.type), b.sext(weights, total.type)))
        margins = b.add(b.trunc(b.ashr(total, spread(_I32(SPHERE_SHIFT))), radii.type), radii)

        def bits(test: Any) -> Any:
            return b.zext(b.bitcast(test, ir.IntType(SPHERE_LANES)), _I64)

        # The second mask is nearly always 0, and the minimum margin proves that more cheaply.
        limit, unsure = b.trunc(band, _I16), cgutils.alloca_once_value(b, _I64(0))
        least = _call(b, "vector.reduce.umin", margins, result=_I16)
        passed = bits(b.icmp_signed(">=", margins, spread(_I16(0))))
        with b.if_then(b.icmp_unsigned("<", least, limit), likely=False):
            b.store(bits(b.icmp_unsigned("<", margins, spread(limit))), unsure)
        return [passed, b.load(unsure, typ=_I64)]

    return _lower(_TWO_MASKS, emit, packed, _INT, normals, _INT, _INT, _INT)


@_operation
def append_all(_: Any, values: Any, at: Any, out: Any, end: Any) -> Any:
    """Copy the 32 int32 from `at` to `out[end:]`."""

    def emit(b: Any, data: Any, at: Any, out: Any, end: Any) -> None:
        _store(b, out, end, _load(b, data, at, SPHERE_LANES))

    return _lower(types.void, emit, values, _INT, out, _INT)


@_operation
def append_chosen(_: Any, values: Any, at: Any, mask: Any, out: Any, end: Any) -> Any:
    """Of the 32 int32 from `at`, copy those whose bit of `mask` is set to `out[end:]`.

    Returns the new end. `out` needs room for all 32.
    """

    def emit(b: Any, data: Any, at: Any, mask: Any, out: Any, end: Any) -> Any:
        shuffles = _table(b, "frustumcull.shuffles", _SHUFFLES)
        bit_counts = _table(b, "frustumcull.bit_counts", _BIT_COUNTS)
        for lane in map(_I64, range(0, SPHERE_LANES, 4)):
            bits = b.and_(b.lshr(mask, lane), _I64(15))
            source = b.bitcast(_load(b, data, b.add(at, lane), 4), ir.VectorType(_I8, 16))
            order = _load(b, shuffles, b.mul(bits, _I64(16)), 16)
            # LLVM turns these sixteen look-ups into one `tbl` or `pshufb`.
            chosen = source.type(None)
            for byte in map(_I32, range(16)):
                value = b.extract_element(source, b.extract_element(order, byte))
                chosen = b.insert_element(chosen, value, byte)
            _store(b, out, end, b.bitcast(chosen, ir.VectorType(_I32, 4)))
            end = b.add(end, b.zext(_element(b, bit_counts, bits), _I64))
        return end

    return _lower(_INT, emit, values, _INT, _INT, out, _INT)


def _block_rows(b: Any, number: Any) -> list[Any]:
    """The position at which each of a block's rows starts."""
    start = b.mul(number, _I64(TILE * TILE))
    return [b.add(start, _I64(row * TILE)) for row in range(TILE)]


def _call(b: Any, name: str, *values: Any, result: Any = None) -> Any:
    """Call one of LLVM's vector intrinsics."""
    vector = values[0].type
    kind = ir.FunctionType(result or vector, [value.type for value in values])
    name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
    return b.call(cgutils.get_or_insert_function(b.module, kind, name), values)


@_operation
def half_plane(_: Any, across: Any, upward: Any, offset: Any) -> Any:
    """A mask with bit 8y + x for each of 8×8 pixels where `across·x + upward·y + offset` is
    positive. With coefficients of at most 1, a value within 2e-5 of 0 may count as either sign."""

    def emit(b: Any, across: Any, upward: Any, offset: Any) -> Any:
        floats, shorts = ir.VectorType(ir.FloatType(), TILE), ir.VectorType(_I16, TILE)
        falls = b.fcmp_ordered("<", across, across.type(0))
        slope = b.fadd(across, b.select(falls, across.type(-1e-7), across.type(1e-7)))
        scale = b.fdiv(across.type(-1), slope)
        step, start = (
            _splat(b, b.fptrunc(value, floats.element), TILE)
            for value in (b.fmul(upward, scale), b.fadd(b.fmul(offset, scale), across.type(1)))
        )
        # A lane is a row, and holds the first column past the edge.
        first = b.fadd(b.fmul(step, floats(list(map(float, range(TILE))))), start)
        first = _call(b, "maxnum", first, floats(None))
        first = _call(b, "minnum", first, floats([float(TILE)] * TILE))
        rows = b.shl(shorts([255] * TILE), b.trunc(b.fptosi(first, _ROW), shorts))
        return b.xor(b.bitcast(b.trunc(rows, ir.VectorType(_I8, TILE)), _I64), b.sext(falls, _I64))

    return _lower(_INT, emit, _FLOAT, _FLOAT, _FLOAT)


@_operation
def cover_block(_: Any, blocks: Any, source: Any, target: Any, mask: Any, depth: Any) -> Any:
    """Copy row `source` of `blocks` to row `target`, with the pixels in `mask` brought down to
    `depth`. Returns the greatest depth in it."""

    def emit(b: Any, blocks: Any, source: Any, target: Any, mask: Any, depth: Any) -> Any:
        halves = [_splat(b, b.trunc(b.lshr(mask, _I64(at)), _I32), TILE) for at in (0, 32)]
        depths, rows = _splat(b, b.trunc(depth, _I32), TILE), []
        pairs = zip(_block_rows(b, source), _block_rows(b, target), strict=True)
        for y, (old, new) in enumerate(pairs):
            bits = _ROW([1 << (y % 4 * TILE + x) for x in range(TILE)])
            missed = b.sext(b.icmp_unsigned("==", b.and_(halves[y // 4], bits), _ROW(None)), _ROW)
            rows.append(
                _call(b, "umin", _load(b, blocks, old, TILE, align=4), b.or_(depths, missed))
            )
            _store(b, blocks, new, rows[-1], align=4)
        most = reduce(partial(_call, b, "umax"), rows)
        return b.zext(_call(b, "vector.reduce.umax", most, result=_I32), _I64)

    return _lower(_INT, emit, blocks, _INT, _INT, _INT, _INT)
