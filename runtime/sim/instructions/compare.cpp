// Comparisons and selection.
#include "runtime/sim/instructions/float.h"

namespace cutec::sim {
namespace {

// A comparison is the set of outcomes for which it holds.
enum Outcome : uint8_t { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

unsigned takeComparison(Decoder& d) {
  const int unsignedOnly = d.takeOneOf({"lo", "ls", "hi", "hs"});
  constexpr unsigned unsignedOutcomes[] = {Less, Less | Equal, Greater, Greater | Equal};
  if (unsignedOnly >= 0) return unsignedOutcomes[unsignedOnly];
  // In the order of their sets.
  return 1 + d.requireOneOf({"lt", "eq", "le", "gt", "ne", "ge", "num", "nan", "ltu", "equ", "leu",
                             "gtu", "neu", "geu"});
}

template <class T>
U64 holds(unsigned comparison, T a, T b) {
  return (comparison & (a < b ? Less : a == b ? Equal : a > b ? Greater : Unordered)) != 0;
}

Operand emitComparison(Decoder& d, Type type, unsigned comparison, Operand result,
                       const Operands& sources) {
  if (type.format == &f32Format)
    return d.compute(result, sources, Spread::Whole,
                     [=](U64 a, U64 b) { return holds(comparison, asFloat(a), asFloat(b)); });
  if (const FloatFormat* format = type.format)
    return d.compute(result, sources, Spread::Whole, [=](U64 a, U64 b) {
      return holds(comparison, decodeFloat(*format, a), decodeFloat(*format, b));
    });
  const U64 ifLess = comparison & 1, ifEqual = comparison >> 1 & 1, ifGreater = comparison >> 2 & 1;
  return d.compute(result, sources, Spread::Whole, [=](U64 a, U64 b) {
    const U64 less = type.less(a, b), greater = type.less(b, a);
    return (less & ifLess) | (greater & ifGreater) | (~(less | greater) & ifEqual);
  });
}

// The predicates of `setp` or `set`: one for each element, or with `complement` its negation too.
// The first goes to `direct`, if that is given and it is the only one.
Operands emitTests(Decoder& d, Type type, bool complement, std::optional<Operand> direct) {
  const unsigned comparison = takeComparison(d);
  const int combination = d.takeOneOf({"and", "or", "xor"});
  const bool ftz = d.take("ftz") && type.isFloat();
  const Operands sources = d.sourceList(1, 2, type);
  const bool alone = direct && combination < 0 && type.count == 1 && !complement;

  Operands tests;
  for (unsigned i = 0; i < type.count; ++i) {
    Operands elements;
    for (Operand source : sources) {
      const Operand element = d.slice(source, i * type.bits, type.bits);
      elements.push_back(ftz ? flushed(d, *type.format, true, element) : element);
    }
    tests.push_back(
        emitComparison(d, type, comparison, alone ? *direct : d.temporary(1), elements));
  }
  if (complement)
    tests.push_back(d.compute(d.temporary(1), tests, Spread::Bitwise, [](U64 a) { return ~a; }));
  if (combination < 0) return tests;
  const Operand other = d.source(3, predType);
  for (Operand test : tests)
    d.compute(test, {test, other}, Spread::Bitwise, [=](U64 a, U64 b) {
      return combination == 0 ? a & b : combination == 1 ? a | b : a ^ b;
    });
  return tests;
}

void decodeSetPredicate(Decoder& d) {
  const Type type = d.type();
  const Operands results = d.results();
  const Operands tests = emitTests(d, type, results.size() > type.count, results[0]);
  if (tests.size() != results.size()) d.unsupported("it has the wrong number of results");
  for (size_t i = 0; i < results.size(); ++i)
    if (tests[i].index != results[i].index) d.move(results[i], tests[i]);
}

Operand emitSelect(Decoder& d, Operand result, const Operands& sources) {
  return d.compute(result, sources, Spread::Bitwise,
                   [](U64 a, U64 b, U64 test) { return b ^ ((a ^ b) & -(test & 1)); });
}

void decodeSet(Decoder& d) {
  const Type resultType = d.type();
  const Type type = d.type();
  const unsigned bits = resultType.width() / type.count;
  const Operand truth = d.constant(resultType.isFloat() ? resultType.format->one() : lowBits(bits));
  Operands parts;
  for (Operand test : emitTests(d, type, false, std::nullopt))
    parts.push_back(emitSelect(d, d.temporary(bits), {truth, d.constant(0), test}));
  d.pack(d.result(), parts);
}

void decodeSelect(Decoder& d) {
  Operands sources = d.sourceList(1, 2, d.type());
  if (d.opcode() == "selp") {
    sources.push_back(d.source(3, predType));
  } else {
    const Type type = d.type();
    const Operand tested = flushed(d, f32Format, d.take("ftz"), d.source(3, type));
    sources.push_back(
        emitComparison(d, type, Greater | Equal, d.temporary(1), {tested, d.constant(0)}));
  }
  emitSelect(d, d.result(), sources);
}

void decodeTestProperty(Decoder& d) {
  enum Class : uint8_t { Subnormal = 1, Normal = 2, Infinite = 4, NaN = 8 };
  constexpr unsigned classes[] = {
      Subnormal | Normal, Infinite, Subnormal | Normal | Infinite, NaN, Normal, Subnormal};
  const unsigned wanted = classes[d.requireOneOf(
      {"finite", "infinite", "number", "notanumber", "normal", "subnormal"})];
  const Type type = d.type();
  d.compute(d.result(), {d.source(1, type)}, Spread::Whole,
            [wanted, format = *type.format](U64 a) -> U64 {
              a &= format.nan();
              // Zero counts as normal.
              const bool subnormal = a != 0 && a < format.leastNormal();
              return (wanted & (format.isNaN(a)          ? NaN
                                : a == format.infinity() ? Infinite
                                : subnormal              ? Subnormal
                                                         : Normal)) != 0;
            });
}

}  // namespace

void addCompareInstructions(InstructionSet& set) {
  set.add({"setp"}, decodeSetPredicate);
  set.add({"set"}, decodeSet);
  set.add({"selp", "slct"}, decodeSelect);
  set.addFloat({"testp"}, decodeTestProperty);
}

}  // namespace cutec::sim
