// Turns the values that Python, JAX or C give into the leaves of a call.
#pragma once

#include <memory_resource>

#include "runtime/operators/operands.h"
#include "runtime/plan/parameter.h"

namespace cutec::calling {

using plan::Parameter;

// Puts each struct's fields in its place, as `struct_field`, with their shares of its default.
std::vector<Parameter> flatten(std::span<const Parameter> parameters);

// The tensor that has two elements in each byte, along a mode whose bytes are contiguous.
ops::TensorWrapper unpacked(ops::TensorWrapper bytes, DType type, int mode);

// Each gives the leaf for a value that the parameter can take. An integer may be an address.
Status integerLeaf(const Parameter& parameter, uint64_t bits, bool isNegative, uint64_t& leaf);
Status realLeaf(const Parameter& parameter, double value, uint64_t& leaf);
Status enumeratorLeaf(const Parameter& parameter, std::string_view name, uint64_t& leaf);

// Each `add` is for the next parameter, which is not a struct. It checks what the entry cannot.
class Leaves {
 public:
  // They never move, so a reference to one stays valid.
  explicit Leaves(size_t count) : arena_(room_, sizeof room_) { values_.reserve(count); }

  // For a number, or a pointer's address.
  void addScalar(const Parameter& parameter, uint64_t bits);
  // For a tensor or a pointer. Its address is the first leaf that this adds.
  Status addTensor(const Parameter& parameter, const ops::TensorWrapper& tensor);
  // For a tensor that is known to suit a parameter with no traits.
  void addTensor(uint64_t address, std::span<const int64_t> shape,
                 std::span<const int64_t> strides) {
    const size_t first = values_.size();
    values_.resize(first + 1 + 2 * shape.size());
    uint64_t* leaf = &values_[first];
    *leaf++ = address;
    for (size_t mode = 0; mode < shape.size(); ++mode, ++leaf) {
      leaf[0] = shape[mode];
      leaf[shape.size()] = strides[mode];
    }
  }
  void addAbsent(const Parameter& parameter);
  void addBits(std::span<const uint64_t> bits) {
    values_.insert(values_.end(), bits.begin(), bits.end());
  }

  std::span<uint64_t> values() { return values_; }
  // For whatever else lasts as long as the call.
  std::pmr::memory_resource* memory() { return &arena_; }

 private:
  std::byte room_[4096];  // So that a usual call allocates nothing.
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::vector<uint64_t> values_{&arena_};
};

}  // namespace cutec::calling
