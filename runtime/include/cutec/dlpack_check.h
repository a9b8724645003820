// Checks DLPack's structs. They are recognised by their members, so dlpack.h may be included before
// this header, after it or not at all.
#pragma once

#include <optional>

#include "format.h"
#include "narrow.h"

namespace cutec::rt {

// Values of DLDeviceType.
inline constexpr int dlpackCpu = 1, dlpackCuda = 2, dlpackPinned = 3, dlpackManaged = 13;

// A DLDataType.
struct ElementCode {
  enum Family : uint8_t { Int = 0, UInt = 1, Float = 2, Bfloat = 4, Bool = 6 };
  uint8_t family = 0;
  uint8_t bits = 0;
  uint16_t lanes = 0;

  template <class T>
  static constexpr ElementCode of() {
    if constexpr (isNarrow<T>) return ofNarrow(T::dtype);
    Family kind = Float;
    if (std::is_integral_v<T>) kind = std::is_signed_v<T> ? Int : UInt;
    if (std::is_same_v<T, bool>) kind = Bool;
    if (std::is_same_v<T, BFloat16>) kind = Bfloat;
    return {kind, sizeof(T) * 8, 1};
  }

  static constexpr ElementCode ofNarrow(DType type) {
    // In the order of DType. DLPack has no TF32, so such a tensor arrives as float32.
    constexpr uint8_t families[] = {Float, 10, 12, 8, 14, 15, 16, 17, Int};
    return {families[static_cast<int>(type) - static_cast<int>(DType::TF32)],
            static_cast<uint8_t>(elementBits(type)), 1};
  }

  static constexpr ElementCode of(DType type) {
    if (isStorage(type)) return ofNarrow(type);
    // In the order of DTypeInfo's families.
    constexpr Family families[] = {Bool, Int, UInt, Float};
    return {type == DType::BF16 ? Bfloat : families[info(type).family],
            static_cast<uint8_t>(elementBits(type)), 1};
  }

  constexpr std::optional<DType> dtype() const {
    for (size_t type = 0; type < std::size(dtypeInfos); ++type)
      if (!(of(static_cast<DType>(type)) != *this)) return static_cast<DType>(type);
    return {};
  }

  constexpr bool operator!=(ElementCode other) const {
    return family != other.family || bits != other.bits || lanes != other.lanes;
  }

  [[gnu::cold, gnu::noinline]] std::string name() const {
    static constexpr const char* names[] = {"int",    "uint",    "float", "handle",
                                            "bfloat", "complex", "bool"};
    static constexpr const char* formats[] = {
        "float8_e3m4",     "float8_e4m3",   "float8_e4m3b11fnuz", "float8_e4m3fn",
        "float8_e4m3fnuz", "float8_e5m2",   "float8_e5m2fnuz",    "float8_e8m0fnu",
        "float6_e2m3fn",   "float6_e3m2fn", "float4_e2m1fn"};
    const std::string text = family <= Bool ? formatted("{}{}", {names[family], bits})
                             : family <= Bool + std::size(formats)
                                 ? formatted(formats[family - Bool - 1], {})
                                 : formatted("type code {}", {family});
    return formatted(lanes == 1 ? "{}" : "{} in vectors of {}", {text.c_str(), lanes});
  }
};

// Why a tensor view is unusable.
struct ViewFault {
  enum Kind : uint8_t {
    None,
    TooLarge,
    Null,
    Version,
    ReadOnly,
    Padded,
    Device,
    Host,
    Element,
    UnknownElement,
    Rank,
    NoShape
  };
  Kind kind = None;
  int32_t found = 0;
  int32_t wanted = 0;

  explicit operator bool() const { return kind != None; }

  [[gnu::cold, gnu::noinline]] Status report(std::string_view name) const {
    if (kind != Element && kind != UnknownElement)
      return failArgument(name, format(), {found, wanted});
    return failArgument(
        name, format(),
        {bitcast<ElementCode>(found).name().c_str(), bitcast<ElementCode>(wanted).name().c_str()});
  }

