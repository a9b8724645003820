// Struct arguments, as C++ declares and passes them.
#include "structs.h"

#include "check.h"

static_assert(sizeof(structs::Affine) == 8);
static_assert(sizeof(structs::Window) == 9, "it is packed, and has no `step`");

int main() {
  check::needGpu();
  using check::pattern;
  const check::Array x(16);
  const check::Array y(16);

  structs::Problem problem{{x.data(), {16}}, {y.data(), {16}}, {3, 0.5f}, {5, 4}};
  CHECK_OK(structs::transform(problem));
  CHECK(y.holds([](int64_t i) {
    return i >= 5 && i <= 11 && i % 2 == 1 ? 3 * pattern(i) + 0.5f : pattern(i);
  }));

  problem.y = {y.data(), {15}};
  CHECK_FAILS(structs::transform(problem),
              "problem.y: extent 0 is 15, but n is 16 (from problem.x)");

  CHECK_OK(structs::put(x.data(), {{3}, {5}}, {2, 1}, problem.affine));
  CHECK(x.holds([](int64_t i) { return i == 11 ? 3 * pattern(i) + 0.5f : pattern(i); }));
  return check::result();
}
