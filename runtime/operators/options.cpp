#include "runtime/operators/options.h"

#include <strings.h>

#include <cstdlib>
#include <mutex>
#include <sstream>

namespace cutec::ops {
namespace {

constexpr const char* ownVariable = "CUTLASS_OPERATORS_USE_TVM_FFI";
constexpr const char* dslVariable = "CUTE_DSL_ENABLE_TVM_FFI";

}  // namespace

Status readBoolean(const char* variable, std::optional<bool>& value) {
  const char* text = std::getenv(variable);
  if (!text) return {};
  std::string given, more;
  std::istringstream(text) >> given >> more;
  for (const char* word : {"1", "true", "yes", "on"})
    if (strcasecmp(given.c_str(), word) == 0) value = true;
  for (const char* word : {"0", "false", "no", "off"})
    if (strcasecmp(given.c_str(), word) == 0) value = false;
  if (value.has_value() && more.empty()) return {};
  return refuse("Invalid value for ", variable, "='", text,
                "': use 1, true, yes or on, or 0, false, no or off");
}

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
  warning_.clear();
  if (!own.has_value() && !tvmFfiInstalled)
    warning_ =
        "TVM FFI is not installed, so use_tvm_ffi is off; calls are no slower without "
        "apache-tvm-ffi";
  return setUseTvmFfi(own.value_or(tvmFfiInstalled));
}

Status GlobalOptions::setUseTvmFfi(bool value) {
  if (value && !tvmFfiInstalled_)
    return {MissingPackage,
            std::string("use_tvm_ffi and ") + ownVariable +
                " need tvm_ffi, which is not installed: run `pip install apache-tvm-ffi`"};
  useTvmFfi_ = value;
  return {};
}

}  // namespace cutec::ops
