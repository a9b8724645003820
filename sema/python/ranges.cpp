// range and slice.
#include <limits>

#include "sema/python/internal.h"

namespace cutec::sema::python {
namespace {

Value rangeBound(Evaluator& ev, Value value) {
  if (value.isDynamic() && isStaging(ev) && value.asDynamic()->type.isScalarInteger()) return value;
  if (value.isDynamic() && !value.asDynamic()->type.isScalarInteger())
    raiseType(ev, "'{}' object cannot be interpreted as an integer", value);
  return Value::integer(toIndex(ev, value));
}

Value newRange(Evaluator& ev, const Args& args) {
  const bool hasStart = args[2].isGiven();
  auto* range = ev.make<Range>();
  range->start = hasStart ? rangeBound(ev, args[1]) : Value::integer(0);
  range->stop = rangeBound(ev, args[hasStart ? 2 : 1]);
  range->step = args[3].isGiven() ? rangeBound(ev, args[3]) : Value::integer(1);
  if (staticValue(ev, range->step).same(Value::integer(0)))
    raiseMessage(ev, ev.types.valueError, "range() arg 3 must not be zero");
  if (args[4].isGiven())
    range->unrollCount =
        std::clamp<int64_t>(toIndex(ev, args[4]), 0, std::numeric_limits<int32_t>::max());
  range->unrollFull = flag(ev, args[5]);
  range->vectorizes = flag(ev, args[6]);
  if (args[7].isGiven()) {
    constexpr int64_t mostStages = 256;
    const int64_t stages = toIndex(ev, args[7]);
    if (stages < 0 || stages > mostStages)
      raise(ev, ev.types.valueError, "`prefetch_stages` is from 0 to {}, not {}", mostStages,
            stages);
    range->prefetchStages = stages;
  }
  return range;
}

Value newSlice(Evaluator& ev, const Args& args) {
  auto* slice = ev.make<Slice>();
  slice->start = args[2].isBound() ? args[1] : Value::none();
  slice->stop = orElse(args[2], args[1]);
  slice->step = orElse(args[3], Value::none());
  return slice;
}

template <class T, Value T::* Field>
Value field(Evaluator& ev, const Args& args) {
  return orElse(selfAs<T>(ev, args)->*Field, Value::none());
}

template <class T>
void defineBounds(Evaluator& ev, Class* type) {
  defineProperties(ev, type,
                   {{"start", "self", field<T, &T::start>},
                    {"stop", "self", field<T, &T::stop>},
                    {"step", "self", field<T, &T::step>}});
}

Value indices(Evaluator& ev, const Args& args) {
  const int64_t size = toIndex(ev, args[1]);
  if (size < 0) raiseMessage(ev, ev.types.valueError, "length should not be negative");
  const auto [start, stop, step] = boundsOf(ev, selfAs<Slice>(ev, args), size);
  return makeTuple(ev, {Value::integer(start), Value::integer(stop), Value::integer(step)});
}

Value count(Evaluator& ev, const Args& args) {
  return Value::integer(truth(ev, plainContains(ev, args[0], args[1])));
}

Value index(Evaluator& ev, const Args& args) {
  const Range* range = selfAs<Range>(ev, args);
  if (!count(ev, args).asBool())
    raise(ev, ev.types.valueError, "{} is not in range", reprOf(ev, args[1]));
  return binary(ev, BinaryOp::FloorDiv, binary(ev, BinaryOp::Sub, args[1], range->start),
                range->step);
}

}  // namespace

Progression Bounds::progression() const {
  const bool isEmpty = step > 0 ? start >= stop : start <= stop;
  return {start, step, isEmpty ? 0 : (stop - start - (step > 0 ? 1 : -1)) / step + 1};
}

Bounds boundsOf(Evaluator& ev, const Range* range) {
  const auto read = [&](Value bound) {
    if (bound.isDynamic() && !bound.isLiteral())
      rejectDynamic(
          ev, bound, "not-constexpr",
          "this range's bounds are only known at run time, but Python needs its items now",
          "loop over it with a `for` statement in a function marked `@cute.jit`");
    return toIndex(ev, bound);
  };
  const Bounds bounds{read(range->start), read(range->stop), read(range->step)};
  if (bounds.step == 0) raiseMessage(ev, ev.types.valueError, "range() arg 3 must not be zero");
  if (int64_t span = 0;
      __builtin_sub_overflow(bounds.stop, bounds.start, &span) || span == INT64_MIN)
    raiseMessage(ev, ev.types.overflowError, "a range must span less than 2**63");
  return bounds;
}

Bounds boundsOf(Evaluator& ev, const Slice* slice, int64_t length) {
  const int64_t step = slice->step.isGiven() ? toClampedIndex(ev, slice->step) : 1;
  if (step == 0) raiseMessage(ev, ev.types.valueError, "slice step cannot be zero");
  const int64_t low = step > 0 ? 0 : -1, high = length + low;
  const auto read = [&](Value bound, int64_t fallback) {
    if (!bound.isGiven()) return fallback;
    const int64_t index = toClampedIndex(ev, bound);
    return std::clamp(index < 0 ? index + length : index, low, high);
  };
  return {read(slice->start, step > 0 ? low : high), read(slice->stop, step > 0 ? high : low),
          step};
}

Value sliceRange(Evaluator& ev, const Range* range, const Slice* slice) {
  const Progression items = boundsOf(ev, range).progression();
  const Bounds taken = boundsOf(ev, slice, items.count);
  const auto scaled = [&](int64_t base, int64_t count) {
    const Value offset =
        numberBinary(ev, BinaryOp::Mul, Value::integer(count), Value::integer(items.step));
    return Value::integer(
        toIndex(ev, numberBinary(ev, BinaryOp::Add, Value::integer(base), offset)));
  };
  auto* result = ev.make<Range>(*range);
  result->start = scaled(items.start, taken.start);
  result->stop = scaled(items.start, taken.stop);
  result->step = scaled(0, taken.step);
  return result;
}

Value rangeContains(Evaluator& ev, const Range* range, Value item) {
  const int64_t step = toIndex(ev, range->step);
  Junction all{.isAnd = true};
  if (all.add(ev, compare(ev, step > 0 ? CompareOp::Ge : CompareOp::Le, item, range->start)) &&
      all.add(ev, compare(ev, step > 0 ? CompareOp::Lt : CompareOp::Gt, item, range->stop))) {
    const auto phase = [&](Value value) { return binary(ev, BinaryOp::Mod, value, range->step); };
    all.add(ev, compare(ev, CompareOp::Eq, phase(item), phase(range->start)));
  }
  return all.result;
}

void defineRangeMethods(Evaluator& ev) {
  defineMethods(ev, ev.types.range,
                {{"__new__",
                  "cls, start, stop=, step=, *, unroll=, unroll_full=, vectorize=, "
                  "prefetch_stages=, at_least_once=",
                  newRange},
                 {"count", "self, item", count},
                 {"index", "self, item", index}});
  defineBounds<Range>(ev, ev.types.range);
  defineMethods(ev, ev.types.slice,
                {{"__new__", "cls, start, stop=, step=, /", newSlice, OnUnknown::Accept},
                 {"indices", "self, length", indices}});
  defineBounds<Slice>(ev, ev.types.slice);
}

}  // namespace cutec::sema::python
