// The values of the layout algebra. They are immutable and interned, so equal ones are identical.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/Support/Allocator.h>

#include "sema/layout/arithmetic.h"

namespace cutec::layout {

enum class Kind : uint8_t {
  Integer,
  None,      // In a coordinate or a tiler: the whole mode.
  Tuple,     // Any items. Every other kind is a leaf.
  Basis,     // (scale, axis): a stride along the element of a coordinate at that path of indices.
  Layout,    // (shape, stride)
  Swizzle,   // (bits, base, shift)
  Composed,  // (inner, offset, outer): inner(offset + outer(c)), where outer is a Layout.
};

struct Node;

class Tree {
 public:
  // Null: an operand that was left out.
  Tree() = default;
  explicit Tree(const Node* node) : node_(node) {}
  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Tree&) const = default;
  const Node* node() const { return node_; }

  Kind kind() const;
  bool is(Kind other) const { return kind() == other; }
  bool isTuple() const { return is(Kind::Tuple); }
  bool isAnyLayout() const { return is(Kind::Layout) || is(Kind::Composed); }
  // Whether it, or anything within it, is of that kind.
  bool has(Kind kind) const;
  bool isIntTuple() const;
  bool isStatic() const;

  Int integer() const;
  llvm::ArrayRef<Tree> items() const;
  Tree operator[](size_t index) const { return items()[index]; }
  // A tuple's items. A leaf is its own only mode.
  llvm::ArrayRef<Tree> modes() const;
  size_t rank() const { return modes().size(); }

  Tree scale() const { return items()[0]; }
  Tree axis() const { return items()[1]; }
  Tree shape() const { return outer()[0]; }
  Tree stride() const { return items()[1]; }
  Tree inner() const { return items()[0]; }
  Tree offset() const { return items()[1]; }
  // A plain layout is its own outer layout.
  Tree outer() const { return is(Kind::Composed) ? items()[2] : *this; }

 private:
  const Node* node_ = nullptr;
};

using Trees = llvm::ArrayRef<Tree>;
using TreeVector = llvm::SmallVector<Tree, 8>;

struct Node {
  Kind kind;
  uint8_t kindsWithin = 0;  // A bit for each Kind.
  bool isStatic = true;
  uint16_t depth = 0;
  uint32_t count = 1;  // Of nodes, with repeats.
  uint64_t hash = 0;   // Of its contents, never of an address.
  Int integer;
  Trees items;
  Tree self;
  // For the owner of the Context: what stands for this node in the language.
  mutable void* binding = nullptr;

  static constexpr uint8_t bit(Kind kind) { return 1 << static_cast<int>(kind); }
};

inline Kind Tree::kind() const { return node_->kind; }
inline bool Tree::has(Kind kind) const { return node_->kindsWithin & Node::bit(kind); }
inline bool Tree::isIntTuple() const {
  return (node_->kindsWithin & ~(Node::bit(Kind::Integer) | Node::bit(Kind::Tuple))) == 0;
}
inline bool Tree::isStatic() const { return node_->isStatic; }
inline Int Tree::integer() const { return node_->integer; }
inline Trees Tree::items() const { return node_->items; }
inline Trees Tree::modes() const { return isTuple() ? items() : Trees(node_->self); }

// Owns the trees of one analysis.
class Context : public Arithmetic {
 public:
  // These bound the time and stack that any walk over a tree takes.
  static constexpr uint32_t maxNodes = 1 << 20;
  static constexpr uint16_t maxDepth = 64;

  explicit Context(ir::Builder& builder);

  Tree integer(Int value);
  Tree none() const { return none_; }
  Tree tuple(Trees items) { return make(Kind::Tuple, items); }
  // With a null axis, the integer itself.
  Tree basis(Int scale, Tree axis);
  // The two are congruent. See `makeLayout` for operands that a program wrote.
  Tree layout(Tree shape, Tree stride) { return make(Kind::Layout, {shape, stride}); }
  Tree make(Kind kind, Trees items);

  // The integer that a leaf must be.
  Int toInt(Tree leaf) {
    if (!leaf.is(Kind::Integer)) fail("expected an integer, not {}", {leaf});
    return leaf.integer();
  }

  // As CuTe prints it.
  std::string text(Tree tree);
  using Arithmetic::text;
  // Throws Error. Each `{}` in the reason is the next value.
  [[noreturn]] void fail(llvm::StringRef reason, Trees values = {});

  // Runs `compute` once for each place that calls this and each pair of static operands. A dynamic
  // result is never kept, because its values go out of scope.
  template <class Compute>
  Tree memoised(Tree a, Tree b, const Compute& compute) {
    static char place;
    return memoised(&place, a, b, compute);
  }

 private:
  struct NodeInfo : llvm::DenseMapInfo<const Node*> {
    static unsigned getHashValue(const Node* node) { return node->hash; }
    static unsigned getHashValue(const Node& probe) { return probe.hash; }
    static bool isEqual(const Node* a, const Node* b) { return a == b; }
    static bool isEqual(const Node& probe, const Node* node);
  };

  Tree intern(Node probe);
  Tree memoised(const void* place, Tree a, Tree b, llvm::function_ref<Tree()> compute);

  llvm::BumpPtrAllocator arena_;
  llvm::DenseSet<const Node*, NodeInfo> nodes_;
  llvm::DenseMap<std::tuple<const void*, const Node*, const Node*>, Tree> results_;
  std::array<Tree, 1024> smallIntegers_;
  Tree none_;
};

}  // namespace cutec::layout
