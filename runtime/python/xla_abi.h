// The part of XLA's C interface for custom calls that cutec uses, so that building needs no JAX.
// XLA only ever adds fields at the ends of these.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cutec::xla {

struct Extension;

// The start of each struct that has a version.
struct Header {
  size_t size;
  Extension* extensions;
};

struct Version {
  Header header;
  int major, minor;
};

struct Metadata {
  static constexpr uint32_t capturable = 1;  // It may be recorded in a CUDA graph.

  size_t size;
  Version version;
  uint32_t traits;
};

struct Extension {
  static constexpr int metadataQuery = 1;

  size_t size;
  int type;
  Extension* next;
  Metadata* metadata;  // Only in a query.
};

struct Error;

struct ErrorRequest {
  static constexpr int invalidArgument = 3, internal = 13;

  Header header;
  const char* message;
  int code;
};

struct StreamRequest {
  Header header;
  void* context;
  void* stream;
};

struct Api {
  Header header;
  Version version;
  const void* internal;
  Error* (*createError)(ErrorRequest*);
  const void* unused[3];
  Error* (*getStream)(StreamRequest*);
};

struct Buffer {
  Header header;
  int dtype;
  void* data;
  int64_t rank;
  const int64_t* extents;
};

struct Buffers {
  Header header;
  int64_t count;
  const int* kinds;
  const Buffer* const* items;
};

struct Text {
  const char* data;
  size_t size;

  std::string_view view() const { return {data, size}; }
};

struct Array {
  int dtype;
  size_t size;
  const void* data;
};

struct Attributes {
  static constexpr int array = 1, text = 4;

  Header header;
  int64_t count;
  const int* kinds;
  const Text* const* names;
  const void* const* items;
};

struct CallFrame {
  Header header;
  const Api* api;
  void* context;
  int stage;
  Buffers operands, results;
  Attributes attributes;
};

}  // namespace cutec::xla
