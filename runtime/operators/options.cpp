#include "runtime/operators/options.h"

#include <strings.h>

#include <cstdlib>
#include <mutex>
#include <optional>

namespace cutec::ops {
namespace {

constexpr const char* ownVariable = "CUTLASS_OPERATORS_USE_TVM_FFI";
constexpr const char* dslVariable = "CUTE_DSL_ENABLE_TVM_FFI";

Status readBoolean(const char* variable, std::optional<bool>& value) {
  const char* text = std::getenv(variable);
  if (!text) return {};
  for (const char* word : {"1", "true", "yes", "on"})
    if (strcasecmp(text, word) == 0) value = true;
  for (const char* word : {"0", "false", "no", "off"})
    if (strcasecmp(text, word) == 0) value = false;
  if (value.has_value()) return {};
  return refuse(variable, "='", text,
                "' is not a boolean: use 1, true, yes or on, or 0, false, no or off");
}

}  // namespace

Status GlobalOptions::instance(bool tvmFfiInstalled, GlobalOptions*& options) {
  static std::mutex mutex;
  static GlobalOptions only;
  static bool initialized = false;
  const std::scoped_lock lock(mutex);
  if (!initialized) CUTEC_TRY(only.initialize(tvmFfiInstalled));
  initialized = true;
  options = &only;
  return {};
}

Status GlobalOptions::initialize(bool tvmFfiInstalled) {
  std::optional<bool> own, dsl;
  CUTEC_TRY(readBoolean(ownVariable, own));
  CUTEC_TRY(readBoolean(dslVariable, dsl));
  if (own.has_value() && dsl.has_value() && *own != *dsl)
    return refuse(ownVariable, "=", *own, " conflicts with ", dslVariable, "=", *dsl,
                  ": give them the same value, or unset one");
  tvmFfiInstalled_ = tvmFfiInstalled;
  if (!own.has_value() && !tvmFfiInstalled)
    warning_ = "use_tvm_ffi is off, as apache-tvm-ffi is not installed; calls are no slower for it";
  return setUseTvmFfi(own.value_or(tvmFfiInstalled));
}

Status GlobalOptions::setUseTvmFfi(bool value) {
  if (value && !tvmFfiInstalled_)
    return {MissingPackage,
            "use_tvm_ffi needs tvm_ffi, which is not installed: run `pip install apache-tvm-ffi`"};
  useTvmFfi_ = value;
  return {};
}

}  // namespace cutec::ops
