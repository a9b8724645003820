"""The compiler's primitives: all that stdlib knows of the IR.

A dynamic value is a typed scalar (an `Int32`), a `Vector` or an `Address`. Scalars and vectors
take Python's operators, `min`, `max` and `abs`; a scalar operand is repeated over a vector's
lanes. Calling a scalar class converts. A `dtype` is a scalar class.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

class Vector: ...
class Address: ...

# Python

def unknown(name: str, unsupported: bool = False) -> Any:
    """A value that is not available at compile time, as if from a missing module."""

def is_unknown(value: Any) -> bool:
    """Whether the value itself is unknown. Any other test of such a value is unknown too."""

def depend[T](value: T) -> T:
    """Records that emitted code depends on the value, which is an error if it is missing."""

def bind(function: Any, /, *arguments: Any, **keywords: Any) -> tuple[Any, ...]:
    """The value of each parameter in such a call."""

def apply(function: Any, values: Sequence[Any]) -> Any:
    """Runs the function's body with those values."""

def untracked[T](container: T) -> T:
    """Exempts a cache from the journal: regions may resize it, and nothing undoes that."""

def outlive[T](value: T) -> T:
    """For a value that goes into such a cache: it counts as made before any open region."""

def aliases(value: Any) -> list[Any]:
    """The other objects that this one may be, because a region chose between them."""

def note_environment(name: str) -> None:
    """Warns if the compiler's own environment has this variable."""

def store_attribute(owner: Any, name: str, value: Any = ...) -> None:
    """Bypasses descriptors and `__setattr__`. With no value, it deletes."""

def serves_python() -> bool:
    """Whether the program is one that runs in CPython, under `python -m cutec`."""

def defines() -> dict[str, str]:
    """The `-D` values."""

def modules() -> dict[str, Any]:
    """The loaded modules."""

def import_module(name: str) -> Any:
    """The module with this absolute name, or an unknown."""

def find_module(name: str) -> Any:
    """That module's file (or None) and its submodules' folders, or an unknown. It does not run."""

def import_folders() -> list[str]:
    """The folder of the file that was named, and then the `-I` folders."""

def real_path(path: str) -> str:
    """The path with its symbolic links followed. One that leads nowhere stays as it is."""

def parameters(function: Any) -> tuple[tuple[str, int, bool, Any], ...]:
    """Name, kind (numbered as `inspect.Parameter`'s), whether it has a default, and the default."""

def source_of(function: Any) -> tuple[str | None, int, str]:
    """Its file, or None if `exec` made it; its first line's number; and its whole lines."""

def outer_names(function: Any) -> tuple[Any, ...]:
    """What its body names: enclosing functions' variables, globals, builtins, and what is unbound."""

def digest(name: str, data: bytes) -> bytes:
    """By "md5", "sha1" or "sha256"."""

def search(
    pattern: bytes, text: bytes, start: int, anchored: bool = False, advances: bool = False
) -> Any:
    """PCRE2's first match: the group that closed last before a callout, and then each group's start
    and end in bytes, or -1. None if there is none, and a message if the pattern is wrong. With
    `advances`, an empty match at `start` does not count."""

def annotation(owner: Any, name: str, strict: bool = False) -> Any:
    """An annotation in a function or class, with a string evaluated; None if it has none or that
    fails. If `strict`, a failure raises, and the caller's later errors are placed at the parameter.
    In stdlib, annotations are evaluated only when they are read."""

def warn(code: str, message: str) -> None:
    """A warning at the user's call."""

def error(code: str, message: str, help: str = "") -> NoReturn:
    """An error at the user's call, which no `try` catches.

    An uncaught exception from `cutlass` or `cutec` is `invalid-argument`, and any other is
    `exception`, unless its class names a code in `__cutec_code__`.
    """

# Numbers

def scalar_class(cls: type, name: str) -> None:
    """Makes `cls` the class of the IR's `name` ("bool", "i32", "u8", "bf16", …)."""

