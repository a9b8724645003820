#include "sema/layout/tree.h"

#include <llvm/ADT/STLExtras.h>

namespace cutec::layout {
namespace {

uint64_t mix(uint64_t hash, uint64_t part) {
  return llvm::DenseMapInfo<uint64_t>::getHashValue(hash * 31 + part + 1);
}

}  // namespace

bool Context::NodeInfo::isEqual(const Node& probe, const Node* node) {
  return node != getEmptyKey() && node != getTombstoneKey() && probe.hash == node->hash &&
         probe.kind == node->kind && probe.integer == node->integer && probe.items == node->items;
}

Context::Context(ir::Builder& builder) : Arithmetic(builder) { none_ = make(Kind::None, {}); }

Tree Context::intern(Node probe) {
  if (const auto found = nodes_.find_as(probe); found != nodes_.end()) return Tree(*found);
  probe.kindsWithin = Node::bit(probe.kind);
  probe.isStatic = probe.integer.isStatic();
  for (const Tree item : probe.items) {
    probe.kindsWithin |= item.node()->kindsWithin;
    probe.isStatic &= item.isStatic();
    probe.depth = std::max<uint16_t>(probe.depth, item.node()->depth + 1);
    probe.count += item.node()->count;
    if (probe.count > maxNodes || probe.depth > maxDepth)
      fail("a tuple may have {} elements in all, nested {} deep",
           {integer(maxNodes), integer(maxDepth)});
  }
  probe.items = probe.items.copy(arena_);
  auto* node = new (arena_) Node(probe);
  node->self = Tree(node);
  nodes_.insert(node);
  return node->self;
}

Tree Context::integer(Int value) {
  const auto make = [&] {
    const uint64_t hash =
        value.isStatic() ? mix(0, value.number) : mix(~0ULL << 40, value.value->id);
    return intern({.kind = Kind::Integer, .hash = hash, .integer = value});
  };
  if (!value.isStatic() || static_cast<uint64_t>(value.number) >= smallIntegers_.size())
    return make();
  Tree& small = smallIntegers_[value.number];
  if (!small) small = make();
  return small;
}

Tree Context::basis(Int scale, Tree axis) {
  return axis ? make(Kind::Basis, {integer(scale), axis}) : integer(scale);
}

Tree Context::make(Kind kind, Trees items) {
  auto hash = static_cast<uint64_t>(kind);
  for (const Tree item : items) hash = mix(hash, item.node()->hash);
  return intern({.kind = kind, .hash = hash, .items = items});
}

std::string Context::text(Tree tree) {
  const auto joined = [&](llvm::StringRef separator) {
    std::string result;
    llvm::interleave(
        tree.items(), [&](Tree item) { result += text(item); }, [&] { result += separator; });
    return result;
  };
  switch (tree.kind()) {
    case Kind::Integer: return text(tree.integer());
    case Kind::None: return "_";
    case Kind::Tuple: return "(" + joined(",") + ")";
    case Kind::Layout: return joined(":");
    case Kind::Swizzle: return "S<" + joined(",") + ">";
    case Kind::Composed: return joined(" o ");
    case Kind::Basis: break;
  }
  std::string result = text(tree.scale());
  for (const Tree index : llvm::reverse(tree.axis().items())) result += "@" + text(index);
  return result;
}

void Context::fail(llvm::StringRef reason, Trees values) {
  llvm::SmallVector<std::string, 4> parts;
  for (const Tree value : values) parts.push_back(text(value));
  throw Error{substitute(reason, parts)};
}

Tree Context::memoised(const void* place, Tree a, Tree b, llvm::function_ref<Tree()> compute) {
  if (!a.isStatic() || (b && !b.isStatic())) return compute();
  const std::tuple key(place, a.node(), b.node());
  if (const Tree found = results_.lookup(key)) return found;
  const Tree result = compute();
  results_.try_emplace(key, result);
  return result;
}

}  // namespace cutec::layout
