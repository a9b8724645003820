// Follows which shared array each address is meant for, so that the simulator can see an overrun.
// Equal addresses are one value, so one that two arrays claim gets the bounds of their allocation.
#include <llvm/ADT/StringExtras.h>

#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

ir::SharedArray& arrayAt(Evaluator& ev, uint32_t number) {
  return ev.builder.function()->arrays[number - 1];
}

uint32_t addArray(Evaluator& ev, ir::SharedArray array) {
  std::vector<ir::SharedArray>& arrays = ev.builder.function()->arrays;
  arrays.push_back(std::move(array));
  return arrays.size();
}

uint32_t arrayOf(Value address) { return address.isDynamic() ? address.asDynamic()->array : 0; }

// The constant part of the address's distance from the start of its allocation.
struct Position {
  int64_t bytes = 0;
  bool isExact = true;
};

Position positionOf(const ir::Value* address) {
  Position position;
  for (const ir::Op* op = address->op; !op || op->opcode != ir::Opcode::Shared;
       op = op->operands[0]->op) {
    if (!op || (op->opcode != ir::Opcode::Offset && op->opcode != ir::Opcode::Assume))
      return {position.bytes, false};
    if (op->opcode == ir::Opcode::Assume) continue;
    position.isExact &= op->operands[1]->isConstant();
    if (op->operands[1]->isConstant())
      position.bytes += static_cast<int64_t>(op->operands[1]->bits) * op->get<int64_t>();
  }
  return position;
}

// The `tile` of `tile = …`, if the running call is all that is assigned.
std::string assignedName(Evaluator& ev) {
  const Span span = ev.builder.span;
  const SourceFile& file = ev.session.workspace.sources[span.file];
  const auto [target, value] = file.line(file.position(span.begin).line).split(" = ");
  const auto inName = [](char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; };
  return !value.empty() && llvm::all_of(target.trim(), inName) ? target.trim().str() : "";
}

Value markField(Evaluator& ev, const Args& args) {
  if (!arrayOf(args[0])) return Value::none();
  ir::Value* address = args[0].asDynamic();
  const ir::SharedArray current = arrayAt(ev, address->array);
  const uint64_t bytes = toIndex(ev, args[1]);
  const Position position = positionOf(address);
  // The fields of a union start at one address, and the largest counts.
  const bool isClaimed = current.isField() && current.first == address;
  if (isClaimed && bytes != 0 && bytes <= current.bytes) return Value::none();
  if (bytes == 0 || !position.isExact) {
    address->array = current.whole;
    return Value::none();
  }
  address->array = addArray(ev, {.allocation = current.allocation,
                                 .whole = current.whole,
                                 .first = address,
                                 .start = static_cast<uint64_t>(position.bytes),
                                 .bytes = bytes,
                                 .name = toText(ev, args[2]).str(),
                                 .span = ev.builder.span});
  return Value::none();
}

Value layTensor(Evaluator& ev, const Args& args) {
  constexpr int64_t anySize = 1 << 24;
  if (!arrayOf(args[0])) return Value::none();
  const ir::Value* address = args[0].asDynamic();
  const int64_t end = args[1].isNone() ? anySize : positionOf(address).bytes + toIndex(ev, args[1]);
  ir::SharedArray& array = arrayAt(ev, address->array);
  // A layout of unknown size is more likely to fill its allocation than to pass it.
  for (ir::SharedArray* each : {&array, &arrayAt(ev, array.whole)})
    if (each->isField() || !args[1].isNone())
      each->reach = std::clamp<int64_t>(end - static_cast<int64_t>(each->start),
                                        static_cast<int64_t>(each->reach), anySize);
  return Value::none();
}

constexpr NativeSpec specs[] = {
    {"array_of", "address",
     [](Evaluator&, const Args& args) { return Value::integer(arrayOf(args[0])); },
     OnUnknown::Accept},
    {"put_in_array", "address, array",
     [](Evaluator& ev, const Args& args) {
       if (args[0].isDynamic() && !args[0].asDynamic()->isConstant())
         args[0].asDynamic()->array = toIndex(ev, args[1]);
       return Value::none();
     }},
    {"mark_field", "address, size, name", markField},
    {"lay_tensor", "address, size", layTensor},
};

}  // namespace

void markAllocation(Evaluator& ev, ir::Value* address) {
  if (!ev.builder.module().forSimulator || !ev.builder.span || isOnHost(ev) ||
      address->op->get<ir::Allocation>().bytes == 0)
    return;
  address->array = addArray(ev, {.allocation = address->op,
                                 .first = address,
                                 .name = assignedName(ev),
                                 .span = ev.builder.span});
  arrayAt(ev, address->array).whole = address->array;
}

void inheritArray(Evaluator& ev, ir::Value* derived, const ir::Value* source) {
  if (derived->isConstant() || derived->type.space != ir::Space::Shared) return;
  uint32_t number = source->array;
  const ir::SharedArray& array = arrayAt(ev, number);
  // A struct's first field starts where its allocation does, which may hold more than the struct.
  if (array.isField() && source == arrayAt(ev, array.whole).first) {
    const Position position = positionOf(derived);
    if (position.isExact && position.bytes >= static_cast<int64_t>(array.bytes))
      number = array.whole;
  }
  if (derived->array == 0) {
    derived->array = number;
  } else if (derived->array != number && arrayAt(ev, derived->array).first != derived) {
    derived->array = array.whole;
  }
}

llvm::ArrayRef<NativeSpec> arrayPrimitives() { return specs; }

}  // namespace cutec::sema