def is_dynamic(value: Any) -> bool:
    """Whether it is a dynamic value, or a tuple, list or layout that holds one."""

def constant(value: Any) -> Any:
    """A Python number, or the one in a typed scalar made only from static values; else None."""

def split_constant(value: Any) -> tuple[Any, int]:
    """A typed integer, and the constant that was added to it to make this one. The sum may wrap."""

def facts(value: Any) -> tuple[int, int, int]:
    """An integer's least value, greatest value and divisor (0 for zero). An address's divisor is
    its alignment."""

def assume[T](
    value: T,
    min: int | None = None,
    max: int | None = None,
    divisor: int = 1,
    checked: bool = False,
) -> T:
    """The same integer or address, with these facts added. If they are `checked`, a build for the
    simulator refuses a wrong divisor, and warns of a wrong alignment."""

def dtype_of(value: Any) -> type: ...
def cast(value: Any, dtype: type) -> Any:
    """Converts a number, each lane of a vector, or an address (to an integer)."""

def bitcast(value: Any, dtype: type, lanes: int = 0) -> Any:
    """The same bits as one `dtype`, or as a vector of `lanes`."""

def raw[T](value: T) -> T:
    """The same number, marked as one that CuTe DSL would hold as a bare MLIR value."""

def is_raw(value: Any) -> bool:
    """The mark is on what `cutlass._mlir` builds too. A conversion or a region drops it."""

def select(condition: Any, a: Any, b: Any) -> Any:
    """Evaluates no region. Operands promote as for `+`."""

def fma(a: Any, b: Any, c: Any) -> Any: ...
def ceil_div(a: Any, b: Any) -> Any:
    """Of integers, static or not. It never overflows."""

# Vectors

def lanes(value: Any) -> int:
    """0 for a scalar."""

def vector(parts: Iterable[Any], dtype: type) -> Vector:
    """Joins numbers and vectors, each converted to `dtype`."""

def splat(value: Any, lanes: int) -> Vector: ...
def extract(vector: Vector, index: Any) -> Any: ...
def shuffle(vector: Vector, lanes: Iterable[int]) -> Vector: ...

# Memory. A space is "generic", "gmem", "smem", "rmem" or "dsmem".

def stack_alloc(size: int, alignment: int) -> Address: ...
def shared_alloc(size: int, alignment: int, dynamic: bool = False) -> Address:
    """A kernel-wide allocation. A dynamic one lies in the area that a launch's `smem=` sizes."""

def array_of(address: Address) -> int:
    """In a build for the simulator, the shared array that the address is meant for. Otherwise 0."""

def put_in_array(address: Address, array: int) -> None: ...
def mark_field(address: Address, size: int, name: str) -> None:
    """A struct's field starts here. With a size, it is an array of its own."""

def lay_tensor(address: Address, size: int | None) -> None:
    """A tensor of that many bytes starts here, so accesses may go that far."""

def grow_allocation(address: Address, counted: int, needed: int, alignment: int) -> None:
    """If the address is in an allocation that holds `counted` bytes from there, makes that hold
    `needed`, and start and end at multiples of `alignment`. If the place is dynamic or `needed` is
    0, the tensor may reach the allocation's end."""

def dynamic_shared(alignment: int) -> Address:
    """The start of that area."""

def expose(address: Address, size: Any, name: str, required: bool | None) -> None:
    """Lets host code reach `size` bytes from a parameter's address, or with -1 any. The parameter is
    then in host memory if that is `required`, or if host code does reach it."""

def address(value: Any, space: str) -> Address:
    """From an integer, or from an address in another space."""

def space_of(address: Address) -> str: ...
def is_narrow(address: Address) -> bool:
    """Whether its memory is small enough for 32-bit offsets."""

