#include <cutec/tensor.h>
#include <dlpack/dlpack.h>

#include <catch2/catch_test_macros.hpp>

using namespace cutec;

static_assert(std::is_constructible_v<DevicePointer<const float>, float*>);
static_assert(std::is_constructible_v<DevicePointer<Float16>, __half*>);
static_assert(!std::is_constructible_v<DevicePointer<float>, const float*>);
static_assert(!std::is_constructible_v<DevicePointer<float>, double*>);
static_assert(!std::is_constructible_v<DevicePointer<float>, int>);
static_assert(!std::is_constructible_v<Extents<2>, int>);

TEST_CASE("a view without strides is compact in the parameter's order") {
  TensorView<float, 3> view{nullptr, {2, size_t{3}, 5U}};
  CHECK(view.resolve("x", {0, 2, 1}));
  CHECK((view.strides[0] == 1 && view.strides[2] == 2 && view.strides[1] == 10));

  constexpr int64_t big = int64_t{1} << 40;
  TensorView<float, 3> huge{nullptr, {1, big, big}};
  CHECK(huge.resolve("x", {2, 1, 0}).message() ==
        "x: the product of its extents does not fit in 64 bits");
}

TEST_CASE("DLPack tensors become views, or say what does not match") {
  float data[8];
  int64_t shape[] = {2, 3};
  const DLManagedTensorVersioned good{
      .version = {1, 3},
      .dl_tensor = {data, {kDLCUDA, 0}, 2, {kDLFloat, 32, 1}, shape, nullptr, 8}};

  // Null strides are row-major, whatever the parameter's own order.
  TensorView<float, 2> view = good.dl_tensor;
  CHECK(view.resolve("x", {0, 1}));
  CHECK(TensorView<const float, 2>(view).device == 0);
  CHECK(view.data.address == reinterpret_cast<uint64_t>(data + 2));
  CHECK((view.shape[1] == 3 && view.strides[0] == 3 && view.strides[1] == 1));

  const auto fault = [&](auto change) {
    DLManagedTensorVersioned tensor = good;
    change(tensor, tensor.dl_tensor);
    return TensorView<float, 2>(&tensor).resolve("x", {1, 0}).message();
  };
  const std::string prefix = "x: the DLPack tensor ";
  CHECK(fault([](auto&, auto& t) { t.device.device_type = kDLCUDAManaged; }).empty());
  CHECK(fault([](auto&, auto& t) { t.device.device_type = kDLCPU; }) ==
        prefix + "is not in CUDA memory (its device type is 1)");
  CHECK(fault([](auto&, auto& t) { t.dtype = {kDLBfloat, 16, 1}; }) ==
        prefix + "has dtype bfloat16, not float32");
  CHECK(fault([](auto&, auto& t) { t.dtype.lanes = 4; }) ==
        prefix + "has dtype float32 in vectors of 4, not float32");
  CHECK(fault([](auto&, auto& t) { t.ndim = 1; }) == prefix + "has rank 1, not 2");
  CHECK(fault([](auto& m, auto&) { m.version.major = 2; }) ==
        prefix + "has major version 2, not 1");
  CHECK(fault([](auto& m, auto&) { m.flags = DLPACK_FLAG_BITMASK_READ_ONLY; }) ==
        prefix + "is read-only, but the function writes it");

  DLManagedTensorVersioned readOnly = good;
  readOnly.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  CHECK(TensorView<const float, 2>(readOnly).resolve("x", {1, 0}));
  const DLManagedTensor* none = nullptr;
  CHECK(TensorView<float, 2>(none).resolve("x", {1, 0}).message() == prefix + "is null");
}
