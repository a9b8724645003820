// Calls the families of families.cute through their header, on the simulator.
#include "families.h"

#include "tests/gpu/check.h"

namespace {

using namespace families;
using cutec::BFloat16;

template <class T>
cutec::DeviceBuffer<T> buffer(std::vector<float> values) {
  const std::vector<T> converted(values.begin(), values.end());
  cutec::DeviceBuffer<T> result;
  CHECK_OK(result.upload(converted.data(), converted.size()));
  return result;
}

template <class T>
bool holds(const cutec::DeviceBuffer<T>& found, const std::vector<float>& wanted) {
  std::vector<T> values(found.size());
  CHECK_OK(found.download(values.data()));
  return std::vector<float>(values.begin(), values.end()) == wanted;
}

bool says(const cutec::Status& status, const char* message) {
  if (status.message() != message) std::puts(status.message().c_str());
  return status.message() == message;
}

void choosesByTensors() {
  const auto x = buffer<float>({1, 2, 3, 4}), y = buffer<float>({0, 0, 0, 0});
  const auto bias = buffer<float>({10, 20, 30, 40});
  CHECK_OK(affine({x.data(), {2, 2}}, {y.data(), {2, 2}}));
  CHECK(holds(y, {1, 2, 3, 4}));
  CHECK_OK(affine({x.data(), {2, 2}}, {y.data(), {2, 2}}, {bias.data(), {2}}, Mode::NEGATE));
  CHECK(holds(y, {9, 18, 7, 16}));
  CHECK_OK(affine({x.data(), {1, 4}}, {y.data(), {1, 4}}, {bias.data(), {4}}, Mode::KEEP, 30));
  CHECK(holds(y, {11, 22, 30, 30}));
  CHECK_OK(affine({x.data(), {1, 4}}, {y.data(), {1, 4}}, std::nullopt, Mode::NEGATE, CUstream{}));
  CHECK(holds(y, {-1, -2, -3, -4}));

  const auto a = buffer<BFloat16>({1, 2}), b = buffer<BFloat16>({0, 0});
  const cutec::TensorView<BFloat16, 2> typed(a.data(), {1, 2});
  void* const untyped = b.data();
  CHECK_OK(affine(typed, {cutec::DType::BF16, untyped, {1, 2}}, {}, Mode::NEGATE));
  CHECK(holds(b, {-1, -2}));

  CHECK(says(affine({x.data(), {1, 3}}, {y.data(), {1, 3}}),
             "x: extent 1 is 3, but it must be 2 or 4"));
  CHECK(says(affine({cutec::DType::I8, untyped, {1, 2}}, {y.data(), {1, 2}}),
             "x: the type is Int8, but it must be Float32, Float16 or BFloat16"));
  CHECK(says(affine(typed, {y.data(), {1, 2}}),
             "y: the type is Float32, but to match x it must be BFloat16"));
  CHECK(says(affine({a.data(), {1, 4}}, {b.data(), {1, 4}}),
             "x: extent 1 is 4, but with dtype=BFloat16 it must be 2"));
  CHECK(says(affine(typed, typed, {}, Mode{3}),
             "mode: the value is 3, but it must be KEEP or NEGATE"));
}

void givesResults() {
  const cutec::Result<Plan> planned = plan(17);
  CHECK(planned && planned.value.blocks == 2 && !planned.value.is_exact);
  CHECK(plan(17, {Options_rounding::up, 2, true}).value.blocks == 18);
  CHECK(says(plan(17, {Options_rounding::up, 3}),
             "options.step: the value is 3, but it must be 2 or 8"));
  CHECK(narrow(-128).value == -128);
  CHECK(says(narrow(128), "the result 128 does not fit in Int8"));

  const auto numbers = buffer<int32_t>({0, 0, 0, 0, 0});
  const auto halved = halves({numbers.data(), {3}}, {numbers.data(), {5}});
  CHECK(halved.value.item0 == 3 && halved.value.item1 == 2.5);
  CHECK(says(halves({numbers.data(), {2}}, {numbers.data(), {5}}),
             "half: extent 0 is 2, but (n + 1) // 2 is 3"));
  CHECK(first_type({}).value == 0 && first_type({numbers.data(), {5}}).value == 32);
}

void looksUpTheTable() {
  CHECK(tile_for(0, 5).value == 16 && tile_for(10, 1 << 30).value == 16);
  CHECK(tile_for(11, 1000).value == 32 && tile_for(1 << 30, 1002).value == 64);
  // The row's configuration refuses this, so the default takes it.
  CHECK(tile_for(100, 10001).value == 32);
  CHECK(tile_for(1, 100, 2).value == 32);
  CHECK(says(tile_for(7, 100), "not seven"));
}

void keepsFieldNames() {
  Scaled scaled{};
  scaled.offset = 2;
  scaled.factor = 3;
  CHECK(says(is_doubled(scaled), "the factor is 3"));
}

void knowsItsTarget() {
  CHECK(newer().value == 90);
  CHECK(older().code() == cutec::Status::UnsupportedDevice);
  CHECK(says(older(), "older is not exported for sm_90a, only for sm_80"));
}

}  // namespace

int main() {
  choosesByTensors();
  givesResults();
  looksUpTheTable();
  keepsFieldNames();
  knowsItsTarget();
  return check::result();
}