def offset_each(address: Address, indices: Sequence[Any], scale: int) -> list[Address]: ...
def offset(address: Address, index: Any, scale: int) -> Address:
    """`address + index * scale` bytes."""

def misaligned(address: Address, needed: int, message: str, help: str) -> NoReturn:
    """An `invalid-argument` error, with a note where the address lost that alignment."""

def split_offsets(address: Address) -> tuple[Address, tuple[tuple[Any, int], ...]]:
    """An address, and the `(index, scale)` of each `offset` that leads from it to this one."""

def load(address: Address, dtype: type, lanes: int = 0) -> Any:
    """As wide as the address's alignment allows. On the host, only from "rmem" or what is exposed."""

def store(address: Address, value: Any) -> None:
    """`value` is a typed scalar or a vector."""

# Instructions

class Instruction:
    """The declaration of a GPU instruction, which a kernel calls. Its texts are read at the first
    call; docs/architecture.md gives their syntax."""

    def __init__(
        self, code: str, signature: str = "", *, needs: str = "", issuer: str = "", effects: str
    ) -> None: ...
    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any: ...
    @property
    def given(self) -> tuple[str, ...]:
        """The names of the results whose types a call gives."""

# The open doors, for the user's own code and for libraries of functions. A result is a dtype, a
# `(dtype, lanes)` or a space. No result gives None, one gives the value, and more give a tuple. A
# Python number as an operand becomes Boolean, Int32 or Float32.

def op(
    name: str,
    operands: Sequence[Any] = (),
    results: Sequence[Any] = (),
    pure: bool = False,
    **attributes: bool | int | str,
) -> Any:
    """In a kernel, an NVVM operation ("nvvm.cp.async.wait.group"), an LLVM intrinsic ("llvm.…")
    or a libdevice function ("__nv_expf"). On the host, a <cmath> function ("exp"). A string
    attribute is MLIR's text for it."""

def asm(
    text: str,
    constraints: str,
    operands: Sequence[Any] = (),
    results: Sequence[Any] = (),
    observes: bool = False,
) -> Any:
    """The user's inline PTX, with LLVM's `$0` operands. It may do anything; or if it only
    `observes`, it may read through its operands, and is dropped if nothing uses its results."""

def printf(format: str, *values: Any) -> None:
    """C's printf at run time. Each conversion must suit its value; its length is set from the
    value's type. Outside a jit function it prints at once."""

# Regions. `with manager:` is also a region, entered when `manager.__region__()` is true, if the
# manager's class has that method. With `__while__` instead, it is a loop whose passes begin with
# `__enter__()`. `for item in loop:` is a region over the range `loop.__for__()`, with the items
# `loop.__item__(index)`, and binds one more item after it. Each pass of either loop ends with
# `__end_iteration__()`.

def if_region(condition: Any, then: Callable[[], Any], otherwise: Any = None) -> Any:
    """`then() if condition else otherwise()`, as in a jit function."""

def while_region(test: Callable[[], Any], body: Callable[[], Any]) -> None: ...
def in_region() -> bool: ...
def range_constexpr(*bounds: int, **hints: Any) -> range:
    """A range whose loop is unrolled at compile time, so its counter is a Python integer.

    The hints of `cutlass.range` mean nothing here.
    """

def for_region(loop: range, body: Callable[[Any], Any]) -> None: ...
def const_expr[T](value: T) -> T:
    """The value, which must be static. As a condition, it compiles only the arm that is taken."""

def stage[F](function: F, kernel: bool = False, plain_body: bool = False) -> F:
    """A copy of the function that is jit code. A plain body has Python's own loops and branches."""

def tentatively(function: Callable[[], Any]) -> Any:
    """Its result. If it fails, None, with its writes and errors undone."""

def placeholder(dtype: type | None = None, dynamic: bool = False) -> Any:
    """A parameter of a function that nobody calls: a typed scalar, or else an unknown."""

# Hazards

