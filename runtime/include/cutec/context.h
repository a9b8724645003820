#pragma once

#include <atomic>

#include "driver.h"

namespace cutec::rt {

// Makes a stream's context current while it lives. A null stream has the caller's context, or, if
// there is none, the primary context of device 0.
class ContextScope {
 public:
  ContextScope() = default;
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() { leave(); }

  // It first leaves any other stream's context. Entering the same stream's again costs nothing.
  Status enter(OpenDriver openDriver, CUstream stream) {
    if (entered_ && stream == stream_) return {};
    leave();
    driver_ = &openDriver();
    const Driver& driver = *driver_;
    if (!driver.usable()) return fail(Status::NoDriver, {}, "{}", {driver.problem});

    CUcontext current = nullptr;
    CUTEC_TRY(driver.check(driver.ctxGetCurrent(&current), "reading the current context"));
    CUcontext wanted = current;
    if (stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD) {
      CUTEC_TRY(driver.check(driver.streamGetCtx(stream, &wanted), "finding the stream's context"));
    } else if (!current) {
      CUTEC_TRY(retainPrimary(wanted));
    }
    if (wanted != current) {
      CUTEC_TRY(driver.check(driver.ctxPushCurrent(wanted), "entering the stream's context"));
      pushed_ = true;
    }
    CUTEC_TRY(driver.check(driver.ctxGetDevice(&device_), "finding the context's device"));
    stream_ = stream;
    entered_ = true;
    return {};
  }

  const Driver& driver() const { return *driver_; }
  CUdevice device() const { return device_; }

  Status attribute(CUdevice_attribute attribute, int& value) const {
    return driver_->check(driver_->deviceGetAttribute(&value, attribute, device_),
                          "reading an attribute of the device");
  }

  // 90 for sm_90.
  Status computeCapability(unsigned& sm) const {
    int majorPart = 0;
    int minorPart = 0;
    CUTEC_TRY(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, majorPart));
    CUTEC_TRY(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, minorPart));
    sm = static_cast<unsigned>(majorPart * 10 + minorPart);
    return {};
  }

 private:
  void leave() {
    CUcontext popped;
    if (pushed_) driver_->ctxPopCurrent(&popped);
    if (retained_) driver_->devicePrimaryCtxRelease(0);
    entered_ = pushed_ = retained_ = false;
  }

  // Retaining on every call revives a context that was reset. The first reference to it is never
  // released, because work outlives the call.
  Status retainPrimary(CUcontext& context) {
    CUTEC_TRY(driver_->check(driver_->devicePrimaryCtxRetain(&context, 0),
                             "starting the primary context of device 0"));
    static std::atomic<const Driver*> holder{nullptr};
    retained_ = holder.exchange(driver_) == driver_;
    return {};
  }

  const Driver* driver_ = nullptr;
  CUdevice device_ = 0;
  CUstream stream_ = nullptr;
  bool entered_ = false;
  bool pushed_ = false;
  bool retained_ = false;
};

// Lets this thread make calls that a graph capture, here or on another thread, would forbid.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Driver& driver) : driver_(driver) {
    driver_.threadExchangeStreamCaptureMode(&mode_);
  }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver_.threadExchangeStreamCaptureMode(&mode_); }

 private:
  const Driver& driver_;
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
};

}  // namespace cutec::rt
