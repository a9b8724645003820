#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "errors.h"

namespace cutec::ops {

// Leaves `value` empty if the variable is not set.
Status readBoolean(const char* variable, std::optional<bool>& value);

class GlobalOptions {
 public:
  struct Snapshot {
    bool useTvmFfi = false;
  };

  // The process's options. The first call that succeeds reads the environment; later ones ignore
  // their argument.
  static Status instance(bool tvmFfiInstalled, GlobalOptions*& options);

  // Reads CUTLASS_OPERATORS_USE_TVM_FFI and CUTE_DSL_ENABLE_TVM_FFI.
  Status initialize(bool tvmFfiInstalled);
  // What the user should be told about the default, or nothing.
  const std::string& warning() const { return warning_; }

  bool useTvmFfi() const { return useTvmFfi_; }
  // Turning it on without the package is a MissingPackage.
  Status setUseTvmFfi(bool value);
  void setTvmFfiInstalled(bool value) { tvmFfiInstalled_ = value; }

  Snapshot save() const { return {useTvmFfi_}; }
  Status restore(Snapshot saved) { return setUseTvmFfi(saved.useTvmFfi); }

 private:
  bool tvmFfiInstalled_ = false;
  std::atomic<bool> useTvmFfi_ = false;
  std::string warning_;
};

}  // namespace cutec::ops
