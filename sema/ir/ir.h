// The typed IR: what is left of a program once its static part has run.
#pragma once

#include <cutec/dtype.h>
#include <cutec/parameter_form.h>
#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringRef.h>

#include <array>
#include <deque>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "frontend/source.h"
#include "sema/ir/effects.h"

namespace cutec::ir {

enum class Space : uint8_t {
  None,  // Not a pointer.
  Generic,
  Global,
  Shared,
  Register,  // A stack slot, which should end up in registers.
  ClusterShared,
};

// A number, a vector of numbers, or an untyped pointer.
struct Type {
  DType element = DType::Bool;  // U64 for a pointer.
  Space space = Space::None;
  uint32_t lanes = 0;  // 0 for a scalar.

  constexpr Type() = default;
  constexpr Type(DType element, uint32_t lanes = 0) : element(element), lanes(lanes) {}
  static constexpr Type pointer(Space space) {
    Type type(DType::U64);
    type.space = space;
    return type;
  }

  bool isPointer() const { return space != Space::None; }
  bool isVector() const { return lanes != 0; }
  bool isScalarInteger() const { return !isPointer() && !isVector() && isInteger(element); }
  Type withElement(DType other) const { return {other, lanes}; }
  bool operator==(const Type&) const = default;
};

// Holds any value of any integer type, and the sum or difference of any two.
using Wide = __int128;

// What is known of a scalar integer, a Bool or a pointer. Facts are never part of a type.
struct Facts {
  Wide min = 0;
  Wide max = 0;
  // The value is a multiple of this; 0 means that it is zero. For a pointer, its alignment.
  uint64_t divisor = 1;

  // What holds for every value of the type.
  static Facts of(Type type);
  // What holds for both.
  static Facts join(const Facts& a, const Facts& b);
  bool fits(DType type) const;
  bool operator==(const Facts&) const = default;
};

struct Op;
struct Block;
struct Function;

struct Value {
  Type type;
  Facts facts;
  // Null for a constant, which is valid in every function.
  Block* block = nullptr;
  // Null for a constant or a block argument.
  Op* op = nullptr;
  // A constant's bits: integers extended to 64 by their sign, floats in their own format.
  // Constants are scalars or pointers.
  uint64_t bits = 0;
  // Counts up from 0 in a module.
  uint32_t id = 0;
  // While sema runs: the shared array that an address is meant for, as in `Origin`.
  uint32_t array = 0;

  bool isConstant() const { return block == nullptr; }
};

// traits.h says what each is like.
enum class Opcode : uint8_t {
  // (a, b) of one type, scalar or vector, with the language's number rules: integers wrap,
  // FloorDiv and Mod round as Python's do, and a shift by the width or more (or by a negative
  // count) gives 0 or the sign. A float Min or Max ignores one NaN.
  Add,
  Sub,
  Mul,
  Div,       // Floats only.
  FloorDiv,  // Integers only.
  Mod,
  CeilDiv,  // Integers only; it never overflows.
  Pow,      // Floats only.
  Min,
  Max,
  And,  // Bools and integers, as are Or, Xor and Not.
  Or,
  Xor,
  Shl,
  Shr,
  // (a, b) of one type, giving Bool with the same lanes. Only Ne holds for a NaN.
  Eq,
  Ne,
  Lt,
  Le,
  // (a)
  Neg,
  Not,
  Abs,
  Fma,      // (a, b, c), floats, rounded once.
  Select,   // (condition, a, b); the condition is a scalar or has the same lanes.
  Cast,     // (a): between numbers by value, between a pointer and an integer, or between spaces.
            // Only the host casts to or from a storage type.
  Bitcast,  // (a): numbers or vectors of the same total width.
  Assume,   // (a): the same value, with stronger facts.

  Concat,   // (parts…): a vector of the scalars and vectors, in order.
  Splat,    // (scalar)
  Extract,  // (vector, index)
  Shuffle,  // (vector), Lanes: lane i of the result is lane `lanes[i]`.

  StackSlot,  // (), Allocation: a Register pointer. Codegen puts the slot at the function's entry.
  Shared,     // (), Allocation: a Shared pointer.
  Offset,  // (pointer, integer), int64_t scale: pointer + integer * scale bytes, without wrapping.
  Load,    // (pointer), as aligned as its facts say. A Bool takes a byte.
  Store,   // (pointer, value)

  // (condition), blocks [then, else]: the results are what the chosen block yields.
  If,
  // (start, stop, step, initial…), LoopHints, blocks [body(index, carried…)]: visits what Python's
  // range would, with no overflow; a zero step visits nothing. The body yields the next carried
  // values, and the results are the last ones.
  For,
  // (initial…), blocks [test(carried…), body(state…)]: `test` yields (condition, state…) and `body`
  // yields the next carried values. The results are the last state.
  While,

  // (arguments…), std::string: C's printf. Operands are I32, U32, I64, U64, F64 or pointers, and
  // match their conversions. There is no %s or %n.
  Print,

  Intrinsic,  // (operands…), Intrinsic
  Asm,        // (operands…), Asm. Device only.

