// Primitives that build a family's variants, and describe the calls that are to be timed.
#include <llvm/Support/JSON.h>
#include <llvm/Support/Path.h>

#include "sema/eval/transaction.h"
#include "sema/families.h"
#include "sema/ir/finish.h"
#include "sema/primitives/entry.h"
#include "sema/primitives/primitives.h"

namespace cutec::sema {
namespace {

// Its writes are undone, so that it is the same whichever variants were built before it.
const ir::Function* buildVariant(Evaluator& ev, Value build, size_t index, llvm::StringRef name,
                                 llvm::StringRef label) {
  startBudget(ev);
  const Transaction transaction(ev);
  const Span span = ev.builder.span;
  const size_t earlier = diagnosticsOf(ev).size();
  ir::Function* built = nullptr;
  try {
    const Value handle = call(ev, build, {Value::integer(static_cast<int64_t>(index))});
    if (handle.isUnknown()) reportMissing(ev, handle);
    if (!handle.isUnknown() && finish(ev, entryArgument(ev, handle)))
      built = entryArgument(ev, handle).function;
  } catch (const Raised& raised) {
    reportUncaught(ev, raised);
  } catch (const Abandoned&) {
    built = nullptr;
  }
  ev.builder.span = span;
  if (!label.empty())
    for (Diagnostic& diagnostic : llvm::drop_begin(diagnosticsOf(ev), earlier))
      diagnostic.notes.push_back({span, fmt::format("in the variant {}", label)});
  if (!built) return nullptr;
  built->name = name;
  built->constants = label;
  ir::linkKernels(built, /*areExports=*/true);
  return built;
}

Value addVariants(Evaluator& ev, const Args& args) {
  Families* families = ev.session.options.families;
  ir::Function& family = *entryArgument(ev, args[0]).function;
  const llvm::StringRef name = toText(ev, args[1]);
  const ValueVector labels = collect(ev, args[2]);
  family.firstVariant = families ? families->labels.size() : 0;
  family.variantCount = labels.size();
  for (const auto [index, value] : llvm::enumerate(labels)) {
    const llvm::StringRef label = toText(ev, value);
    if (!families) {
      const size_t earlier = diagnosticsOf(ev).size();
      const bool isWrong =
          !buildVariant(ev, args[3], index, name, label) && diagnosticsOf(ev).size() > earlier;
      // An editor's questions are answered from the first.
      if (isWrong || ev.session.options.observer) break;
      continue;
    }
    families->labels.push_back(label.str());
    if (!families->claim || !families->claim(family.firstVariant + index)) continue;
    Diagnostics& all = diagnosticsOf(ev);
    const size_t earlier = all.size();
    const ir::Function* built = buildVariant(ev, args[3], index, name, label);
    Diagnostics own(all.begin() + static_cast<ptrdiff_t>(earlier), all.end());
    all.resize(earlier);
    families->accept(built, std::move(own));
  }
  return Value::none();
}

Value readTable(Evaluator& ev, const Args&) {
  Workspace& workspace = ev.session.workspace;
  llvm::SmallString<256> path(workspace.sources[ev.session.modules.main->file->module.file].path());
  llvm::sys::path::replace_extension(path, "tuned");
  const std::optional<std::string> text = workspace.provider.read(std::string(path));
  if (text) workspace.sources.add(std::string(path), *text);
  return makeTuple(ev, {makeStr(ev, llvm::json::fixUTF8(llvm::sys::path::filename(path))),
                        makeStr(ev, llvm::json::fixUTF8(text.value_or("")))});
}

Value timingRequest(Evaluator& ev, const Args&) {
  const Families* families = ev.session.options.families;
  if (!families || !families->request) return Value::none();
  ValueVector shapes;
  for (const std::string& shape : families->request->shapes)
    shapes.push_back(makeStr(ev, llvm::json::fixUTF8(shape)));
  return makeTuple(
      ev, {Value::boolean(families->request->tunes),
           makeStr(ev, llvm::json::fixUTF8(families->request->exportName)), makeTuple(ev, shapes)});
}

ValueVector fieldsOf(Evaluator& ev, Value record, size_t count) {
  ValueVector fields = collect(ev, record);
  if (fields.size() != count) raise(ev, ev.types.valueError, "expected {} items", count);
  return fields;
}

Value addTrial(Evaluator& ev, const Args& args) {
  Families* families = ev.session.options.families;
  if (!families || hasFailed(ev)) return Value::none();
  const Entry& entry = entryArgument(ev, args[0]);
  Trial trial{entry.function, toText(ev, args[1]).str(), toText(ev, args[2]).str(),
              leafBits(ev, entry, args[3])};
  for (const Value record : collect(ev, args[4])) {
    const ValueVector fields = fieldsOf(ev, record, 6);
    Trial::Buffer buffer{toText(ev, fields[0]).str(), static_cast<size_t>(toIndex(ev, fields[1])),
                         dtypeArgument(ev, fields[2]),
                         static_cast<uint64_t>(toIndex(ev, fields[3])), truth(ev, fields[4])};
    if (buffer.leaf >= trial.leaves.size()) raise(ev, ev.types.indexError, "there is no such leaf");
    for (const Value item : collect(ev, fields[5]))
      buffer.contents.push_back(constantBits(ev, item, buffer.type));
    trial.buffers.push_back(std::move(buffer));
  }
  for (const Value record : collect(ev, args[5])) {
    const ValueVector fields = fieldsOf(ev, record, 2);
    const auto index = static_cast<uint32_t>(toIndex(ev, fields[1]));
    if (index >= entry.function->variantCount)
      raise(ev, ev.types.indexError, "there is no such variant");
    trial.configurations.push_back(
        {toText(ev, fields[0]).str(), entry.function->firstVariant + index});
  }
  families->trials.push_back(std::move(trial));
  return Value::none();
}

constexpr NativeSpec specs[] = {
    {"add_variants", "entry, name, labels, build", addVariants, OnUnknown::Report},
    {"builds_only_variants", "",
     [](Evaluator& ev, const Args&) {
       const Families* families = ev.session.options.families;
       return Value::boolean(families && families->claim);
     }},
    {"tuning_table", "", readTable},
    {"timing_request", "", timingRequest},
    {"add_trial", "entry, name, shape, leaves, buffers, configurations", addTrial,
     OnUnknown::Report},
};

}  // namespace

llvm::ArrayRef<NativeSpec> familyPrimitives() { return specs; }

}  // namespace cutec::sema
