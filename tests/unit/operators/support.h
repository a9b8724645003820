#pragma once

#include <catch2/catch_test_macros.hpp>
#include <filesystem>

#include "runtime/operators/operator.h"

namespace cutec::ops::test {

// Sets or, given null, unsets an environment variable while it lives.
class Variable {
 public:
  Variable(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    set(value);
  }
  Variable(const Variable&) = delete;
  ~Variable() { set(old_ ? old_->c_str() : nullptr); }

  void set(const char* value) const { value ? setenv(name_, value, 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

// An empty cache, the compiler that was just built, and a simulated device.
struct Sandbox {
  Sandbox();
  Sandbox(const Sandbox&) = delete;
  ~Sandbox();

  std::string folder;
  Variable cache, compiler;
};

void simulate(unsigned sm);
TargetSm target(std::string_view text);

// Aligned, and with no data.
TensorWrapper fake(std::vector<int64_t> shape, DType dtype = DType::F16,
                   std::vector<int64_t> strides = {});
GemmArguments fakeGemm(int64_t m = 128, int64_t n = 64, int64_t k = 32);

void succeeds(const Status& status);
void fails(const Status& status, std::string_view text,
           Status::Code code = Status::InvalidArgument);

}  // namespace cutec::ops::test
