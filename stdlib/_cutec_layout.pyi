"""The layout algebra, which `cutlass.cute.core` exports.

An integer is an `int`, which stays static, or a typed scalar, which stays dynamic. A list serves
for a tuple. Every public function also takes `loc` and `ip`, and ignores them. A call that breaks a
precondition raises ValueError.

A tensor is any object with `layout`, `_with_layout(layout)`, `_view(layout, offset)` and slicing.
Queries of a shape also take an object that has only `shape`, and `size` one that has only `size`.
"""

from collections.abc import Sequence
from typing import Any

type Int = Any
type Tree = Any  # A leaf, or a tuple of trees.
type Mode = int | Sequence[int] | None

class Layout:
    """Maps a coordinate within `shape` to its inner product with `stride`."""

    shape: Tree
    stride: Tree
    max_alignment: int
    def __getitem__(self, index: int) -> Layout: ...
    def __call__(self, coord: Tree) -> Any:
        """The offset, or the slice if the coordinate holds a None."""
    def get_hier_coord(self, idx: Int) -> Tree:
        """The coordinate that a compact layout maps to `idx`, nested as the shape is."""
    def get_flat_coord(self, idx: Int) -> Tree:
        """The same, with one integer for each top-level mode."""

class ComposedLayout:
    """Maps a coordinate to `inner(offset + outer(coord))`."""

    inner: Swizzle | AnyLayout
    offset: Tree
    outer: Layout
    shape: Tree
    max_alignment: int
    is_normal: bool
    def __getitem__(self, index: int) -> ComposedLayout: ...
    def __call__(self, coord: Tree) -> Any: ...

class Swizzle:
    """XORs `num_bits` bits, from bit `num_base` up, with those `num_shift` places above them."""

    num_bits: int
    num_base: int
    num_shift: int
    def __call__(self, offset: Int) -> Int: ...

class ScaledBasis:
    """A stride that moves element `mode` of a coordinate by `value`."""

    value: Int
    mode: list[int]
    def __init__(self, value: Int, mode: Mode) -> None: ...
    def is_static(self) -> bool:
        """Whether its scale is known at compile time."""

type AnyLayout = Layout | ComposedLayout

# Making layouts

def make_layout(shape: Tree, *, stride: Tree = None) -> Layout:
    """Column-major unless `stride` is given. A tuple of layouts makes each a mode."""

def make_ordered_layout(shape: Tree, order: Tree) -> Layout:
    """Compact, with the mode of least `order` the fastest."""

def make_identity_layout(shape: Tree) -> Layout:
    """Maps each coordinate to itself."""

def make_layout_like(input: Any) -> Layout:
    """Compact, with the same order of strides. Zero strides stay zero."""

def make_fragment_layout(input: Any) -> Layout:
    """As `make_layout_like`, but the first mode is the fastest, and column-major."""

def make_composed_layout(inner: Any, offset: Tree, outer: Layout) -> ComposedLayout: ...
def make_swizzle(b: int, m: int, s: int) -> Swizzle:
    """The function that XORs `b` bits of an offset, from bit `m`, with the bits `s` places
    above."""

# Queries

def shape(input: Any, *, mode: Mode = None) -> Tree:
    """The shape of a layout, tensor or tile, or of one mode."""

def size(a: Any, mode: Mode = None) -> Int:
    """How many coordinates it has, or one mode of it has."""

def cosize(a: Any, mode: Mode = None) -> Int:
    """One more than the greatest offset."""

def rank(a: Any, mode: Mode = None) -> int:
    """How many modes it has at the top level. An integer has one."""

def depth(a: Any) -> int:
    """How deeply its tuples nest. An integer has depth 0."""

def is_static(x: Any) -> bool:
    """Whether every number in it is known at compile time."""

def is_congruent(a: Any, b: Any) -> bool:
    """Whether the two nest alike."""

def is_weakly_congruent(a: Any, b: Any) -> bool:
    """Whether `b` nests as `a` does, or further."""

def is_compatible(a: Any, b: Any) -> Any:
    """Whether the sizes agree, and every coordinate of `a` is one of `b`."""

def has_underscore(a: Tree) -> bool:
    """Whether it holds a None."""

# Modes

def get(input: Any, mode: Mode) -> Any:
    """The element at a path of indices."""

def select(input: Any, mode: Sequence[int]) -> Any:
    """The listed top-level modes."""

def group_modes(input: Any, begin: int, end: int | None = None) -> Any:
    """Nests the modes from `begin` up to `end` as one mode."""

def flatten(a: Any) -> Any:
    """Removes all nesting."""

def append(input: Any, elem: Any, up_to_rank: int | None = None) -> Any:
    """Adds a last mode, or as many copies of it as reach `up_to_rank`."""

def prepend(input: Any, elem: Any, up_to_rank: int | None = None) -> Any:
    """Adds a first mode, or as many copies of it as reach `up_to_rank`."""

def slice_(src: Any, coord: Tree) -> Any:
    """Keeps the modes where `coord` is None."""

def dice(src: Any, dicer: Tree) -> Any:
    """Keeps the modes where `dicer` is not None."""

# Arithmetic on tuples

def product(a: Tree) -> Int:
    """The product of all the leaves."""

def product_each(a: Tree) -> Tree:
    """A tuple of each mode's product."""

def product_like(a: Tree, target_profile: Tree) -> Tree:
    """Multiplies leaves together until the nesting is that of the profile."""

def ceil_div(input: Tree, tiler: Any) -> Tree:
    """Divides mode by mode, rounding up: how many tiles cover it."""