  // Host only.
  // (condition, arguments…), std::string: unless the condition holds, the call fails with the
  // message, in which each `{}` is the next argument, and `{{` and `}}` are braces. One in a
  // kernel moves to before its launch, or is for the simulator if the host cannot compute it.
  Check,
  // (), int64_t attribute, as rt::Call::deviceAttribute takes it: an I32 from the call's device.
  DeviceAttribute,
  // (address, CUtensorMapDataType, CUtensorMapSwizzle, then for each dimension its extent, stride
  // in bits and box's extent), all I64 but the address: a Generic pointer that only a kernel can
  // use. A Launch that is not empty checks the map, encodes it and passes it by value. Its int64_t
  // is an rt::TensorMap::Form; unless that is Plain, as many operands again are its options.
  TensorMap,
  // (grid x y z, block x y z, cluster x y z, sharedBytes, stream, fallback x y z, arguments…),
  // Launch. The stream is a Generic pointer, and the sizes are I64. A cluster or a fallback cluster
  // of (0, 0, 0) is none. It fails if an extent is out of range, and an empty grid launches
  // nothing.
  Launch,
};

// What an integer Add, Sub, Mul or Cast does with a result that its type cannot hold.
enum class Overflow : uint8_t {
  Wrap,
  // It cannot happen, as the facts show or the builder's caller vouches.
  Never,
  // The host fails the call, if the result is needed. A finished kernel has no such op.
  Checked,
};

struct Lanes {
  std::vector<uint32_t> lanes;
  bool operator==(const Lanes&) const = default;
};

struct Allocation {
  // Where a Shared op lies: Static ones come first, then the launch-sized area, which
  // Dynamic ones fill from its start. DynamicBase is that start, and takes no room.
  enum Area : uint8_t { Static, Dynamic, DynamicBase };
  uint64_t bytes = 0;
  uint64_t alignment = 1;
  Area area = Static;
  // In a finished kernel, from the start of its shared memory.
  uint64_t offset = 0;
  bool operator==(const Allocation&) const = default;
};

struct LoopHints {
  bool full = false;
  uint32_t count = 0;  // 0 leaves it to LLVM; 1 forbids it.
  // How many iterations ahead the body's copies should run. A finished kernel has none.
  uint32_t prefetchStages = 0;
  bool operator==(const LoopHints&) const = default;
};

// An MLIR attribute: a flag (a unit attribute when true), an I32, or MLIR's own text.
using Attribute = std::variant<bool, int64_t, std::string>;

// On the device: an operation of MLIR's NVVM dialect ("nvvm.barrier"), an LLVM intrinsic
// ("llvm.nvvm.ex2.approx.f") or a libdevice function ("__nv_expf"). On the host: a <cmath>
// function of floats ("exp"). Several results stand for a struct.
struct Intrinsic {
  // The operands that fill one of an NVVM operation's, which may take them as a struct.
  struct Group {
    uint32_t size = 0;
    bool isStruct = false;
    bool operator==(const Group&) const = default;
  };
  std::string name;
  std::vector<std::pair<std::string, Attribute>> attributes;
  Effects effects = Effects::Opaque;
  // Empty if each operand stands alone.
  llvm::SmallVector<Group, 0> groups;
  bool operator==(const Intrinsic&) const = default;
};

// Inline PTX with LLVM's `$0` operands and constraint string.
struct Asm {
  std::string text;
  std::string constraints;
  Effects effects = Effects::Opaque;
  // The least that has it, as 88 for 8.8; or 0.
  uint16_t ptxVersion = 0;
  bool operator==(const Asm&) const = default;
};

struct TensorMapOperands {
  static constexpr size_t address = 0, format = 1, swizzle = 2;
  static constexpr size_t dimension(size_t index) { return 3 + 3 * index; }
  static constexpr size_t rank(size_t operandCount) { return operandCount / 3 - 1; }
};

struct Launch {
  static constexpr unsigned grid = 0, block = 3, cluster = 6, sharedBytes = 9, stream = 10,
                            fallback = 11, firstArgument = 14;
  Function* kernel = nullptr;
  bool cooperative = false;
  bool dependent = false;  // Programmatic dependent launch.
  bool operator==(const Launch&) const = default;
};

using Payload = std::variant<std::monostate, int64_t, std::string, Lanes, Allocation, LoopHints,
                             Intrinsic, Asm, Launch>;

// What the simulator's reports say of an op. Each counts from 1 in a list of its kernel, or is 0.
struct Origin {
  uint32_t call = 0;
  // The one that it accesses.
  uint32_t array = 0;
};

// A call of one of the user's functions.
struct Call {
  std::string callee;
  Span site;
  uint32_t caller = 0;
};

// An allocation in shared memory, or an array in a struct there.
struct SharedArray {
  const Op* allocation;
  // The array that is all of the allocation.
  uint32_t whole = 0;
  const Value* first;
  // Of a field, in the allocation.
  uint64_t start = 0;
  uint64_t bytes = 0;
  // From its start to the end of any tensor that is laid over it.
  uint64_t reach = 0;
  std::string name;
  Span span;

