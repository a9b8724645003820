// Tensors that host code reads and writes.
#include "host_tensors.h"

#include <array>

#include "check.h"

int main() {
  using Four = std::array<int32_t, 4>;
  const Four x{3, 0, 1, 2};
  Four totals{};
  CHECK_OK(host_tensors::running_total({x.data(), {4}}, {totals.data(), {4}}, 4));
  CHECK_OK(host_tensors::increment(&totals[1]));
  CHECK((totals == Four{3, 4, 4, 6}));
  CHECK_FAILS(host_tensors::running_total({x.data(), {3}}, {totals.data(), {3}}, 4),
              "host code reads outside");

  check::needGpu();
  cutec::DeviceBuffer<int32_t> y;
  CHECK_OK(y.allocate(4));
  CHECK_OK(host_tensors::scatter({x.data(), {4}}, {y.data(), {4}}));
  CHECK_OK(y.download(totals.data()));
  CHECK((totals == Four{2, 3, 4, 1}));
  CHECK_FAILS(host_tensors::scatter({y.data(), {4}}, {y.data(), {4}}), "not in host memory");
  CHECK_FAILS(host_tensors::increment(y.data()), "counter: host code reads or writes it");
  return check::result();
}