def round_up(a: Tree, b: Tree) -> Tree:
    """The least multiple of `b` that is no less than `a`, mode by mode."""

def shape_div(lhs: Tree, rhs: Tree) -> Tree:
    """Divides a shape from its first leaf on, carrying what is left of the divisor to the next."""

def add_coords(a: Tree, b: Tree) -> Tree:
    """Adds coordinates element by element. A missing element, or a plain 0, adds nothing."""

def elem_less(lhs: Tree, rhs: Tree) -> Any:
    """Whether each leaf is less than its counterpart, as a coordinate is inside a shape."""

def lex_less(lhs: Tree, rhs: Tree) -> Any:
    """Whether `lhs` comes first, comparing from the first leaf."""

def colex_less(lhs: Tree, rhs: Tree) -> Any:
    """Whether `lhs` comes first, comparing from the last leaf."""

def crd2idx(coord: Tree, layout: Any) -> Tree:
    """The offset that a layout gives a coordinate."""

def idx2crd(idx: Tree, shape: Tree) -> Tree:
    """The coordinate at a position in a shape, whose first mode is the fastest."""

def increment_coord(coord: Tree, shape: Tree) -> Tree:
    """The next coordinate in column-major order. The last mode has no bound."""

# Offsets. A dynamic one is 64-bit unless it is known to fit 32 bits. With `narrow`, for shared and
# register memory, it keeps its operands' type, and the caller vouches that it fits.

def offset(layout: AnyLayout, coord: Tree, narrow: bool = False) -> Tree: ...
def offsets(layout: AnyLayout, narrow: bool = False) -> tuple[Tree, ...]:
    """Every element's offset, in order. The size must be static."""

def slice_with_offset(layout: AnyLayout, coord: Tree, narrow: bool = False) -> tuple[Any, Tree]: ...
def slice_and_offset(coord: Tree, src: AnyLayout) -> tuple[Any, Tree]:
    """The layout of the modes that are `None` in the coordinate, and the offset of the rest."""

def domain_offset(coord: Tree, tensor: Any) -> Any:
    """The same layout, starting at `coord`."""

# The algebra. A tiler is a layout, an extent, None (the whole mode) or a tuple of tilers.

def coalesce(input: Any, *, target_profile: Tree = None) -> Any:
    """The same function in the fewest modes, or so within each mode of the profile."""

def filter(input: Any) -> Any:
    """Drops the modes of stride 0 or extent 1, and coalesces."""

def filter_zeros(input: Any, *, target_profile: Tree = None) -> Any:
    """Gives extent 1 to each mode of stride 0."""

def composition(lhs: Any, rhs: Any) -> Any:
    """The layout or tensor that applies `rhs`, and then `lhs`."""

def complement(input: Layout, cotarget: Tree = None) -> Layout:
    """The layout of the repetitions that fill the gaps of `input`, up to `cotarget`."""

def right_inverse(input: Layout) -> Layout:
    """The largest layout `r` for which `input(r(i)) == i`."""

def left_inverse(input: Layout) -> Layout:
    """A layout `l` for which `l(input(i)) == i`."""

def nullspace(layout: Layout) -> Layout:
    """The layout of the positions that it maps to offset 0."""

def max_common_layout(a: Any, b: Any) -> Layout:
    """The layout of the positions of the longest run that is contiguous in both."""

def max_common_vector(a: Any, b: Any) -> int:
    """The length of the longest run of elements that is contiguous in both."""

def recast_layout(new_type_bits: int, old_type_bits: int, src_layout: AnyLayout) -> AnyLayout:
    """The layout of the same memory, for elements of another width."""

def logical_divide(target: Any, tiler: Any) -> Any:
    """Splits each tiled mode into `(tile, rest)`."""

def zipped_divide(target: Any, tiler: Any) -> Any:
    """Divides into tiles, as `((tile modes), (rest modes))`."""

def tiled_divide(target: Any, tiler: Any) -> Any:
    """Divides into tiles, as `((tile modes), rest modes…)`."""

def flat_divide(target: Any, tiler: Any) -> Any:
    """Divides into tiles, as `(tile modes…, rest modes…)`."""

def logical_product(block: AnyLayout, tiler: Any) -> AnyLayout:
    """Repeats a block in the pattern of `tiler`, as `(block, repetitions)`."""

def zipped_product(block: AnyLayout, tiler: Any) -> AnyLayout:
    """Repeats a block, as `((block modes), (repetition modes))`."""

def tiled_product(block: AnyLayout, tiler: Any) -> AnyLayout:
    """Repeats a block, as `((block modes), repetition modes…)`."""

def flat_product(block: AnyLayout, tiler: Any) -> AnyLayout:
    """Repeats a block, as `(block modes…, repetition modes…)`."""

def blocked_product(block: AnyLayout, tiler: Layout) -> AnyLayout:
    """Repeats a block mode by mode, keeping each copy together."""

def raked_product(block: AnyLayout, tiler: Layout) -> AnyLayout:
    """Repeats a block mode by mode, interleaving the copies."""

def tile_to_shape(atom: AnyLayout, trg_shape: Tree, order: Tree = None) -> AnyLayout:
    """Repeats an atom until it has the shape. `order` ranks the modes, from the first that it
    fills."""

def local_tile(input: Any, tiler: Any, coord: Tree, proj: Tree = None) -> Any:
    """The tile at `coord`. `proj` drops modes of the tiler and coordinate, as `dice` does."""

def local_partition(target: Any, tiler: Any, index: Int, proj: Tree = 1) -> Any:
    """The element of every tile that the layout `tiler` gives to `index`."""
