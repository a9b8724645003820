// The element types that the compiler and the runtime share.
#pragma once

#include <cstdint>

namespace cutec {

// Modules store these numbers: add new ones at the end.
// clang-format off
enum class DType : uint8_t {
  Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64,
  TF32, F8E4M3FN, F8E5M2, F8E4M3, F8E8M0FNU, F6E2M3FN, F6E3M2FN, F4E2M1FN, I4,
};
// clang-format on

struct DTypeInfo {
  const char* shortName;  // In the IR.
  const char* name;       // In the language.
  const char* cppName;    // In a generated header.
  int bits;               // Bool has 1, and takes a byte in memory.
  // A Storage type is only moved, selected, bitcast and converted.
  enum Family : uint8_t { Boolean, Signed, Unsigned, Float, Storage } family;
  int packedBits = 0;  // If a tensor packs it: how many of its low bits are used. The rest are 0.
};

inline constexpr DTypeInfo dtypeInfos[] = {
    {"bool", "Boolean", "bool", 1, DTypeInfo::Boolean},
    {"i8", "Int8", "int8_t", 8, DTypeInfo::Signed},
    {"i16", "Int16", "int16_t", 16, DTypeInfo::Signed},
    {"i32", "Int32", "int32_t", 32, DTypeInfo::Signed},
    {"i64", "Int64", "int64_t", 64, DTypeInfo::Signed},
    {"u8", "Uint8", "uint8_t", 8, DTypeInfo::Unsigned},
    {"u16", "Uint16", "uint16_t", 16, DTypeInfo::Unsigned},
    {"u32", "Uint32", "uint32_t", 32, DTypeInfo::Unsigned},
    {"u64", "Uint64", "uint64_t", 64, DTypeInfo::Unsigned},
    {"f16", "Float16", "cutec::Float16", 16, DTypeInfo::Float},
    {"bf16", "BFloat16", "cutec::BFloat16", 16, DTypeInfo::Float},
    {"f32", "Float32", "float", 32, DTypeInfo::Float},
    {"f64", "Float64", "double", 64, DTypeInfo::Float},
    {"tf32", "TFloat32", "cutec::TFloat32", 32, DTypeInfo::Storage},
    {"f8e4m3fn", "Float8E4M3FN", "cutec::Float8E4M3FN", 8, DTypeInfo::Storage},
    {"f8e5m2", "Float8E5M2", "cutec::Float8E5M2", 8, DTypeInfo::Storage},
    {"f8e4m3", "Float8E4M3", "cutec::Float8E4M3", 8, DTypeInfo::Storage},
    {"f8e8m0fnu", "Float8E8M0FNU", "cutec::Float8E8M0FNU", 8, DTypeInfo::Storage},
    {"f6e2m3fn", "Float6E2M3FN", "cutec::Float6E2M3FN", 8, DTypeInfo::Storage, 6},
    {"f6e3m2fn", "Float6E3M2FN", "cutec::Float6E3M2FN", 8, DTypeInfo::Storage, 6},
    {"f4e2m1fn", "Float4E2M1FN", "cutec::Float4E2M1FN", 8, DTypeInfo::Storage, 4},
    {"i4", "Int4", "cutec::Int4", 8, DTypeInfo::Storage, 4},
};

constexpr const DTypeInfo& info(DType type) { return dtypeInfos[static_cast<int>(type)]; }
constexpr int bitWidth(DType type) { return info(type).bits; }
constexpr int byteWidth(DType type) { return (bitWidth(type) + 7) / 8; }
constexpr bool isFloat(DType type) { return info(type).family == DTypeInfo::Float; }
constexpr bool isSigned(DType type) { return info(type).family == DTypeInfo::Signed; }
constexpr bool isUnsigned(DType type) { return info(type).family == DTypeInfo::Unsigned; }
constexpr bool isInteger(DType type) { return isSigned(type) || isUnsigned(type); }
constexpr bool isStorage(DType type) { return info(type).family == DTypeInfo::Storage; }

// The room that an element of a tensor takes.
constexpr int elementBits(DType type) {
  return info(type).packedBits ? info(type).packedBits : 8 * byteWidth(type);
}

// The type that arithmetic on a storage type works in; any other type itself.
constexpr DType widened(DType type) {
  if (!isStorage(type)) return type;
  return type == DType::I4 ? DType::I32 : DType::F32;
}

}  // namespace cutec