def needs_whole_warp(name: str) -> None:
    """Warns if the conditions around this code are sure to part a warp, as `issuer="warp"` does."""

def has_whole_warps() -> bool:
    """Whether it is sure that no region around this code parts the lanes of a warp."""

def is_under(operation: str) -> bool:
    """Whether this code runs only where the result of an `op` of that name is true."""

def thread_index[T](value: T, axis: int) -> T:
    """Marks the thread's index in x, y or z (0 to 2), or its lane (3)."""

def warp_copy[T](value: T, source: Any) -> T:
    """Marks a value that equals `source` in every lane."""

# Entries and launches

def build_entry(function: Any, body: Callable[[], Any], frontend_next: bool = False) -> Any:
    """Calls `body` as host code. Returns the entry's handle, and the static result."""

def parameter(
    form: str,
    name: str,
    dtype: type | None = None,
    space: str = "generic",
    stride_order: Sequence[int] = (),
    read_only: bool = False,
    description: str = "",
) -> tuple[Any, ...]:
    """Adds a "scalar", "pointer", "tensor" or "stream" to the open entry, and returns its leaves."""

def struct_parameter[T](name: str, type_name: str, packed: bool, declare: Callable[[], T]) -> T:
    """The parameters that `declare` adds become one struct's fields."""

def ensure_stream() -> bool:
    """Adds the call's stream as a last parameter if the entry has none, and says whether it did."""

def set_default(leaves: Sequence[Any]) -> None:
    """Gives the parameter that was added last a default: a number for each of its leaves."""

def set_ptxas_options(entry: int, options: str) -> None:
    """For the kernels that the entry launches."""

def describe_tensor(
    role: int, shape: Sequence[str], strides: Sequence[str], alignment: int
) -> None:
    """Gives the parameter that was added last these of its ParameterTraits."""

def describe_choice(
    symbol: str,
    description: str | None = None,
    type_name: str | None = None,
    names: Sequence[str] | None = None,
    values: Sequence[int] = (),
) -> None:
    """The same. With `names`, a scalar is an enumeration."""

def choose_element(dtypes: Sequence[type]) -> Any:
    """Lets the last tensor hold any of these types. Returns a new leaf, which is its `dtype_code`."""

def make_optional() -> Any:
    """Lets a call leave out the last parameter. Returns a new leaf, which says that it is there."""

def rename_field(old: str, new: str) -> None:
    """In the struct that was added last."""

def dtype_code(dtype: type) -> int:
    """The number that the runtime has for it. A check's message shows one as `{dtype}`."""

def describe_result(description: tuple[Any, ...]) -> None:
    """The open entry returns `(name, dtype)`, or a struct: `(name, type's name, fields)`."""

def give_result(leaves: Sequence[Any]) -> None:
    """Ends the open entry with its result, or a family's with the operands of the plan's Switch."""

def add_variants(entry: int, name: str, labels: Sequence[str], build: Callable[[int], int]) -> None:
    """Makes the entry a family's. `build` gives the entry at a position; its writes are undone."""

def builds_only_variants() -> bool:
    """Whether this run of the file is one of those that share out the variants."""

def tuning_table() -> tuple[str, str]:
    """The name and text of the main file's `.tuned` file. The text is empty if there is none."""

def timing_request() -> tuple[bool, str, tuple[str, ...]] | None:
    """Under `cutec bench` or `cutec tune`: whether it tunes, its `--export`, and each `--shape`."""

def add_trial(
    entry: int,
    name: str,
    shape: str,
    leaves: Sequence[Any],
    buffers: Sequence[tuple[Any, ...]],
    configurations: Sequence[tuple[str, int]],
) -> None:
    """Asks for a call to be timed. sema/families.h has the fields."""

def export(entry: int, name: str, result: Any = None) -> None: ...
def defer(function: Callable[[], Any]) -> None:
    """Calls it once the file has run, if the file's exports are wanted."""

