// Makes an instruction's Action from a lambda.
#pragma once

#include <type_traits>

#include "runtime/sim/machine/warp.h"

namespace cutec::sim {

using Operands = std::vector<Operand>;

// From `void(Warp&, Mask)`.
template <class Function>
std::unique_ptr<Action> makeAction(Function function) {
  struct Lambda final : Action {
    explicit Lambda(Function&& function) : function(std::move(function)) {}
    void run(Warp& warp, Mask lanes) const override { function(warp, lanes); }
    Function function;
  };
  return std::unique_ptr<Action>(new Lambda(std::move(function)));
}

// The same, for one that changes only these registers and local memory.
template <class Function>
std::unique_ptr<Action> makePrivateAction(Operands results, Function function) {
  struct Lambda final : Action {
    Lambda(Operands&& results, Function&& function)
        : results(std::move(results)), function(std::move(function)) {}
    void run(Warp& warp, Mask lanes) const override { function(warp, lanes); }
    bool isPrivate(Operands& written) const override {
      written.insert(written.end(), results.begin(), results.end());
      return true;
    }
    Operands results;
    Function function;
  };
  return std::unique_ptr<Action>(new Lambda(std::move(results), std::move(function)));
}

// Which bits of a result an undefined bit of a source spoils.
enum class Spread : uint8_t {
  Whole,
  Upward,   // Those at or above it, as in a sum.
  Bitwise,  // Those that change with it. Each result bit must depend on one bit of each source.
};

// An instruction that makes one register from up to four, in each lane alone.
class Formula : public Action {
 public:
  static constexpr unsigned mostSources = 4;

  void run(Warp& warp, Mask lanes) const final;
  bool isPrivate(Operands& written) const final {
    written.push_back(result_);
    return true;
  }
  void connect(Operand result, const Operands& sources, Spread spread, Rounding rounding);

 protected:
  // In at least these lanes. It may do the others too, so it must not trap on any operands.
  virtual void evaluate(Lanes& result, const Lanes* const* sources, Mask lanes) const = 0;

  // Passes as many sources as the function takes.
  template <class Function>
  [[gnu::always_inline]] static uint64_t apply(const Function& f, uint64_t a, uint64_t b,
                                               uint64_t c, uint64_t d) {
    if constexpr (requires { f(a); }) {
      return f(a);
    } else if constexpr (requires { f(a, b); }) {
      return f(a, b);
    } else if constexpr (requires { f(a, b, c); }) {
      return f(a, b, c);
    } else {
      return f(a, b, c, d);
    }
  }

 private:
  void runWithUndefined(Warp& warp, Mask lanes, const Lanes& values) const;
  Lanes probe(const Warp& warp, Mask lanes, const Lanes& values) const;

  Operand result_;
  Operand sources_[mostSources];
  unsigned sourceCount_ = 0;
  Spread spread_ = Spread::Whole;
  Rounding rounding_ = Rounding::Nearest;
};

// From a function of one `uint64_t` for each source, or one with `evaluate`'s parameters. The
// host's floating-point arithmetic in it rounds as `rounding` says.
template <class Function>
std::unique_ptr<Action> makeFormula(Operand result, const Operands& sources, Spread spread,
                                    Function function, Rounding rounding = Rounding::Nearest) {
  struct Lambda final : Formula {
    explicit Lambda(Function function) : function(function) {}
    void evaluate(Lanes& __restrict out, const Lanes* const* in, Mask lanes) const override {
      if constexpr (std::is_invocable_v<Function, Lanes&, const Lanes* const*, Mask>) {
        function(out, in, lanes);
      } else {
        const Function f = function;
        const Lanes &a = *in[0], &b = *in[1], &c = *in[2], &d = *in[3];
        if (lanes == allLanes) {
          for (unsigned lane = 0; lane < warpSize; ++lane)
            out[lane] = apply(f, a[lane], b[lane], c[lane], d[lane]);
        } else {
          for (unsigned lane : LanesOf(lanes))
            out[lane] = apply(f, a[lane], b[lane], c[lane], d[lane]);
        }
      }
    }
    Function function;
  };
  auto* formula = new Lambda(function);
  formula->connect(result, sources, spread, rounding);
  return std::unique_ptr<Action>(formula);
}

// Lanes that have met at a collective. Each has the operands of the instruction that it is at.
struct Meeting {
  Warp& warp;
  const Mask lanes;

  Operand sourceOperand(unsigned index, unsigned lane) const {
    return warp.collectiveOf(lane).sources[index];
  }
  uint64_t source(unsigned index, unsigned lane) const {
    return warp.value(sourceOperand(index, lane), lane);
  }
  // The lanes in which the source is not wholly defined. If there are any, it sets `origin`.
  Mask undefined(unsigned index, uint32_t& origin) const;
  // The source, which must be defined and the same in every lane.
  uint64_t uniform(unsigned index, std::string_view use) const;

  // A result may be a source's register, so read every source first.
  void set(unsigned index, unsigned lane, uint64_t value, uint64_t undefinedBits = 0,
           uint32_t origin = Warp::noOrigin) const {
    const Operand result = warp.collectiveOf(lane).results[index];
    warp.define(result, laneBit(lane))[lane] = value;
    if (undefinedBits) warp.undefine(result, lane, undefinedBits, origin);
  }
};

// From `void(const Meeting&)`.
template <class Function>
std::unique_ptr<Collective> makeCollective(Function function) {
  struct Lambda final : Collective {
    explicit Lambda(Function&& function) : function(std::move(function)) {}
    void complete(Warp& warp, Mask group) const override { function(Meeting{warp, group}); }
    Function function;
  };
  return std::unique_ptr<Collective>(new Lambda(std::move(function)));
}

}  // namespace cutec::sim
