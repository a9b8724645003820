// Loads a `.module` file and calls its exports, from C99, C++ or any language that can call C.
// Link with -lcutec_module. See docs/c.md.
#pragma once

// NOLINTBEGIN(modernize-*, readability-identifier-naming, performance-enum-size)
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The numbers and layouts here are fixed. New values come at the end.

typedef enum cutec_status {
  CUTEC_OK,
  CUTEC_INVALID_ARGUMENT,
  CUTEC_ARITHMETIC_ERROR,
  CUTEC_INVALID_LAUNCH,
  CUTEC_NO_DRIVER,
  CUTEC_UNSUPPORTED_DEVICE,
  CUTEC_DRIVER_ERROR,
  CUTEC_INVALID_MODULE,
  CUTEC_INVALID_ACCESS
} cutec_status;

// clang-format off
typedef enum cutec_dtype {
  CUTEC_BOOLEAN, CUTEC_INT8, CUTEC_INT16, CUTEC_INT32, CUTEC_INT64,
  CUTEC_UINT8, CUTEC_UINT16, CUTEC_UINT32, CUTEC_UINT64,
  CUTEC_FLOAT16, CUTEC_BFLOAT16, CUTEC_FLOAT32, CUTEC_FLOAT64, CUTEC_TFLOAT32,
  CUTEC_FLOAT8_E4M3FN, CUTEC_FLOAT8_E5M2, CUTEC_FLOAT8_E4M3, CUTEC_FLOAT8_E8M0FNU,
  CUTEC_FLOAT6_E2M3FN, CUTEC_FLOAT6_E3M2FN, CUTEC_FLOAT4_E2M1FN, CUTEC_INT4
} cutec_dtype;
// clang-format on

typedef enum cutec_kind {
  CUTEC_NONE,  // The parameter's default, or no value for an optional one.
  CUTEC_INTEGER,
  CUTEC_REAL,
  CUTEC_NAME,   // One of an enumeration's.
  CUTEC_TENSOR  // Also for a pointer, which reads only `dtype` and `data`.
} cutec_kind;

// An argument or a result. Only the fields of its kind are read.
typedef struct cutec_value {
  cutec_kind kind;
  cutec_dtype dtype;
  int64_t integer;  // A Uint64 is given as its bits.
  double real;
  const char* name;
  void* data;  // In device memory, unless host code uses it.
  size_t rank;
  const int64_t* shape;
  const int64_t* strides;  // In elements. Null means row-major.
} cutec_value;

typedef struct cutec_parameter {
  const char* name;
  const char* description;  // What a tensor must be, as in "Float32[m, n], row-major".
  cutec_kind kind;
  cutec_dtype dtype;  // The first, if the call chooses among several.
  size_t rank;
} cutec_parameter;

// It lasts until its module is closed.
typedef struct cutec_function {
  const char* name;
  // A struct's fields stand in its place, and the stream is left out.
  const cutec_parameter* parameters;
  size_t parameter_count;
  size_t result_count;
} cutec_function;

typedef struct cutec_module cutec_module;

// What this thread's last failure was. It lasts until the next.
const char* cutec_last_error(void);

// These open no driver. The bytes are copied.
cutec_status cutec_module_open(const char* path, cutec_module** module);
cutec_status cutec_module_load(const void* bytes, size_t size, cutec_module** module);
// Unloads its kernels, so wait for them first. It takes null too.
void cutec_module_close(cutec_module* module);

// Null past the last.
const cutec_function* cutec_module_function(const cutec_module* module, size_t index);
cutec_status cutec_module_find(const cutec_module* module, const char* name,
                               const cutec_function** function);

// Queues the kernels on a CUstream, and does not wait. Arguments past `count` take defaults.
// `results` is null, or has room for `result_count`. Threads may call at once.
cutec_status cutec_call(const cutec_function* function, const cutec_value* arguments, size_t count,
                        void* stream, cutec_value* results);

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*, readability-identifier-naming, performance-enum-size)
