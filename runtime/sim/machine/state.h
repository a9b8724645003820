// Lets an instruction keep state in a warp, block or cluster that need not know its type.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace cutec::sim {

class Warp;

// It is made on first use, and lasts until the cluster ends.
class State {
 public:
  virtual ~State() = default;
  // Some lanes of `warp`, which is the owner or part of it, have just exited.
  virtual void threadsExited(Warp& /*warp*/) {}
  // For a deadlock report: a sentence on what the lane waits for, if it waits for this.
  virtual std::string describeWait(const Warp& /*warp*/, unsigned /*lane*/) const { return ""; }
};

class States {
 public:
  template <class T>
  T& get() {
    for (const Entry& entry : entries_)
      if (entry.type == &tag<T>) return static_cast<T&>(*entry.state);
    return static_cast<T&>(*entries_.emplace_back(&tag<T>, std::make_unique<T>()).state);
  }

  void clear() { entries_.clear(); }

  void threadsExited(Warp& warp) const {
    // A hook may add states.
    for (size_t i = 0; i < entries_.size(); ++i) entries_[i].state->threadsExited(warp);
  }

  std::string describeWait(const Warp& warp, unsigned lane) const {
    std::string description;
    for (const Entry& entry : entries_) description += entry.state->describeWait(warp, lane);
    return description;
  }

 private:
  struct Entry {
    const char* type;
    std::unique_ptr<State> state;
  };

  template <class T>
  static inline char tag = 0;

  std::vector<Entry> entries_;
};

}  // namespace cutec::sim
