// The arguments and results of generated functions that choose among variants, or compute a value.
#pragma once

#include "tensor.h"

namespace cutec {

namespace rt {

template <class T>
constexpr DType dtypeOf() {
  using Plain = std::remove_const_t<T>;
  if constexpr (isNarrow<Plain>) {
    return Plain::dtype;
  } else if constexpr (holdsElement<Plain, Float16>) {
    return DType::F16;
  } else if constexpr (holdsElement<Plain, BFloat16>) {
    return DType::BF16;
  } else if constexpr (holdsElement<Plain, Float8E4M3FN>) {
    return DType::F8E4M3FN;
  } else if constexpr (holdsElement<Plain, Float8E5M2>) {
    return DType::F8E5M2;
  } else if constexpr (holdsElement<Plain, Float8E8M0FNU>) {
    return DType::F8E8M0FNU;
  } else {
    static_assert(std::is_arithmetic_v<Plain> && sizeof(T) <= 8, "a tensor cannot hold this type");
    return *ElementCode::of<Plain>().dtype();
  }
}

}  // namespace rt

// A view whose element type is known at run time. Void is const for a tensor that is only read.
template <class Void, size_t Rank>
class AnyTensorView : public TensorView<Void, Rank> {
  using View = TensorView<Void, Rank>;
  template <class T>
  static constexpr bool accepts = !std::is_void_v<T> && rt::canPointTo<T, Void>;

 public:
  DType dtype = DType::Bool;

  AnyTensorView(DType type, DevicePointer<Void> first, Extents<Rank> extents)
      : View(first, extents), dtype(type) {}
  AnyTensorView(DType type, DevicePointer<Void> first, Extents<Rank> extents, Extents<Rank> steps)
      : View(first, extents, steps), dtype(type) {}

  template <class T, std::enable_if_t<accepts<T>, int> = 0>
  AnyTensorView(T* first, Extents<Rank> extents) : View(first, extents), dtype(rt::dtypeOf<T>()) {}
  template <class T, std::enable_if_t<accepts<T>, int> = 0>
  AnyTensorView(T* first, Extents<Rank> extents, Extents<Rank> steps)
      : View(first, extents, steps), dtype(rt::dtypeOf<T>()) {}

  template <class T, std::enable_if_t<accepts<T>, int> = 0>
  AnyTensorView(const TensorView<T, Rank>& other) : View(other), dtype(rt::dtypeOf<T>()) {}
  template <class T, std::enable_if_t<std::is_same_v<const T, Void>, int> = 0>
  AnyTensorView(const AnyTensorView<T, Rank>& other) : View(other), dtype(other.dtype) {}

  template <class DL, std::enable_if_t<rt::isDLPack<DL>, int> = 0>
  AnyTensorView(const DL& tensor) : AnyTensorView(&tensor) {}
  template <class DL, std::enable_if_t<rt::isDLPack<DL>, int> = 0>
  AnyTensorView(const DL* tensor) : View(tensor) {
    if (!this->isFaulty()) dtype = *rt::elementCodeOf(*tensor).dtype();
  }

 protected:
  AnyTensorView() = default;
};

// A view, or `std::nullopt` or `{}` for none.
template <class View>
class Optional : public View {
 public:
  using View::View;
  Optional() : present_(false) {}
  Optional(std::nullopt_t) : present_(false) {}
  Optional(const View& view) : View(view) {}
  template <class Other, std::enable_if_t<std::is_convertible_v<Other, View>, int> = 0>
  Optional(const std::optional<Other>& view)
      : Optional(view ? Optional(View(*view)) : Optional()) {}

  bool has_value() const { return present_; }

 private:
  bool present_ = true;
};

// A Status, and if that is a success, what the function computed.
template <class T>
class [[nodiscard]] Result : public Status {
 public:
  T value{};

  Result() = default;
  Result(Status status) : Status(std::move(status)) {}
};

}  // namespace cutec
