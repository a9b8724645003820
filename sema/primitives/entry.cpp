// Primitives that build, export and run entries.
#include "sema/primitives/entry.h"

#include <llvm/Support/SaveAndRestore.h>
#include <llvm/Support/TimeProfiler.h>

#include "sema/eval/staging.h"
#include "sema/ir/finish.h"
#include "sema/ir/verify.h"
#include "sema/primitives/primitives.h"
#include "sema/timing_runner.h"

namespace cutec::sema {

Entry& openEntry(Evaluator& ev) {
  if (!ev.session.staging.entry || ev.builder.block() != ev.session.staging.entry->function->body)
    raise(ev, ev.types.runtimeError, "parameters are declared at the start of an entry");
  return *ev.session.staging.entry;
}

Entry& entryArgument(Evaluator& ev, Value handle) {
  const auto index = static_cast<uint64_t>(toIndex(ev, handle));
  if (index >= ev.session.staging.entries.size() || isStaging(ev))
    raise(ev, ev.types.runtimeError, "a compiled function cannot be used inside a jit function");
  return ev.session.staging.entries[index];
}

std::vector<ir::Parameter>& openParameters(Entry& entry) {
  return entry.openStructs.empty() ? entry.function->parameters : entry.openStructs.back().fields;
}

Value addLeaf(Evaluator& ev, Entry& entry, ir::Parameter& parameter, ir::Type type) {
  ir::Value* leaf = ev.builder.addArgument(entry.function->body, type, ir::Facts::of(type));
  ev.session.regions.origins[leaf] = {
      entry.function->span,
      fmt::format("`{}` is a run-time argument of this entry", parameter.name)};
  parameter.leaves.push_back(leaf);
  return Value::dynamic(leaf);
}

bool finish(Evaluator& ev, Entry& entry) {
  Session& session = ev.session;
  if (session.doubts.guard.isBound()) {
    reportMissing(ev, session.doubts.guard);
    return false;
  }
  if (entry.dependsOnMissing) emit(ev, *entry.dependsOnMissing);
  if (hasFailed(ev)) return false;
  if (std::exchange(entry.finished, true)) return true;
  const llvm::TimeTraceScope trace("finish");
  const llvm::SaveAndRestore span(ev.builder.span);
  const auto verifies = [&](bool isFinished) {
    const auto fault =
        session.options.verifies ? ir::verify(*entry.function, isFinished) : std::nullopt;
    if (fault) report(ev, {.code = "codegen", .span = fault->span, .message = fault->message});
    return !fault;
  };
  if (!verifies(/*isFinished=*/false)) return false;
  ir::FinishWarnings warnings;
  const auto error = ir::finishEntry(ev.builder, *entry.function, &warnings);
  for (const auto& [place, message, code] : warnings)
    emit(ev, {Severity::Warning, code, place, message});
  if (error) report(ev, {.code = error->code, .span = error->span, .message = error->message});
  return !error && verifies(/*isFinished=*/true);
}

std::vector<uint64_t> leafBits(Evaluator& ev, const Entry& entry, Value leaves) {
  const auto& parameters = entry.function->body->arguments;
  const ValueVector values = collect(ev, leaves);
  if (values.size() != parameters.size())
    raise(ev, ev.types.typeError, "the arguments are not of the form that was compiled");
  std::vector<uint64_t> bits;
  for (const auto [value, parameter] : llvm::zip(values, parameters))
    bits.push_back(convert(ev, value, parameter->type.element).asDynamic()->bits);
  return bits;
}

namespace {

Value declareParameter(Evaluator& ev, const Args& args) {
  Entry& entry = openEntry(ev);
  const llvm::StringRef form = toText(ev, args[0]);
  ir::Parameter parameter{.name = toText(ev, args[1]).str()};
  if (args[2].isGiven()) parameter.element = dtypeArgument(ev, args[2]);
  parameter.readOnly = flagArgument(ev, args[5]);
  if (args[6].isGiven()) parameter.description = toText(ev, args[6]);
  llvm::SmallVector<ir::Type> types{parameter.element};
  if (form != "scalar") {
    parameter.form = form == "stream"   ? ir::Parameter::Stream
                     : form == "tensor" ? ir::Parameter::Tensor
                                        : ir::Parameter::Pointer;
    types[0] =
        ir::Type::pointer(args[3].isGiven() ? spaceArgument(ev, args[3]) : ir::Space::Generic);
  }
  if (form == "tensor") {
    for (const Value mode : collect(ev, args[4]))
      parameter.strideOrder.push_back(toIndex(ev, mode));
    parameter.rank = parameter.strideOrder.size();
    types.append(size_t{2} * parameter.rank, DType::I64);
  }
  ValueVector leaves;
  for (const ir::Type type : types) leaves.push_back(addLeaf(ev, entry, parameter, type));
  if (form == "stream" && !entry.stream) entry.stream = parameter.leaves[0];
  openParameters(entry).push_back(std::move(parameter));
  return makeTuple(ev, leaves);
}

// Calls `declare`, whose parameters become the fields of one.
Value declareStruct(Evaluator& ev, const Args& args) {
  Entry& entry = openEntry(ev);
  entry.openStructs.push_back({.form = ir::Parameter::Struct,
                               .name = toText(ev, args[0]).str(),
                               .typeName = toText(ev, args[1]).str(),
                               .packed = flagArgument(ev, args[2])});
  const Value result = call(ev, args[3]);
  ir::Parameter parameter = std::move(entry.openStructs.back());
  entry.openStructs.pop_back();
  if (!parameter.fields.empty()) openParameters(entry).push_back(std::move(parameter));
  return result;
}

// The last parameter's leaves are the last arguments of the entry's body.
Value setDefault(Evaluator& ev, const Args& args) {
  Entry& entry = openEntry(ev);
  const ValueVector values = collect(ev, args[0]);
  const llvm::ArrayRef<ir::Value*> leaves = entry.function->body->arguments;
  if (openParameters(entry).empty() || values.size() > leaves.size())
    raise(ev, ev.types.runtimeError, "a default follows its parameter");
  std::vector<uint64_t> bits;
  for (const auto [value, leaf] : llvm::zip(values, leaves.take_back(values.size())))
    bits.push_back(constantBits(ev, value, leaf->type.element));
  openParameters(entry).back().defaults = std::move(bits);
  return Value::none();
}

Value buildEntry(Evaluator& ev, const Args& args) {
  Session& session = ev.session;
  if (session.uncalled.isChecking) return makeUnknown(ev, Unknown::Unspecialised);
  if (!session.doubts.callbacks.empty() && session.doubts.guard.isBound()) {
    // A callback is evaluated only for what it writes. One that an imported module registers is
    // no part of the program's tests.
    if (session.options.runner && session.modules.importDepth <= 1)
      reportMissing(ev, session.doubts.guard);
    return session.doubts.guard;
  }
  if (isStaging(ev))
    raise(ev, ev.types.runtimeError, "`cute.compile` cannot be used inside a jit function");
  const Function& function = functionArgument(ev, args[0]);
  const auto handle = Value::integer(static_cast<int64_t>(session.staging.entries.size()));
  Entry& entry = session.staging.entries.emplace_back();
  entry.frontendNext = flagArgument(ev, args[2]);
  const llvm::SaveAndRestore current(session.staging.entry, &entry);
  const llvm::SaveAndRestore effects(session.doubts.effects);
  const llvm::SaveAndRestore holds(session.reports.holdsErrors, false);
  const OpenFunction open(ev, /*isKernel=*/false);
  entry.function = open.function;
  entry.function->name = function.code->name.str();
  entry.function->span = function.enclosing->isUser ? function.code->nameSpan : ev.builder.span;
  if (const auto* text = docstringOf(ev, function).as<Str>())
    entry.function->documentation = text->text;

  Value result = call(ev, args[1]);
  if (const Value dynamic = findDynamic(ev, result, true); dynamic.isBound())
    result =
        report(ev, {.code = "dynamic-return",
                    .message = fmt::format("`{}` is an entry, and returns a run-time `{}`",
                                           function.code->name, typeName(ev, dynamic)),
                    .notes = {{session.running.exitSpan, "it returns here"}},
                    .help = "write the result to a tensor, or call it from another jit function"});
  return makeTuple(ev, {handle, result});
}

// Only the named file's exports go into its header.
bool isExporting(const Session& session) {
  const bool isImporting =
      session.modules.importDepth > (session.modules.main->state == Module::Running ? 1 : 0);
  return !session.options.runner && !session.uncalled.isChecking && !isImporting;
}

Value exportEntry(Evaluator& ev, const Args& args) {
  Session& session = ev.session;
  if (!isExporting(session)) return Value::none();
  for (const Value argument : {args[0], args[1]})
    if (argument.isUnknown()) reportMissing(ev, argument);
  Entry& entry = entryArgument(ev, args[0]);
  const llvm::StringRef name = toText(ev, args[1]);
  for (const ir::Function* other : session.staging.exports)
    if (other->name == name || other == entry.function)
      reject(ev, {.code = "invalid-argument",
                  .message = other->name == name
                                 ? fmt::format("there is already an export named `{}`", name)
                                 : fmt::format("this is already exported as `{}`", other->name),
                  .notes = {{other->span, "the first is here"}},
                  .help = "give each its own `cute.compile` and `name=`"});
  if (args[2].isGiven() && !args[2].isNone() && !args[2].isUnknown())
    reject(
        ev,
        {.code = "export-result",
         .message = fmt::format("`{}` returns a `{}`, but no annotation declares its result", name,
                                typeName(ev, args[2])),
         .notes = {{entry.function->span, "it is defined here"}},
         .help =
             "export a function that has one, such as `-> Int64`, or write the value to a tensor"});
  entry.function->name = name;
  if (finish(ev, entry)) session.staging.exports.push_back(entry.function);
  return Value::none();
}

// A failure at run time ends the program, as an exception would.
void checkRun(Evaluator& ev, Diagnostics diagnostics) {
  const bool failed = hasErrors(diagnostics);
  for (Diagnostic& diagnostic : diagnostics) report(ev, std::move(diagnostic));
  if (failed) throw Stop{};
}

bool isRunning(Evaluator& ev) {
  return ev.session.options.runner && !ev.session.uncalled.isChecking && !hasFailed(ev);
}

void appendResults(Evaluator& ev, llvm::ArrayRef<ir::Parameter> results,
                   llvm::ArrayRef<uint64_t> bits, List& numbers) {
  for (const ir::Parameter& result : results) {
    appendResults(ev, result.fields, bits, numbers);
    if (result.form == ir::Parameter::Scalar && numbers.items.size() < bits.size())
      numbers.items.push_back(numberFromBits(ev, bits[numbers.items.size()], result.element));
  }
}

Value runEntry(Evaluator& ev, const Args& args) {
  if (!isRunning(ev)) return Value::none();
  Entry& entry = entryArgument(ev, args[0]);
  if (!finish(ev, entry)) return Value::none();
  const std::vector<uint64_t> bits = leafBits(ev, entry, call(ev, args[1]));
  std::vector<uint64_t> results;
  if (!std::exchange(entry.linked, true)) ir::linkKernels(entry.function);
  checkRun(ev, ev.session.options.runner->run(*entry.function, bits, results));
  List* numbers = makeList(ev);
  appendResults(ev, entry.function->results, results, *numbers);
  return numbers;
}

// As a device's allocations are.
constexpr size_t hostArrayAlignment = 256;

Value uploadArray(Evaluator& ev, const Args& args) {
  const DType type = dtypeArgument(ev, args[0]);
  if (isStaging(ev))
    raise(ev, ev.types.runtimeError, "make an array outside a jit function, and pass it in");
  std::string bytes;
  uint64_t position = 0;  // In bits.
  forEach(ev, args[1], [&](Value item) {
    const uint64_t shared = position % 8 ? static_cast<uint8_t>(bytes.back()) : 0;
    const uint64_t bits = constantBits(ev, item, type) << position % 8 | shared;
    bytes.resize(position / 8);
    position += elementBits(type);
    bytes.append(reinterpret_cast<const char*>(&bits), (position + 7) / 8 - bytes.size());
    return true;
  });
  // A store of one packed element updates the whole word around it.
  if (elementBits(type) < 8) bytes.resize(llvm::alignTo(bytes.size(), 4));
  if (flagArgument(ev, args[2])) {
    void* memory = ev.heap.arena().Allocate(bytes.size() + 1, hostArrayAlignment);
    llvm::copy(bytes, static_cast<char*>(memory));
    return Value::integer(reinterpret_cast<intptr_t>(memory));
  }
  uint64_t address = 0;
  if (isRunning(ev)) checkRun(ev, ev.session.options.runner->upload(bytes, address));
  return Value::integer(static_cast<int64_t>(address));
}

unsigned countArgument(Evaluator& ev, Value count, int64_t least) {
  const int64_t number = toIndex(ev, count);
  if (number < least || number > INT32_MAX)
    raise(ev, ev.types.valueError, "cannot repeat a call {} times", number);
  return static_cast<unsigned>(number);
}

Value timeCalls(Evaluator& ev, const Args& args) {
  if (isStaging(ev)) raise(ev, ev.types.runtimeError, "only plain code can time a call");
  if (hasFailed(ev)) return ev.session.reports.errorUnknown;
  auto* runner = isRunning(ev) ? dynamic_cast<TimingRunner*>(ev.session.options.runner) : nullptr;
  if (!runner) return makeUnknown(ev, Unknown::Missing, "a time outside `cutec run`");
  const ValueVector calls = collect(ev, args[0]);
  if (calls.empty()) raise(ev, ev.types.valueError, "there is no call to time");
  const TimingRunner::Timing timing{calls.size(), countArgument(ev, args[1], 0),
                                    countArgument(ev, args[2], 1)};
  double microseconds = 0;
  checkRun(ev, runner->time(timing, [&](size_t index) { call(ev, calls[index]); }, microseconds));
  return Value::real(microseconds);
}

Value downloadArray(Evaluator& ev, const Args& args) {
  if (hasFailed(ev)) return ev.session.reports.errorUnknown;
  if (!isRunning(ev))
    return makeUnknown(ev, Unknown::Missing, "an array's contents outside `cutec run`");
  const DType type = dtypeArgument(ev, args[0]);
  const auto count = static_cast<uint64_t>(toIndex(ev, args[2]));
  ev.reserve(count);
  const uint64_t width = elementBits(type);
  std::vector<char> bytes((count * width + 7) / 8);
  const auto* memory = reinterpret_cast<const char*>(toIndex(ev, args[1]));
  if (ev.heap.arena().identifyObject(memory)) {
    std::copy_n(memory, bytes.size(), bytes.data());
  } else {
    checkRun(ev, ev.session.options.runner->download(toIndex(ev, args[1]), bytes));
  }
  List* list = makeList(ev);
  for (uint64_t position = 0; position < count * width; position += width) {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[position / 8], (position % 8 + width + 7) / 8);
    bits = bits >> position % 8 & llvm::maskTrailingOnes<uint64_t>(width);
    list->items.push_back(numberFromBits(ev, bits, type));
  }
  return list;
}

Value addCheck(Evaluator& ev, const Args& args) {
  const bool isPrecondition = flagArgument(ev, args[2]);
  (isPrecondition ? requireStaging : requireHost)(ev, "a check");
  llvm::SmallVector<ir::Value*> operands{
      convert(ev, condition(ev, args[0]), DType::Bool).asDynamic()};
  for (const Value value : args.rest) {
    operands.push_back(isPrecondition ? ev.builder.cast(integerArgument(ev, value), DType::I64)
                                      : operandArgument(ev, value));
    if (operands.back()->type.isVector())
      raise(ev, ev.types.typeError, "a message cannot show a vector");
  }
  const llvm::StringRef message = toText(ev, args[1]);
  size_t fields = 0;
  for (llvm::StringRef rest = message; !(rest = rest.substr(rest.find_first_of("{}"))).empty();) {
    if (rest.consume_front("{}") || rest.consume_front("{dtype}")) {
      ++fields;
    } else if (!rest.consume_front("{{") && !rest.consume_front("}}")) {
      raise(ev, ev.types.valueError, "a brace in a message must be doubled, or be part of `{{}}`");
    }
  }
  if (fields != args.rest.size())
    raise(ev, ev.types.valueError, "the message has {} `{{}}` for {} values", fields,
          args.rest.size());
  std::ignore = ev.builder.add(ir::Opcode::Check, operands, {}, message.str());
  return Value::none();
}

constexpr NativeSpec specs[] = {
    {"build_entry", "function, body, frontend_next=", buildEntry},
    {"parameter",
     "form, name, dtype=, space=, stride_order=, read_only=, description=", declareParameter},
    {"ensure_stream", "",
     [](Evaluator& ev, const Args&) {
       if (openEntry(ev).stream) return Value::boolean(false);
       ValueVector arguments(7);
       arguments[0] = arguments[1] = makeStr(ev, "stream");
       declareParameter(ev, {arguments});
       return Value::boolean(true);
     }},
    {"struct_parameter", "name, type_name, packed, declare", declareStruct},
    {"set_default", "leaves", setDefault, OnUnknown::Report},
    {"export", "entry, name, result=", exportEntry, OnUnknown::Accept},
    {"defer", "function",
     [](Evaluator& ev, const Args& args) {
       Session& session = ev.session;
       if (session.doubts.guard.isBound()) reportMissing(ev, session.doubts.guard);
       if (isExporting(session) && !session.doubts.guard.isBound())
         session.staging.deferred.emplace_back(args[0], ev.builder.span);
       return Value::none();
     }},
    {"run", "entry, leaves", runEntry, OnUnknown::Report},
    {"upload", "dtype, values, host=", uploadArray, OnUnknown::Report},
    {"time_calls", "calls, warm_ups, repetitions, stream", timeCalls},
    {"download", "dtype, address, count", downloadArray},
    {"check", "condition, message, /, *values, precondition=", addCheck, OnUnknown::Report},
    {"device_attribute", "attribute",
     [](Evaluator& ev, const Args& args) {
       requireHost(ev, "asking about the device");
       return Value::dynamic(ev.builder.add(ir::Opcode::DeviceAttribute, {}, ir::Type(DType::I32),
                                            toIndex(ev, args[0]))[0]);
     }},
};

}  // namespace

llvm::ArrayRef<NativeSpec> entryPrimitives() { return specs; }

}  // namespace cutec::sema
