#include "cmd/profile.h"

#include <fmt/ranges.h>
#include <llvm/Support/FileSystem.h>

#include "runtime/sim/simulator.h"
#include "runtime/sim/text.h"

namespace cutec::cmd {
namespace {

namespace json = llvm::json;
using sim::Costs;
using sim::Traffic;

constexpr unsigned warpSize = 32;

struct Kind {
  Traffic Costs::* traffic;
  const char* name;
  const char* key;
  bool isGlobal;
};

constexpr Kind kinds[] = {{&Costs::globalLoads, "global load", "global_loads", true},
                          {&Costs::globalStores, "global store", "global_stores", true},
                          {&Costs::sharedLoads, "shared load", "shared_loads", false},
                          {&Costs::sharedStores, "shared store", "shared_stores", false}};

// A line is told of a loss that is more than this part of the whole.
bool isLarge(uint64_t loss, uint64_t whole) { return loss * 8 > whole; }

uint64_t excessOf(const Traffic& traffic) { return traffic.transfers - traffic.idealTransfers; }

uint64_t idleLanes(const Costs& costs) {
  return costs.instructions * warpSize - costs.threadInstructions;
}

// The instructions that full warps would save. One lane that works alone is meant to.
uint64_t wastedInstructions(const Costs& costs) {
  return costs.threadInstructions >= 2 * costs.instructions ? idleLanes(costs) / warpSize : 0;
}

// Roughly in cycles of a multiprocessor: first what could be saved, and then all that is spent.
std::pair<uint64_t, uint64_t> weightOf(const Costs& costs) {
  uint64_t wasted = 0, spent = costs.instructions / 4;
  for (const Kind& kind : kinds) {
    const Traffic& traffic = costs.*kind.traffic;
    wasted += excessOf(traffic) + traffic.mergeable;
    spent += traffic.transfers;
  }
  return {wasted + wastedInstructions(costs) / 4, spent};
}

std::string widthsOf(const Traffic& traffic) {
  return fmt::to_string(fmt::join(llvm::make_first_range(traffic.widths), "/"));
}

std::string summaryOf(const Costs& costs) {
  std::string text = sim::counted(costs.instructions, "instruction");
  if (costs.instructions && idleLanes(costs))
    text += fmt::format(" in {} of 32 lanes", costs.threadInstructions / costs.instructions);
  for (const Kind& kind : kinds) {
    const Traffic& traffic = costs.*kind.traffic;
    if (traffic.requests == 0) continue;
    text += fmt::format("; {} of {} bytes, ", sim::counted(traffic.requests, kind.name),
                        widthsOf(traffic));
    text += kind.isGlobal
                ? fmt::format("{} of {} sectors used", traffic.idealTransfers, traffic.transfers)
                : sim::counted(excessOf(traffic), "bank conflict");
  }
  return text;
}

json::Object countsOf(const Costs& costs) {
  json::Object counts{{"instructions", costs.instructions},
                      {"thread_instructions", costs.threadInstructions},
                      {"divergent_branches", costs.divergentBranches}};
  for (const Kind& kind : kinds) {
    const Traffic& traffic = costs.*kind.traffic;
    json::Object widths;
    for (const auto& [width, count] : traffic.widths) widths[std::to_string(width)] = count;
    counts[kind.key] = json::Object{{"requests", traffic.requests},
                                    {"widths", std::move(widths)},
                                    {kind.isGlobal ? "sectors" : "wavefronts", traffic.transfers},
                                    {kind.isGlobal ? "sectors_used" : "bank_conflicts",
                                     kind.isGlobal ? traffic.idealTransfers : excessOf(traffic)}};
  }
  return counts;
}

Costs totalOf(const sim::KernelProfile& kernel) {
  Costs total;
  for (const auto& [place, costs] : kernel.lines) total += costs;
  return total;
}

}  // namespace

void Profile::add(const sim::KernelProfile& counted, const ir::Function& kernel,
                  unsigned registers) {
  auto own = llvm::find_if(kernels_, [&](const Kernel& other) {
    return other.counted.isAlike(counted) && other.registers == registers;
  });
  if (own == kernels_.end()) {
    own = kernels_.insert(own, {counted, registers});
  } else {
    own->counted += counted;
  }
  for (const auto& [place, costs] : counted.lines)
    if (llvm::any_of(kinds, [&](const Kind& kind) { return (costs.*kind.traffic).mergeable; }))
      own->missingFacts[place] = explainWidth(kernel, sources_, place.first, place.second);
}

std::vector<Profile::Line> Profile::linesOf(const Kernel& kernel) {
  std::vector<Line> lines;
  for (const auto& [place, costs] : kernel.counted.lines)
    if (place.second != 0 && costs.instructions)
      lines.push_back({place.first, place.second, costs});
  std::ranges::stable_sort(lines, std::greater(),
                           [](const Line& line) { return weightOf(line.costs); });
  return lines;
}

std::vector<std::string> Profile::adviceOn(const Kernel& kernel, const Line& line) {
  std::vector<std::string> advice;
  bool couldBeWider = false;
  for (const Kind& kind : kinds) {
    const Traffic& traffic = line.costs.*kind.traffic;
    couldBeWider |= isLarge(traffic.mergeable, traffic.requests);
    if (!isLarge(excessOf(traffic), traffic.transfers)) continue;
    const double times =
        static_cast<double>(traffic.transfers) / static_cast<double>(traffic.idealTransfers);
    if (traffic.splitCopies * 2 > excessOf(traffic)) {
      advice.push_back(fmt::format(
          "these copies take {:.1f} times the passes over shared memory that they need; let "
          "neighbouring threads copy 128 bytes that start at a multiple of 128 at both ends",
          times));
      continue;
    }
    advice.push_back(
        kind.isGlobal
            ? fmt::format("the {}s move {:.1f} times the sectors that they use; give neighbouring "
                          "threads neighbouring addresses, from a multiple of 32 bytes",
                          kind.name, times)
            : fmt::format("the {}s have {:.1f}-way bank conflicts; swizzle the layout or pad its "
                          "rows, so that a warp's threads reach different banks",
                          kind.name, times));
  }
  if (couldBeWider)
    advice.push_back("these accesses could be wider, but " +
                     kernel.missingFacts.at({line.path, line.number}));
  const Costs& costs = line.costs;
  const Costs total = totalOf(kernel.counted);
  uint64_t wasted = 0;
  for (const auto& [place, each] : kernel.counted.lines) wasted += wastedInstructions(each);
  // Fewer idle instructions than a warp has lanes are no loss worth a change.
  if (isLarge(costs.divergentBranches * 2, costs.instructions) && wasted >= warpSize)
    advice.push_back(
        fmt::format("a warp's threads go different ways here {}; test what is "
                    "the same in a whole warp, or select between values",
                    sim::counted(costs.divergentBranches, "time")));
  if (wastedInstructions(costs) >= warpSize &&
      isLarge(wastedInstructions(costs), total.instructions))
    advice.emplace_back(
        "a branch leaves many of a warp's threads idle here; give whole warps the same work");
  return advice;
}

llvm::StringRef Profile::textOf(const Line& line) const {
  for (const SourceFile& file : sources_.files())
    if (file.path() == line.path) return file.line(line.number).trim();
  return "";
}

void Profile::print(llvm::raw_ostream& out) const {
  constexpr size_t mostLines = 10;
  for (const Kernel& kernel : kernels_) {
    const sim::KernelProfile& counted = kernel.counted;
    const sim::Occupancy occupancy = sim::occupancyOf(counted, kernel.registers);
    out << fmt::format(
        "\n{}:{}: kernel `{}`, {} launch{}\n  blocks of {} threads, {} registers and {} "
        "bytes "
        "of shared memory\n  occupancy: {} of {} warps, limited by {}\n",
        counted.place.path, counted.place.line, counted.name, counted.launches,
        counted.launches == 1 ? "" : "es", counted.threads,
        kernel.registers ? std::to_string(kernel.registers) : "unknown", counted.sharedBytes,
        occupancy.warps, occupancy.mostWarps, occupancy.limit);
    if (counted.mostBlocks < occupancy.multiprocessors)
      out << fmt::format("  the grid fills only {} of {} multiprocessors\n", counted.mostBlocks,
                         occupancy.multiprocessors);
    out << "  in all: " << summaryOf(totalOf(counted)) << "\n";
    const std::vector<Line> lines = linesOf(kernel);
    for (const Line& line : llvm::ArrayRef(lines).take_front(mostLines)) {
      out << fmt::format("{}:{}: {}\n  {}\n", line.path, line.number, textOf(line),
                         summaryOf(line.costs));
      for (const std::string& advice : adviceOn(kernel, line))
        out << "  = help: " << advice << "\n";
    }
  }
}

json::Value Profile::toJson() const {
  const auto absolute = [](llvm::SmallString<128> path) {
    std::ignore = llvm::sys::fs::make_absolute(path);
    return json::fixUTF8(path);
  };
  json::Array kernels;
  for (const Kernel& kernel : kernels_) {
    json::Array lines;
    for (const Line& line : linesOf(kernel)) {
      json::Object entry = countsOf(line.costs);
      entry["file"] = absolute({line.path});
      entry["line"] = line.number;
      entry["text"] = json::fixUTF8(textOf(line));
      entry["summary"] = summaryOf(line.costs);
      entry["advice"] = adviceOn(kernel, line);
      lines.push_back(std::move(entry));
    }
    const sim::KernelProfile& counted = kernel.counted;
    const sim::Occupancy occupancy = sim::occupancyOf(counted, kernel.registers);
    kernels.push_back(
        json::Object{{"name", counted.name},
                     {"launches", counted.launches},
                     {"threads", counted.threads},
                     {"registers", kernel.registers ? json::Value(kernel.registers) : nullptr},
                     {"shared_bytes", counted.sharedBytes},
                     {"occupancy", json::Object{{"blocks", occupancy.blocks},
                                                {"warps", occupancy.warps},
                                                {"most_warps", occupancy.mostWarps},
                                                {"limit", occupancy.limit}}},
                     {"total", countsOf(totalOf(counted))},
                     {"lines", std::move(lines)}});
  }
  return json::Object{{"kernels", std::move(kernels)}};
}

}  // namespace cutec::cmd
