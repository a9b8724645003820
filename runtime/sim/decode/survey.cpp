#include "runtime/sim/decode/survey.h"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace cutec::sim {
namespace {

bool has(const ptx::Statement& statement, std::string_view part) {
  return statement.name.find(part) != std::string_view::npos;
}

bool isAny(const ptx::Statement& statement, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(starts, [&](auto start) { return statement.name.starts_with(start); });
}

// The first that its name has, which for a copy is the destination's.
Space spaceIn(const ptx::Statement& statement) {
  for (std::string_view rest = statement.name; rest.find('.') != rest.npos;) {
    rest.remove_prefix(rest.find('.') + 1);
    if (const auto space = parseSpace(rest.substr(0, rest.find('.')))) return *space;
  }
  return Space::Generic;
}

bool mayBeGlobal(Space space) { return space == Space::Global || space == Space::Generic; }

void eachName(const ptx::Operand& operand, const auto& visit) {
  if (!operand.name.empty()) visit(operand.name);
  for (const ptx::Operand& item : operand.items) eachName(item, visit);
}

// It follows registers by name, and ignores the order of instructions. Both can only make it find
// more than there is.
class Surveyor {
 public:
  Surveyor(const ptx::Module& module, const ptx::Function& kernel)
      : module_(module), kernel_(kernel) {}

  Survey run() {
    read(kernel_.body);
    for (const ptx::Statement* atomic : atomics_)
      eachName(atomic->operands[0], [&](std::string_view result) {
        if (used_.contains(result)) observe(*atomic);
      });
    for (const ptx::Statement* write : writes_) {
      const auto address =
          std::ranges::find(write->operands, ptx::Operand::Address, &ptx::Operand::kind);
      if (address != write->operands.end() && !address->items.empty())
        trace(address->items[0].name, has(*write, ".tensor"));
    }
    return std::move(survey_);
  }

 private:
  void observe(const ptx::Statement& statement) {
    survey_.observesGlobal |= mayBeGlobal(spaceIn(statement));
    survey_.observesShared |= spaceIn(statement) != Space::Global;
  }

  void read(const ptx::Statement& scope) {
    for (const ptx::Statement& statement : scope.body) {
      if (statement.kind == ptx::Statement::Scope) read(statement);
      if (statement.kind != ptx::Statement::Instruction) continue;
      survey_.signalsDependents |= isAny(statement, {"griddepcontrol.launch_dependents"});
      followTmemLoads(statement);
      if (statement.operands.empty()) continue;
      if (isAny(statement, {"call"})) readCallee(statement);
      if (isAny(statement, {"atom."})) atomics_.push_back(&statement);
      if (isAny(statement, {"ld."}) &&
          std::ranges::any_of(std::array{".relaxed", ".acquire", ".volatile", ".cv"},
                              [&](const char* strength) { return has(statement, strength); }))
        observe(statement);
      if (isAny(statement,
                {"st.", "atom.", "red.", "cp.async.bulk", "cp.reduce", "multimem", "wmma.store"}) &&
          !has(statement, "prefetch") && mayBeGlobal(spaceIn(statement)))
        writes_.push_back(&statement);

      const bool hasResult = statement.operands[0].kind != ptx::Operand::Address;
      if (hasResult)
        eachName(statement.operands[0], [&](auto name) { makers_.emplace(name, &statement); });
      for (size_t i = hasResult; i < statement.operands.size(); ++i)
        eachName(statement.operands[i], [&](auto name) { used_.insert(name); });
    }
  }

  // Only this goes by the order of the text.
  void followTmemLoads(const ptx::Statement& statement) {
    if (isAny(statement, {"tcgen05.wait::ld"})) openLoads_.clear();
    if (isAny(statement, {"mbarrier.arrive", "bar.sync", "bar.arrive", "barrier"}))
      for (const ptx::Statement* load : std::exchange(openLoads_, {}))
        survey_.unfinishedLoads.push_back(load->loc);
    for (size_t i = 1; !openLoads_.empty() && i < statement.operands.size(); ++i)
      eachName(statement.operands[i], [&](std::string_view name) {
        const auto [first, end] = makers_.equal_range(name);
        for (auto maker = first; maker != end; ++maker) std::erase(openLoads_, maker->second);
      });
    if (isAny(statement, {"tcgen05.ld"})) openLoads_.push_back(&statement);
  }

  void readCallee(const ptx::Statement& call) {
    for (const ptx::Operand& operand : call.operands) {
      const auto callee = module_.functions.find(operand.name);
      if (callee != module_.functions.end() && callees_.insert(operand.name).second)
        read(callee->second.body);
    }
  }

  // Finds the parameters that an address is made from. A tensor map holds the address that counts.
  void trace(std::string_view address, bool isTensorMap) {
    std::vector<std::string_view> open{address};
    while (!open.empty() && !survey_.writesAnywhere) {
      const std::string_view name = open.back();
      open.pop_back();
      if (!traced_[isTensorMap].insert(name).second) continue;
      const auto parameter = std::ranges::find(kernel_.parameters, name, &ptx::Variable::name);
      if (parameter != kernel_.parameters.end())
        survey_.writtenParameters.push_back(parameter - kernel_.parameters.begin());
      survey_.writesAnywhere |= std::ranges::any_of(module_.variables, [&](const auto& variable) {
        return variable.space == Space::Global && variable.name == name;
      });
      const auto [first, end] = makers_.equal_range(name);
      for (auto maker = first; maker != end; ++maker) follow(*maker->second, isTensorMap, open);
    }
  }

  void follow(const ptx::Statement& maker, bool isTensorMap, std::vector<std::string_view>& open) {
    if (isAny(maker, {"ld.", "ldu.", "atom."})) {
      if (!maker.name.ends_with("64")) return;
      const ptx::Operand& source = maker.operands[std::min<size_t>(1, maker.operands.size() - 1)];
      const bool isParameter =
          !source.items.empty() &&
          std::ranges::count(kernel_.parameters, source.items[0].name, &ptx::Variable::name);
      survey_.writesAnywhere |= !isParameter || isTensorMap;
    }
    for (size_t i = 1; i < maker.operands.size(); ++i) {
      // Two halves may be an address that came through memory.
      survey_.writesAnywhere |=
          maker.name == "mov.b64" && maker.operands[i].kind == ptx::Operand::Vector;
      eachName(maker.operands[i], [&](auto name) { open.push_back(name); });
    }
  }

  const ptx::Module& module_;
  const ptx::Function& kernel_;
  Survey survey_;
  std::unordered_multimap<std::string_view, const ptx::Statement*> makers_;
  std::unordered_set<std::string_view> used_, callees_, traced_[2];
  std::vector<const ptx::Statement*> atomics_, writes_, openLoads_;
};

}  // namespace

Survey surveyKernel(const ptx::Module& module, const ptx::Function& kernel) {
  return Surveyor(module, kernel).run();
}

}  // namespace cutec::sim
