// Checks a kernel's shared memory against the target and the launch.
#include "sema/eval/staging.h"
#include "sema/eval/walk.h"
#include "sema/ir/finish.h"

namespace cutec::sema {

void checkSharedMemory(Evaluator& ev, ir::Function& kernel, ir::Value* asked) {
  const Value capacities = libraryValue(ev, "cutlass.cute.arch.constants", "SMEM_CAPACITY_KIB"_sym);
  const uint64_t capacity =
      1024 * toIndex(ev, getItem(ev, capacities, Value::integer(ev.session.options.target.sm)));
  const auto refuse = [&](Span span, std::string message, std::string help = "") {
    report(ev, {.code = "invalid-argument",
                .span = span,
                .message = std::move(message),
                .help = std::move(help)});
  };
  if (auto error = ir::layOutSharedMemory(kernel, capacity))
    return refuse(error->span, std::move(error->message));
  if (!asked) return;
  const auto allocated = static_cast<int64_t>(kernel.sharedBytes - kernel.dynamicSharedOffset);
  const auto room = static_cast<int64_t>(capacity - kernel.dynamicSharedOffset);
  const std::string tooFew =
      fmt::format(" bytes, but the kernel allocates {} bytes of shared memory", allocated);
  const auto bytes = static_cast<int64_t>(asked->bits);
  if (!asked->isConstant()) {
    ir::Value* enough =
        ev.builder.binary(ir::Opcode::Le, ev.builder.constant(DType::I64, allocated), asked);
    std::ignore = ev.builder.add(ir::Opcode::Check, {enough, asked}, {}, "`smem` is {}" + tooFew);
  } else if (bytes < allocated) {
    refuse({}, fmt::format("`smem` is {}{}", bytes, tooFew), "leave it out, and it is computed");
  } else if (bytes > room) {
    refuse({}, fmt::format("`smem` is {} bytes, but a block has room for only {}", bytes, room));
  }
}

}  // namespace cutec::sema
