// Times Python's calls, for `cutlass.testing`.
#include "runtime/operators/target.h"
#include "runtime/python/bindings.h"
#include "runtime/python/tensor.h"
#include "runtime/timing/timer.h"

namespace cutec::python {
namespace {

// The mean microseconds. The calls take turns.
double timeCalls(const nb::list& calls, unsigned warmUps, unsigned repetitions, nb::handle stream) {
  if (calls.empty()) raise(ops::refuse("there is no call to time"));
  const auto options =
      timing::Options::inARow(warmUps, repetitions, stream.is_none() ? nullptr : toStream(stream));
  size_t next = 0;
  const auto call = [&] {
    calls[next++ % calls.size()]();
    return Status();
  };
  timing::Times times;
  check(timing::Timer(ops::driver).measure(options, call, times));
  return times.mean();
}

}  // namespace

void bindTiming(nb::module_& module) {
  module.def("time_calls", timeCalls, nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
}

}  // namespace cutec::python