 private:
  const char* format() const {
    switch (kind) {
      case None:
      case TooLarge: break;
      case Null: return "the DLPack tensor is null";
      case Version: return "the DLPack tensor has major version {}, not 1";
      case ReadOnly: return "the DLPack tensor is read-only, but the function writes it";
      case Padded: return "the DLPack tensor pads its elements to bytes, but they must be packed";
      case Device: return "the DLPack tensor is not in CUDA memory (its device type is {})";
      case Host: return "the DLPack tensor is not in host memory (its device type is {})";
      case Element: return "the DLPack tensor has dtype {}, not {}";
      case UnknownElement: return "the DLPack tensor has dtype {}, which no kernel can take";
      case Rank: return "the DLPack tensor has rank {}, not {}";
      case NoShape: return "the DLPack tensor has no shape";
    }
    return "the product of its extents does not fit in 64 bits";
  }
};

template <class DL, class = void>
inline constexpr bool isDLTensor = false;
template <class DL>
inline constexpr bool isDLTensor<DL, std::void_t<decltype(DL::byte_offset), decltype(DL::ndim)>> =
    true;

template <class DL, class = void>
inline constexpr bool isDLPack = isDLTensor<DL>;
template <class DL>
inline constexpr bool isDLPack<DL, std::void_t<decltype(DL::dl_tensor)>> = true;

template <class DL, class = void>
inline constexpr bool isVersioned = false;
template <class DL>
inline constexpr bool isVersioned<DL, std::void_t<decltype(DL::version)>> = true;

template <class DL>
const auto& plainDLTensor(const DL& tensor) {
  if constexpr (isDLTensor<DL>) {
    return tensor;
  } else {
    return tensor.dl_tensor;
  }
}

template <class DL>
ElementCode elementCodeOf(const DL& tensor) {
  const auto& type = plainDLTensor(tensor).dtype;
  return {type.code, type.bits, type.lanes};
}

// Whether it can be a view of `rank` modes that holds T, or any type if T is void.
template <class T, class DL>
ViewFault checkDLPack(const DL* tensor, size_t rank, bool onHost = false) {
  if (!tensor) return {ViewFault::Null};
  if constexpr (isVersioned<DL>) {
    constexpr uint64_t readOnly = 1, padded = 4;
    const auto [majorVersion, minorVersion] = tensor->version;
    if (majorVersion != 1) return {ViewFault::Version, static_cast<int32_t>(majorVersion)};
    if (tensor->flags & readOnly && !std::is_const_v<T>) return {ViewFault::ReadOnly};
    if (tensor->flags & padded && elementCodeOf(*tensor).bits < 8) return {ViewFault::Padded};
  }
  const auto& plain = plainDLTensor(*tensor);
  const auto device = static_cast<int32_t>(plain.device.device_type);
  if (device != (onHost ? dlpackCpu : dlpackCuda) && device != dlpackPinned &&
      device != dlpackManaged)
    return {onHost ? ViewFault::Host : ViewFault::Device, device};
  const ElementCode found = elementCodeOf(*tensor);
  if constexpr (std::is_void_v<T>) {
    if (!found.dtype()) return {ViewFault::UnknownElement, bitcast<int32_t>(found)};
  } else if (constexpr ElementCode wanted = ElementCode::of<std::remove_const_t<T>>();
             found != wanted) {
    return {ViewFault::Element, bitcast<int32_t>(found), bitcast<int32_t>(wanted)};
  }
  if (plain.ndim != static_cast<int32_t>(rank))
    return {ViewFault::Rank, plain.ndim, static_cast<int32_t>(rank)};
  if (rank != 0 && !plain.shape) return {ViewFault::NoShape};
  return {};
}

}  // namespace cutec::rt
