// The outcome of a call. Nothing in the runtime throws or exits.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <cstdio>
#include <string>
#include <utility>

namespace cutec {

// A place in a .cute file. Lines and columns count from 1; line 0 is no place.
struct Location {
  const char* path = "";
  uint32_t line = 0;
  uint32_t column = 0;
};

// A success is one null pointer.
class [[nodiscard]] Status {
 public:
  enum Code : uint8_t {
    Ok,
    InvalidArgument,    // An argument fails one of the function's checks.
    ArithmeticError,    // Host code divides by zero, or computes a size that does not fit its type.
    InvalidLaunch,      // A launch's size or tensor map is outside the device's limits.
    NoDriver,           // There is no usable driver, or no GPU.
    UnsupportedDevice,  // None of the targets that were built runs on the device.
    DriverError,        // See `driverResult()`.
    InvalidModule,      // The bytes are not a module that this version can run.
    InvalidAccess,      // Host code reads or writes memory that is not its own.
  };

  Status() = default;
  [[gnu::cold, gnu::noinline]] Status(Code code, const std::string& reason, Location where = {},
                                      CUresult driverResult = CUDA_SUCCESS)
      : failure_(new Failure{code, driverResult, {}, {}, {}, where.line, where.column}) {
    failure_->message = failure_->reason = reason;
    failure_->path = where.path;
    // A bad argument is the caller's to fix, and the reason names it.
    if (where.line == 0 || code == InvalidArgument) return;
    char numbers[32];
    std::snprintf(numbers, sizeof numbers, ":%u:%u)", where.line, where.column);
    failure_->message.append(" (at ").append(where.path).append(numbers);
  }
  Status(const Status& other) : failure_(other.failure_ ? new Failure(*other.failure_) : nullptr) {}
  Status(Status&& other) noexcept : failure_(std::exchange(other.failure_, nullptr)) {}
  Status& operator=(Status other) noexcept {
    std::swap(failure_, other.failure_);
    return *this;
  }
  ~Status() {
    if (failure_) discard(failure_);
  }

  bool ok() const { return failure_ == nullptr; }
  explicit operator bool() const { return ok(); }

  Code code() const { return failure().code; }
  // What went wrong, and where. Empty for a success.
  const std::string& message() const { return failure().message; }
  // The message without its place.
  const std::string& reason() const { return failure().reason; }
  // Its path lives as long as this Status.
  Location location() const { return {failure().path.c_str(), failure().line, failure().column}; }
  // What the driver returned, if that is what failed.
  CUresult driverResult() const { return failure().driverResult; }

 private:
  struct Failure {
    Code code;
    CUresult driverResult;
    std::string message;
    std::string reason;
    std::string path;
    uint32_t line;
    uint32_t column;
  };

  [[gnu::cold, gnu::noinline]] static void discard(Failure* failure) { delete failure; }

  const Failure& failure() const {
    static const Failure none{};
    return failure_ ? *failure_ : none;
  }

  Failure* failure_ = nullptr;
};

}  // namespace cutec

// Returns the Status from the enclosing function if it is a failure.
#define CUTEC_TRY(...)                                                    \
  do {                                                                    \
    if (::cutec::Status cutecStatus = (__VA_ARGS__); !cutecStatus.ok()) { \
      return cutecStatus;                                                 \
    }                                                                     \
  } while (false)
