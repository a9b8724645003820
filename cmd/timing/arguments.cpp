#include "cmd/timing/arguments.h"

#include <cutec/scalar_bits.h>
#include <llvm/Support/MathExtras.h>

#include <random>

namespace cutec::cmd {
namespace {

using Buffer = sema::Trial::Buffer;

bool isReal(DType type) { return isFloat(widened(type)); }

// Reals between -1 and 1. Data that varies matters, because it sets a GPU's power and clock.
std::vector<uint64_t> randomElements(const Buffer& buffer) {
  // A prime, so that no rows are alike.
  constexpr uint64_t period = 100'003;
  std::mt19937_64 random(buffer.leaf);
  std::vector<uint64_t> elements(std::min(buffer.count, period));
  for (uint64_t& element : elements) {
    element = random();
    if (buffer.type == DType::Bool) element &= 1;
    if (!isReal(buffer.type)) continue;
    double value = std::ldexp(static_cast<double>(element >> 11), -52) - 1;
    if (buffer.type == DType::F8E8M0FNU) value = 1 + std::abs(value);
    element = convertScalar(DType::F64, buffer.type, toBits(value));
  }
  return elements;
}

// With room to read any element as 8 bytes.
std::string contentsOf(const Buffer& buffer) {
  const std::vector<uint64_t> elements =
      buffer.contents.empty() ? randomElements(buffer) : buffer.contents;
  const uint64_t width = elementBits(buffer.type), size = (buffer.count * width + 7) / 8;
  // Eight rounds of the elements end on a byte.
  const uint64_t packed = std::min<uint64_t>(buffer.count, 8 * elements.size());
  std::string bytes(size + 8, '\0');
  for (uint64_t i = 0; i < packed; ++i) {
    char* const place = &bytes[i * width / 8];
    uint64_t word = 0;
    std::memcpy(&word, place, 8);
    word |= (elements[i % elements.size()] & llvm::maskTrailingOnes<uint64_t>(width))
            << i * width % 8;
    std::memcpy(place, &word, 8);
  }
  for (uint64_t done = (packed * width + 7) / 8; done < size; done *= 2)
    std::memcpy(&bytes[done], bytes.data(), std::min(done, size - done));
  return bytes;
}

uint64_t bitsAt(const std::string& bytes, DType type, uint64_t index) {
  const uint64_t width = elementBits(type);
  uint64_t word = 0;
  std::memcpy(&word, &bytes[index * width / 8], 8);
  return word >> index * width % 8 & llvm::maskTrailingOnes<uint64_t>(width);
}

double valueOf(DType type, uint64_t bits) {
  return fromBits<double>(convertScalar(type, DType::F64, wrapBits(type, bits)));
}

// A few steps of the type, and no less than what another order of additions can change.
double defaultTolerance(DType type) {
  if (!isReal(type)) return 0;
  const uint64_t one = convertScalar(DType::F64, type, toBits(1.0));
  return std::max(4 * (valueOf(type, one + 1) - 1), 1e-3);
}

}  // namespace

Arguments::~Arguments() {
  for (const Tensor& tensor : tensors_) std::ignore = device_.free(leaves_[tensor.buffer->leaf]);
}

Status Arguments::allocate() {
  for (const Buffer& buffer : trial_.buffers) {
    uint64_t& address = leaves_[buffer.leaf];
    const uint64_t bits =
        llvm::SaturatingMultiply<uint64_t>(buffer.count, elementBits(buffer.type));
    CUTEC_TRY(device_.allocate(llvm::divideCeil(bits, 8U) + 8, address));
    Tensor& tensor = tensors_.emplace_back(&buffer, contentsOf(buffer));
    CUTEC_TRY(device_.upload(address, tensor.initial.data(), tensor.initial.size()));
    // A workspace has contents, and one run must not see what another left there.
    if (!buffer.isResult && buffer.contents.empty()) tensor.initial = std::string();
  }
  return {};
}

Status Arguments::reset() const {
  for (const Tensor& tensor : tensors_)
    CUTEC_TRY(
        device_.upload(leaves_[tensor.buffer->leaf], tensor.initial.data(), tensor.initial.size()));
  return {};
}

Status Arguments::download(const Tensor& tensor, std::string& bytes) const {
  bytes.resize(tensor.initial.size());
  return device_.download(bytes.data(), leaves_[tensor.buffer->leaf], bytes.size());
}

Status Arguments::keepAsReference() {
  for (Tensor& tensor : tensors_) {
    const Buffer& buffer = *tensor.buffer;
    if (!buffer.isResult) continue;
    CUTEC_TRY(download(tensor, tensor.reference));
    double squares = 0, count = 0;
    for (uint64_t i = 0; i < buffer.count; i += (buffer.count >> 16) | 1) {
      const double value = valueOf(buffer.type, bitsAt(tensor.reference, buffer.type, i));
      if (!std::isfinite(value)) continue;
      squares += value * value;
      ++count;
    }
    tensor.typical = std::sqrt(squares / std::max(count, 1.0));
  }
  return {};
}

Status Arguments::compare(std::optional<double> tolerance, std::string& difference) {
  for (const Tensor& tensor : tensors_) {
    const Buffer& buffer = *tensor.buffer;
    if (!buffer.isResult) continue;
    CUTEC_TRY(download(tensor, found_));
    if (found_ == tensor.reference) continue;
    const double allowed = tolerance.value_or(defaultTolerance(buffer.type));
    for (uint64_t i = 0; i < buffer.count; ++i) {
      const uint64_t foundBits = bitsAt(found_, buffer.type, i);
      const uint64_t wantedBits = bitsAt(tensor.reference, buffer.type, i);
      if (foundBits == wantedBits) continue;
      const double found = valueOf(buffer.type, foundBits);
      const double wanted = valueOf(buffer.type, wantedBits);
      const double most = allowed * (std::abs(wanted) + tensor.typical);
      const bool isClose = (allowed > 0 || isReal(buffer.type)) && std::isfinite(wanted) &&
                           std::abs(found - wanted) <= most;
      if (isClose || (std::isnan(found) && std::isnan(wanted))) continue;
      difference = fmt::format("element {} of {} is {:g}, not {:g}", i, buffer.name, found, wanted);
      return {};
    }
  }
  return {};
}

}  // namespace cutec::cmd
