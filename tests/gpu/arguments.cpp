// Bad arguments and empty grids are settled before the driver opens, so this needs no GPU.
#include <dlpack/dlpack.h>

#include "check.h"
#include "elementwise.h"
#include "launches.h"
#include "saxpy.h"
#include "transpose.h"

int main() {
  alignas(16) float memory[8] = {};
  float* p = memory;
  constexpr int64_t big = int64_t{1} << 31;

  CHECK_FAILS(saxpy::saxpy(2, {p, {128}}, {p, {100}}), "y: extent 0 is 100, but n is 128 (from x)");
  CHECK_FAILS(saxpy::saxpy(2, {p, {-1}}, {p, {-1}}), "x: extent 0 is -1");
  CHECK_FAILS(saxpy::saxpy(2, {p, {big}}, {p, {big}}), "x: extent 0 is 2147483648");
  CHECK_FAILS(saxpy::saxpy(2, {p, {4}}, {p, {4}, {2}}), "y: stride 0 is 2");
  CHECK_FAILS(saxpy::saxpy(2, {nullptr, {4}}, {p, {4}}), "x: ");
  CHECK_FAILS(elementwise::add({p, {4}}, {p + 1, {4}}, {p, {4}}), "b: ");
  CHECK_FAILS(transpose::transpose({p, {2, 3}}, {p, {2, 3}}), "y: extent 0 is 2, but n is 3");
  CHECK_FAILS(transpose::transpose({p, {2, 3}, {1, 2}}, {p, {3, 2}}), "x: stride");
  CHECK(!transpose::transpose({p, {big * big, 4}}, {p, {4, big * big}}));
  CHECK_FAILS(launches::reverse({p, {8}}), "x: extent 0 is 8");
  CHECK_FAILS(launches::long_saxpy(2, {p, {big * 256}}, {p, {big * 256}}), "grid extent 0");
  CHECK_FAILS(launches::split(0, {p, {8}}, {p, {8}}), "division by zero (at launches.cute:");
  CHECK_FAILS(launches::split(1, {p, {2000}}, {p, {2000}}), "block extent 0 is 2000");

  int64_t shape[] = {4};
  const DLTensor integers{p, {kDLCUDA, 0}, 1, {kDLInt, 32, 1}, shape, nullptr, 0};
  CHECK_FAILS(saxpy::saxpy(2, {p, {4}}, integers), "y: the DLPack tensor has dtype int32");

  CHECK_OK(saxpy::saxpy(2, {nullptr, {0}}, {nullptr, {0}}));
  CHECK_OK(elementwise::add({p, {0}}, {p, {0}}, {p, {0}}));
  CHECK_OK(transpose::transpose({p, {0, 5}}, {p, {5, 0}}));
  CHECK_OK(launches::repeat({2, 0}, {p, {4}}, {p, {4}}));

  CHECK(!dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD));
  return check::result();
}
