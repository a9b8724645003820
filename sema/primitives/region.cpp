// Primitives for staging: which code is jit code, what must be static, and regions on demand.
#include "sema/eval/regions.h"
#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

Value testOf(Evaluator& ev, Value value) {
  if (value.isUnknown()) return value;
  const Value test = condition(ev, value);
  return isStaging(ev) ? test : staticValue(ev, test);
}

Value ifRegion(Evaluator& ev, const Args& args) {
  const auto arm = [&](Value body) { return body.isGiven() ? call(ev, body) : Value::none(); };
  return choose(
      ev, {}, testOf(ev, args[0]), [&] { return arm(args[1]); }, [&] { return arm(args[2]); });
}

Value whileLoop(Evaluator& ev, const Args& args) {
  requireStaging(ev, "a run-time loop");
  whileRegion(ev, {}, [&] { return testOf(ev, call(ev, args[0])); }, [&] { call(ev, args[1]); });
  return Value::none();
}

Value forLoop(Evaluator& ev, const Args& args) {
  requireStaging(ev, "a run-time loop");
  const auto* range = args[0].as<Range>();
  if (!range)
    raise(ev, ev.types.typeError, "expected a range, but got a '{}'", typeName(ev, args[0]));
  forRegion(ev, {}, *range, [&](Value index) { call(ev, args[1], index); });
  return Value::none();
}

Value requireConstant(Evaluator& ev, Value value, const char* user, const char* help) {
  const Value constant = staticValue(ev, value);
  if (constant.isDynamic())
    rejectDynamic(ev, constant, "not-constexpr",
                  fmt::format("`{}` needs a compile-time value, but this is a run-time `{}`", user,
                              typeName(ev, value)),
                  help);
  return constant;
}

Value constexprRange(Evaluator& ev, const Args& args) {
  ValueVector bounds;
  for (const Value bound : args.rest)
    bounds.push_back(requireConstant(ev, bound, "range_constexpr",
                                     "use `range` for a loop that runs at run time"));
  auto* range = ev.make<Range>(*call(ev, ev.types.range, bounds).as<Range>());
  range->isConstexpr = true;
  return range;
}

Value stage(Evaluator& ev, const Args& args) {
  Function* staged = stageFunction(ev, functionArgument(ev, args[0]),
                                   flagArgument(ev, args[1]) ? Function::Kernel : Function::Jit);
  staged->hasPlainBody = flagArgument(ev, args[2]);
  return staged;
}

Value placeholder(Evaluator& ev, const Args& args) {
  const Value unknown = makeUnknown(ev, Unknown::Unspecialised);
  if (!args[0].isGiven()) return withDynamic(ev, unknown, flagArgument(ev, args[1]));
  requireStaging(ev, "a placeholder");
  ir::Value* value = standIn(ev, unknown, dtypeArgument(ev, args[0]));
  ev.session.regions.origins[value] = {ev.builder.span, "this parameter is a run-time value"};
  return Value::dynamic(value);
}

constexpr NativeSpec specs[] = {
    {"if_region", "condition, then, otherwise=", ifRegion, OnUnknown::Accept},
    {"while_region", "test, body", whileLoop, OnUnknown::Report},
    {"for_region", "range, body", forLoop, OnUnknown::Report},
    {"range_constexpr", "*bounds, **hints", constexprRange},
    {"const_expr", "value",
     [](Evaluator& ev, const Args& args) {
       return requireConstant(ev, args[0], "const_expr",
                              "remove `const_expr` to branch at run time");
     }},
    {"in_region", "",
     [](Evaluator& ev, const Args&) { return Value::boolean(!ev.session.regions.open.empty()); }},
    {"stage", "function, kernel=, plain_body=", stage},
    {"tentatively", "function",
     [](Evaluator& ev, const Args& args) {
       const Value result = tentatively(ev, [&] { return call(ev, args[0]); });
       return result.isBound() ? result : Value::none();
     }},
    {"placeholder", "dtype=, dynamic=", placeholder},
};

}  // namespace

llvm::ArrayRef<NativeSpec> regionPrimitives() { return specs; }

}  // namespace cutec::sema