  bool isField() const { return bytes != 0; }
};

// The Intrinsic that stands for an element of a register tensor before it is written.
inline constexpr llvm::StringLiteral unwrittenName = "cutec.unwritten";

struct Op {
  Opcode opcode;
  Overflow overflow = Overflow::Wrap;
  // Shared by the unrolled copies of one op, which may be packed in pairs; otherwise 0.
  uint16_t family = 0;
  // The user's code that it came from.
  Span span;
  Origin origin;
  llvm::SmallVector<Value*, 3> operands;
  llvm::SmallVector<Value*, 1> results;
  llvm::SmallVector<Block*, 0> blocks;
  Payload payload;

  template <class T>
  const T& get() const {
    return std::get<T>(payload);
  }
};

// A block sees the values of the blocks around it.
struct Block {
  Function* function = nullptr;
  llvm::SmallVector<Value*, 2> arguments;
  std::vector<Op*> ops;
  llvm::SmallVector<Value*, 2> yields;
  // Whether the builder is inside it, so that its values can be used.
  bool open = false;
};

// One argument of an entry, as its caller sees it. Its leaves are arguments of the entry's body,
// which has them in the order of a depth-first walk.
struct Parameter {
  using enum ParameterForm;
  ParameterForm form = Scalar;
  std::string name;
  DType element = DType::Bool;
  uint32_t rank = 0;
  bool readOnly = false;
  // For a Tensor whose caller gives no strides: its modes from fastest to slowest.
  std::vector<uint32_t> strideOrder;
  // For a Pointer or Tensor, what it requires, for the header's comment.
  std::string description;
  std::string typeName;  // A Struct's; empty for a tuple or list.
  bool packed = false;
  std::vector<Parameter> fields;
  llvm::SmallVector<Value*, 1> leaves;
  // The bits of its default, for each of its leaves and its fields'. Empty if it has none.
  std::vector<uint64_t> defaults;
  ParameterTraits traits;
};

// The host Intrinsic whose operands are the leaves of an entry's result. It comes last.
inline constexpr std::string_view resultIntrinsic = "result";

// An entry, which runs on the host, or a kernel. In a finished function every value is a constant
// or its own, and an entry has no vectors.
struct Function {
  bool isKernel = false;
  // The user's name, any text. A finished kernel's is a PTX identifier, unique in its module.
  std::string name;
  Span span;
  Block* body = nullptr;

  // Entries. Exactly one parameter is a Stream: the call's stream.
  std::vector<Parameter> parameters;
  std::string documentation;
  // At most one, of Scalars and Structs, with no leaves.
  std::vector<Parameter> results;
  // For a family: how many variants follow `firstVariant`. The operand of its `resultIntrinsic`
  // says which of them goes on with the call.
  uint32_t firstVariant = 0;
  uint32_t variantCount = 0;
  // For a variant: what tells it from the others, as in "dtype=Float16 causal=True".
  std::string constants;

  // Kernels
  std::optional<std::array<uint32_t, 3>> requiredBlock;
  std::optional<std::array<uint32_t, 3>> maxBlock;
  uint32_t minBlocksPerMultiprocessor = 0;
  bool armsShareMemory = false;  // The allocations in the two arms of an If overlap.
  // As `addPtxasOptions` reads them.
  std::string ptxasOptions;
  // Once finished: where the launch-sized area starts, and the end of the last allocation.
  uint64_t dynamicSharedOffset = 0;
  uint64_t sharedBytes = 0;
  // Once finished: this many of the first parameters are tensor maps, seen as their addresses.
  uint32_t tensorMapCount = 0;
  // Once finished: the entry's argument that each of its addresses comes from, if that is known.
  llvm::DenseMap<const Value*, std::string> argumentNames;
  Span launchSpan;
  std::vector<Call> calls;
  std::vector<SharedArray> arrays;
};

// Owns the IR of one analysis.
struct Module {
  std::deque<Value> values;
  std::deque<Op> ops;
  std::deque<Block> blocks;
  std::deque<Function> functions;
  // By type and bits, so that equal constants are one value.
  llvm::DenseMap<std::pair<uint32_t, uint64_t>, Value*> constants;
  // Ops get their origins, and what the program only assumes is checked.
  bool forSimulator = false;
};

// Calls `visit` on each op of the block, and then on the ops inside it.
template <class Visit>
void walk(const Block& block, const Visit& visit) {
  for (Op* op : block.ops) {
    visit(*op);
    for (const Block* inner : op->blocks) walk(*inner, visit);
  }
}

// Whether the op is an integer division whose divisor may be zero. It must not be speculated.
bool mayDivideByZero(const Op& op);

// Those of the op, and of all the ops inside it.
Effects effectsOf(const Op& op);

// What reading or writing through a pointer does.
Effects accessOf(Space space, bool writes);

// Whether dropping the op, if nothing uses its results, could change what the program does.
bool hasEffects(const Op& op);

// The kernels that the entries launch, each once, in order of first launch.
std::vector<const Function*> kernelsOf(llvm::ArrayRef<const Function*> entries);

}  // namespace cutec::ir