def run(entry: int, leaves: Callable[[], Sequence[Any]]) -> list[Any] | None:
    """Under `cutec run`, executes the entry, waits for its kernels, and gives its result's leaves."""

def time_calls(
    calls: list[Callable[[], Any]], warm_ups: int, repetitions: int, stream: Any
) -> float:
    """Under `cutec run`, the mean microseconds that the kernels of a call take. They take turns."""

def upload(dtype: type, values: Iterable[Any], host: bool = False) -> int: ...
def download(dtype: type, address: int, count: int) -> list[Any]: ...
def kernel_arguments(kernel: Any, values: Sequence[Any]) -> tuple[Any, ...]:
    """Converts those whose parameter is annotated with a numeric type."""

def launch(
    kernel: Any,
    body: Callable[[], Any],
    name: str,
    grid: Sequence[Any],
    block: Sequence[Any],
    cluster: Sequence[Any],
    shared: Any,
    stream: Address | None,
    max_block: Sequence[int] | None,
    min_blocks: int,
    cooperative: bool,
    dependent: bool,
    fallback: Sequence[Any],
    arms_share_memory: bool,
) -> int:
    """Calls `body` as device code, and undoes what it wrote to Python objects.

    `shared` is the launch's `smem=`, or None. It and the allocations must fit the target.
    A `cluster` or `fallback` cluster of zeros is none. With `arms_share_memory`, what the arms of
    an `if` allocate overlaps. Returns the bytes of shared memory that the kernel allocates.
    """

def begin_trace(stream: Address | None) -> Address:
    """On the host, a buffer for the events of the next launch."""

def end_trace(stream: Address | None, buffer: Address, names: str) -> None:
    """Waits for that launch, and adds its events to the timeline. See `cutec/timeline.h`."""

def pending() -> Any:
    """In a kernel, an Int32 that `settle` must later make a constant."""

def settle(pending: Any, number: int) -> None: ...
def is_known_at_launch(value: Any) -> bool:
    """Whether the entry can compute this number or address before it launches the kernel."""

# The running program

def target() -> tuple[int, str]:
    """(90, "a") for sm_90a."""

def place() -> str:
    """ "device" in a kernel, "host" in an entry, otherwise "python"."""

def grid() -> tuple[Any, Any, Any] | None:
    """In a kernel, its launch's grid; None if nobody launches it."""

def block() -> tuple[Any, Any, Any] | None: ...
def device_attribute(attribute: int) -> Any:
    """On the host, a CUdevice_attribute of the call's device. 0x10000 plus a cluster's size asks
    how many such clusters run at once."""

Triples = Sequence[tuple[Any, Any, Any]]

def tensor_map(
    address: Address,
    format: int,
    swizzle: int,
    dimensions: Triples,
    options: Triples | None = ...,
    im2col: int = ...,
) -> Address:
    """A tensor map, whose address only a kernel can use, from what is known at launch. `format` and `swizzle` are the
    driver's numbers. A dimension is an extent, a stride in bits and the box's extent; the first is
    contiguous. What breaks the driver's limits raises ValueError if static, or fails the launch.

    `options` has the L2 promotion, fill and interleave, and then each dimension's traversal stride
    and two corners. With `im2col`, the first two boxes are the channels and the pixels; it is 1, or
    2 for a wide map, or 3 for a wide one of 128 pixels."""

def check_tensor_map(
    address: Address,
    format: int,
    swizzle: int,
    dimensions: Triples,
    options: Triples | None = ...,
    im2col: int = ...,
) -> None:
    """Only the static checks of `tensor_map`, for a map that a kernel builds."""

def check(condition: Any, message: str, *values: Any, precondition: bool = False) -> None:
    """On the host, fails the call unless the condition holds. Each `{}` is the next value.

    A kernel can have a `precondition` too, whose values are integers. If the host cannot compute
    it, only the simulator checks it.
    """
