// The pointer and tensor arguments of generated functions.
#pragma once

#include "dlpack_check.h"
#include "format.h"

// CUDA's small floats, whose headers need not be included.
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct __nv_fp8_e8m0;

namespace cutec {

namespace rt {

template <class From, class To>
inline constexpr bool holdsElement =
    std::is_same_v<From, To> || std::is_void_v<From> || std::is_void_v<To> ||
    (std::is_same_v<From, __half> && std::is_same_v<To, Float16>) ||
    (std::is_same_v<From, __nv_bfloat16> && std::is_same_v<To, BFloat16>) ||
    (std::is_same_v<From, float> && std::is_same_v<To, TFloat32>) ||
    (std::is_same_v<From, __nv_fp8_e4m3> && std::is_same_v<To, Float8E4M3FN>) ||
    (std::is_same_v<From, __nv_fp8_e5m2> && std::is_same_v<To, Float8E5M2>) ||
    (std::is_same_v<From, __nv_fp8_e8m0> && std::is_same_v<To, Float8E8M0FNU>);

template <class From, class To>
inline constexpr bool canPointTo =
    holdsElement<std::remove_const_t<From>, std::remove_const_t<To>> &&
    (std::is_const_v<To> || !std::is_const_v<From>);

}  // namespace rt

// The address of device memory that holds T: a T*, a void* or a CUdeviceptr.
template <class T>
struct DevicePointer {
  uint64_t address = 0;

  DevicePointer() = default;
  DevicePointer(std::nullptr_t) {}
  template <class U, std::enable_if_t<rt::canPointTo<U, T>, int> = 0>
  DevicePointer(U* pointer) : address(bitcast<uint64_t>(pointer)) {}
  template <class U, std::enable_if_t<rt::canPointTo<U, T>, int> = 0>
  DevicePointer(DevicePointer<U> pointer) : address(pointer.address) {}
  template <class U, std::enable_if_t<std::is_same_v<U, CUdeviceptr>, int> = 0>
  DevicePointer(U pointer) : address(pointer) {}
};

// The same, for host memory.
template <class T>
using HostPointer = DevicePointer<T>;

// Exactly `Rank` integers of any types.
template <size_t Rank>
struct Extents {
  int64_t values[Rank ? Rank : 1] = {};

  Extents() = default;
  template <
      class... Integers,
      std::enable_if_t<sizeof...(Integers) == Rank &&
                           ((std::is_integral_v<Integers> || std::is_enum_v<Integers>) && ...),
                       int> = 0>
  Extents(Integers... integers) : values{static_cast<int64_t>(integers)...} {}

  int64_t operator[](size_t mode) const { return values[mode]; }
};

// A view of device memory, or of the host's. T is const for a tensor that is only read.
template <class T, size_t Rank, bool OnHost = false>
class TensorView {
 public:
  DevicePointer<T> data;
  Extents<Rank> shape;
  Extents<Rank> strides;  // In elements.
  int device = -1;        // The only device that may use it, or -1 for any.

  // Compact, in the order of modes that the parameter asks for.
  TensorView(DevicePointer<T> first, Extents<Rank> extents) : data(first), shape(extents) {}
  TensorView(DevicePointer<T> first, Extents<Rank> extents, Extents<Rank> steps)
      : data(first), shape(extents), strides(steps), hasStrides_(true) {}

  template <class U,
            std::enable_if_t<
                std::is_same_v<const U, T> || (std::is_void_v<T> && rt::canPointTo<U, T>), int> = 0>
  TensorView(const TensorView<U, Rank, OnHost>& other)
      : data(other.data),
        shape(other.shape),
        strides(other.strides),
        device(other.device),
        hasStrides_(other.hasStrides_),
        fault_(other.fault_) {}

  // From a DLTensor, DLManagedTensor or DLManagedTensorVersioned, or a pointer to one. The call
  // that is given this view reports what does not match.
  template <class DL, std::enable_if_t<rt::isDLPack<DL>, int> = 0>
  TensorView(const DL& tensor) : TensorView(&tensor) {}
  template <class DL, std::enable_if_t<rt::isDLPack<DL>, int> = 0>
  TensorView(const DL* tensor)
      : hasStrides_(true), fault_(rt::checkDLPack<T>(tensor, Rank, OnHost)) {
    if (fault_) return;
    const auto& plain = rt::plainDLTensor(*tensor);
    data.address = bitcast<uint64_t>(plain.data) + (plain.data ? plain.byte_offset : 0);
    if (static_cast<int>(plain.device.device_type) == rt::dlpackCuda)
      device = plain.device.device_id;
    Extents<Rank> rowMajor;
    for (size_t mode = 0; mode != Rank; ++mode) {
      shape.values[mode] = plain.shape[mode];
      if (plain.strides) strides.values[mode] = plain.strides[mode];
      rowMajor.values[mode] = static_cast<int64_t>(Rank - 1 - mode);
    }
    if (!plain.strides) makeCompact(rowMajor);
  }

  // For generated code: gives the view strides if it has none, with its modes in `order` from
  // fastest to slowest, or reports why it cannot be the argument called `name`.
  Status resolve(std::string_view name, Extents<Rank> order) {
    if (!hasStrides_) makeCompact(order);
    return fault_ ? fault_.report(name) : Status();
  }

 protected:
  TensorView() = default;
  bool isFaulty() const { return static_cast<bool>(fault_); }

 private:
  template <class, size_t, bool>
  friend class TensorView;

  void makeCompact(Extents<Rank> order) {
    int64_t stride = 1;
    bool fits = true;
    for (size_t i = 0; i != Rank; ++i) {
      const auto mode = static_cast<size_t>(order[i]);
      if (!fits) fault_ = {rt::ViewFault::TooLarge};
      strides.values[mode] = stride;
      fits = checkedMul(stride, shape[mode], stride);
    }
    hasStrides_ = true;
  }

  bool hasStrides_ = false;
  rt::ViewFault fault_;
};

template <class T, size_t Rank>
using HostTensorView = TensorView<T, Rank, true>;

}  // namespace cutec
