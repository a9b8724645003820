// The element types that the compiler and the runtime share.
#pragma once

#include <cstdint>

namespace cutec {

// Modules store these numbers: add new ones at the end.
enum class DType : uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64 };

struct DTypeInfo {
  const char* shortName;  // In the IR.
  const char* name;       // In the language.
  const char* cppName;    // In a generated header.
  int bits;               // Bool has 1, and takes a byte in memory.
  enum Family : uint8_t { Boolean, Signed, Unsigned, Float } family;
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
};

constexpr const DTypeInfo& info(DType type) { return dtypeInfos[static_cast<int>(type)]; }
constexpr int bitWidth(DType type) { return info(type).bits; }
constexpr int byteWidth(DType type) { return (bitWidth(type) + 7) / 8; }
constexpr bool isFloat(DType type) { return info(type).family == DTypeInfo::Float; }
constexpr bool isSigned(DType type) { return info(type).family == DTypeInfo::Signed; }
constexpr bool isUnsigned(DType type) { return info(type).family == DTypeInfo::Unsigned; }
constexpr bool isInteger(DType type) { return isSigned(type) || isUnsigned(type); }

}  // namespace cutec
