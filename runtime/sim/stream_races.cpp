#include "runtime/sim/stream_races.h"

#include <set>
#include <tuple>

#include "runtime/sim/machine/global_races.h"
#include "runtime/sim/machine/names.h"
#include "runtime/sim/text.h"

namespace cutec::sim {
namespace {

bool isAtomic(Use::Kind kind) { return kind >= Use::AtomicRead; }
bool changes(Use::Kind kind) { return kind == Use::Write || kind == Use::AtomicWrite; }

bool conflicts(Use::Kind earlier, Use::Kind later) {
  const bool storeTheSame = earlier == Use::Write && later == Use::SilentWrite;
  return (changes(earlier) || changes(later)) && !(isAtomic(earlier) && isAtomic(later)) &&
         !storeTheSame;
}

const char* nameOf(Use::Kind kind) {
  constexpr const char* names[] = {"read", "write", "write", "atomic read", "atomic write"};
  return names[kind];
}

Use::Kind kindOf(const Visit& visit) {
  const Access& access = visit.access;
  if (access.isAtomic()) return access.writes() ? Use::AtomicWrite : Use::AtomicRead;
  return !access.writes() ? Use::Read : visit.isSilent ? Use::SilentWrite : Use::Write;
}

// The first range that ends after the address.
auto firstReaching(auto& ranges, uint64_t address) {
  const auto next = ranges.upper_bound(address);
  return next != ranges.begin() && std::prev(next)->second.end > address ? std::prev(next) : next;
}

}  // namespace

std::vector<Use> usesOf(const Launch& launch) {
  std::vector<Use> ofKind[Use::AtomicWrite + 1], inLine;
  launch.races->visits.eachLine([&](uint64_t address, const Line& line) {
    inLine.clear();
    for (const std::vector<Visit>* visits : {&line.writes, &line.others})
      for (const Visit& visit : *visits)
        inLine.push_back(
            {kindOf(visit), address + visit.first, address + visit.end, visit.access.pc});
    std::ranges::sort(inLine, {}, [](const Use& use) { return std::pair(use.begin, use.pc); });
    for (Use use : inLine) {
      std::vector<Use>& uses = ofKind[use.kind];
      if (!uses.empty()) use.begin = std::max(use.begin, uses.back().end);
      if (use.begin >= use.end) continue;
      if (!uses.empty() && uses.back().end == use.begin && uses.back().pc == use.pc) {
        uses.back().end = use.end;
      } else {
        uses.push_back(use);
      }
    }
  });
  std::vector<Use> all;
  for (const std::vector<Use>& uses : ofKind) all.insert(all.end(), uses.begin(), uses.end());
  return all;
}

void StreamRaces::overwrite(Ranges& ranges, uint64_t begin, const Past& past) {
  auto at = firstReaching(ranges, begin);
  while (at != ranges.end() && at->first < past.end) {
    if (at->second.end > past.end) ranges.emplace(past.end, at->second);
    at->second.end = begin;
    at = at->first < begin ? std::next(at) : ranges.erase(at);
  }
  ranges.emplace_hint(at, begin, past);
}

void StreamRaces::eachOverlap(std::span<const Use> uses, const History& history, uint64_t finished,
                              auto visit) {
  for (const Use& use : uses) {
    for (const auto& [kind, ranges] : history) {
      if (!changes(kind) && !changes(use.kind)) continue;
      for (auto at = firstReaching(ranges, use.begin); at != ranges.end() && at->first < use.end;
           ++at)
        if (at->second.time > finished)
          visit(use, kind, std::max(use.begin, at->first), at->second);
    }
  }
}

Report StreamRaces::describe(const Work& work, const Use& use, Use::Kind kind, uint64_t address,
                             const Past& past, bool mayBeOrdered) {
  const char* reason = mayBeOrdered ? "unless the atomics that the two share order them"
                                    : "with no event or wait between the two";
  Report report{.code = "data-race", .isWarning = mayBeOrdered};
  report.message =
      work.launch ? text("this ", nameOf(use.kind), " of ", nameGlobal(*work.launch, address))
                  : text("a copy's ", nameOf(use.kind), " of ", nameGlobal(work.memory, address));
  report.message += text(" races with ", past.kernel ? "a kernel's " : "a copy's ", nameOf(kind),
                         " on another stream, ", reason);
  if (!work.launch) {
    if (past.kernel) report.place = past.kernel->place(past.pc);
    return report;
  }
  report.place = work.launch->kernel.place(use.pc);
  if (past.kernel) report.notes = past.kernel->notesOn(past.pc, text("that ", nameOf(kind)));
  std::ranges::copy(work.launch->kernel.callNotes(use.pc), std::back_inserter(report.notes));
  return report;
}

std::vector<Report> StreamRaces::record(const Work& work, std::span<const Use> uses) {
  const Kernel* kernel = work.launch ? &work.launch->kernel : nullptr;
  std::vector<Report> reports;
  std::set<std::tuple<uint32_t, const Kernel*, uint32_t>> reported;
  for (const auto& [stream, history] : streams_) {
    if (stream == work.stream) continue;
    const uint64_t finished = work.known.of(stream);
    // A kernel may wait for a flag that another stream sets, and then follows all before it there.
    uint64_t observed = 0;
    if (kernel && kernel->survey.observesGlobal)
      eachOverlap(uses, history, finished, [&](const Use& use, auto kind, auto, const Past& past) {
        if (isAtomic(use.kind) && changes(kind) && (isAtomic(kind) || !changes(use.kind)))
          observed = std::max(observed, past.time);
      });
    eachOverlap(
        uses, history, finished,
        [&](const Use& use, Use::Kind kind, uint64_t address, const Past& past) {
          if (conflicts(kind, use.kind) && reported.emplace(use.pc, past.kernel, past.pc).second)
            reports.push_back(describe(work, use, kind, address, past, past.time <= observed));
        });
  }
  History& own = streams_[work.stream];
  for (const Use& use : uses)
    overwrite(own[use.kind], use.begin, {use.end, work.known.of(work.stream), kernel, use.pc});
  return reports;
}

}  // namespace cutec::sim
