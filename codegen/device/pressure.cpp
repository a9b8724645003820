#include "codegen/device/pressure.h"

#include <llvm/ADT/MapVector.h>

#include <numeric>

#include "codegen/device/emitter.h"

namespace cutec::codegen {
namespace {

// A value holds its registers from the op that makes it to the last that uses it, in the order of
// the text.
class Lifetimes {
 public:
  explicit Lifetimes(const ir::Function& kernel) { visit(*kernel.body); }

  // By the place that makes them: the bytes that are held at the worst moment.
  std::vector<std::pair<Span, uint64_t>> atPeak() const {
    std::vector<int64_t> changes(now_ + 2);
    for (const auto& [value, life] : lives_) {
      changes[life.first] += bytesOf(value);
      changes[life.last] -= bytesOf(value);
    }
    std::partial_sum(changes.begin(), changes.end(), changes.begin());
    const size_t peak = std::ranges::max_element(changes) - changes.begin();
    std::vector<std::pair<Span, uint64_t>> held;
    for (const auto& [value, life] : lives_) {
      if (peak < life.first || peak >= life.last || !life.span) continue;
      auto place = std::ranges::find(held, life.span, &std::pair<Span, uint64_t>::first);
      if (place == held.end()) place = held.emplace(place, life.span, 0);
      place->second += bytesOf(value);
    }
    return held;
  }

 private:
  struct Life {
    size_t first;
    size_t last;
    Span span;
  };

  static int64_t bytesOf(const ir::Value* value) { return bitsOf(value->type) / 8; }

  void make(llvm::ArrayRef<ir::Value*> values, Span span) {
    for (const ir::Value* value : values) lives_[value] = {now_, now_, span};
  }

  void use(llvm::ArrayRef<ir::Value*> values) {
    for (const ir::Value* value : values)
      if (auto* life = lives_.find(value); life != lives_.end()) life->second.last = now_;
  }

  // What a region carries is blamed on the code that last writes it.
  static Span writerOf(const ir::Op& region, size_t fromEnd) {
    const auto& yields = region.blocks.back()->yields;
    const ir::Op* writer =
        fromEnd < yields.size() ? yields[yields.size() - 1 - fromEnd]->op : nullptr;
    return writer ? writer->span : region.span;
  }

  void makeCarried(llvm::ArrayRef<ir::Value*> values, const ir::Op& region) {
    for (const auto [index, value] : llvm::enumerate(values))
      make(value, writerOf(region, values.size() - 1 - index));
  }

  void visit(const ir::Block& block) {
    for (const ir::Op* op : block.ops) {
      const size_t start = ++now_;
      use(op->operands);
      if (op->blocks.empty()) {
        make(op->results, op->span);
        continue;
      }
      for (const ir::Block* inner : op->blocks) {
        makeCarried(inner->arguments, *op);
        visit(*inner);
      }
      // What a loop uses from outside must last through all of it.
      for (auto& [value, life] : lives_)
        if (op->opcode != ir::Opcode::If && life.first < start && life.last > start)
          life.last = now_;
      makeCarried(op->results, *op);
    }
    ++now_;
    use(block.yields);
  }

  llvm::MapVector<const ir::Value*, Life> lives_;
  size_t now_ = 0;
};

}  // namespace

std::vector<Label> explainPressure(const ir::Function& kernel) {
  constexpr size_t mostNotes = 3;
  constexpr uint64_t fewestBytes = 64;
  auto held = Lifetimes(kernel).atPeak();
  std::ranges::stable_sort(held, std::greater(), &std::pair<Span, uint64_t>::second);
  std::vector<Label> notes;
  for (const auto& [span, bytes] : held)
    if (bytes >= fewestBytes && notes.size() < mostNotes)
      notes.push_back({span, fmt::format("about {} registers hold what this makes", bytes / 4)});

  // ptxas starts a long run of loads early, whatever order they are written in.
  constexpr size_t fewestLoads = 256;
  llvm::MapVector<std::pair<FileId, uint32_t>, std::pair<Span, size_t>> loads;
  ir::walk(*kernel.body, [&](const ir::Op& op) {
    if (op.opcode != ir::Opcode::Load || !op.span) return;
    auto& [span, count] = loads[{op.span.file, op.span.begin}];
    span = op.span;
    ++count;
  });
  for (const auto& [span, count] : llvm::make_second_range(loads))
    if (count >= fewestLoads && notes.size() < 2 * mostNotes)
      notes.push_back({span, fmt::format("this is unrolled to {} loads in each thread", count)});
  return notes;
}

}  // namespace cutec::codegen
