// The table of driver calls.
#include "runtime/sim/simulator.h"

#include <cstdio>
#include <cstring>
#include <utility>

#include "runtime/sim/device.h"
#include "runtime/sim/tensor_map.h"
#include "runtime/sim/text.h"

namespace cutec::sim {
namespace {

using LoadedKernel = std::pair<const Kernel* const, KernelAllowances>;

struct Error {
  CUresult result;
  const char* name;
  const char* meaning;
  // The report that gives this result. Every other report is a failed launch.
  std::string_view code = {};
};

constexpr Error errors[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    {CUDA_ERROR_INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE", "invalid argument", "launch-limit"},
    {CUDA_ERROR_OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {CUDA_ERROR_INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE", "the simulator has one device"},
    {CUDA_ERROR_INVALID_CONTEXT, "CUDA_ERROR_INVALID_CONTEXT", "no context is current"},
    {CUDA_ERROR_NOT_FOUND, "CUDA_ERROR_NOT_FOUND", "the library has no such kernel"},
    {CUDA_ERROR_ILLEGAL_ADDRESS, "CUDA_ERROR_ILLEGAL_ADDRESS", "an access is out of bounds",
     "out-of-bounds"},
    {CUDA_ERROR_MISALIGNED_ADDRESS, "CUDA_ERROR_MISALIGNED_ADDRESS", "an access is misaligned",
     "misaligned"},
    {CUDA_ERROR_NOT_SUPPORTED, "CUDA_ERROR_NOT_SUPPORTED", "the simulator lacks this",
     "unsupported"},
    {CUDA_ERROR_LAUNCH_FAILED, "CUDA_ERROR_LAUNCH_FAILED", "the kernel is at fault"},
};

// The calling thread's last failure, for the table's `takeFailure`, and its reports.
thread_local std::vector<Report> reports;
thread_local Status lastFailure;
// There is one context, so a thread's stack of them is a depth.
thread_local unsigned contextDepth = 0;

CUcontext theContext() {
  static char context;
  return reinterpret_cast<CUcontext>(&context);
}

void publish(const Device& device, const Report& report) {
  if (device.options.printReports) {
    std::fputs(render(report).c_str(), stderr);
  } else {
    reports.push_back(report);
  }
}

CUresult statusOf(const Report& report) {
  CUresult result = CUDA_ERROR_LAUNCH_FAILED;
  for (const Error& error : errors)
    if (error.code == report.code) result = error.result;
  const SourcePlace& place = report.place;
  lastFailure = Status(report.code == "launch-limit" ? Status::InvalidLaunch : Status::DriverError,
                       text(report.message, " [", report.code, "]"),
                       {place.path.c_str(), place.line, place.column}, result);
  return result;
}

CUresult fail(const Device& device, const Report& report) {
  publish(device, report);
  return statusOf(report);
}

template <auto field>
CUresult describeError(CUresult result, const char** description) {
  *description = nullptr;
  for (const Error& error : errors)
    if (error.result == result) *description = error.*field;
  return validIf(*description);
}

CUresult getAttribute(int* value, CUdevice_attribute attribute, CUdevice ordinal) {
  if (ordinal != 0) return CUDA_ERROR_INVALID_DEVICE;
  const auto found =
      Device::with([&](Device& device) { return device.limits().attribute(attribute); });
  *value = found.value_or(0);
  return found ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult loadLibrary(CUlibrary* library, const void* ptx, CUjit_option*, void**, unsigned,
                     CUlibraryOption*, void**, unsigned) {
  return Device::with([&](Device& device) {
    try {
      *library = reinterpret_cast<CUlibrary>(
          &device.libraries.emplace_back(static_cast<const char*>(ptx), device.memory));
      return CUDA_SUCCESS;
    } catch (Report& report) {
      return fail(device, report);
    }
  });
}

CUresult unloadLibrary(CUlibrary library) {
  return Device::whenIdle([&](Device& device) {
    device.warnings.clear();
    return validIf(device.libraries.remove_if(
        [&](const Device::Library& each) { return &each == static_cast<void*>(library); }));
  });
}

CUresult getKernel(CUkernel* handle, CUlibrary libraryHandle, const char* name) {
  return Device::with([&](Device&) {
    auto& library = *reinterpret_cast<Device::Library*>(libraryHandle);
    const Kernel* kernel = library.program.findKernel(name);
    if (!kernel) return CUDA_ERROR_NOT_FOUND;
    *handle = reinterpret_cast<CUkernel>(&*library.kernels.try_emplace(kernel).first);
    return CUDA_SUCCESS;
  });
}

// A value that is too large is refused at the launch, with its report.
CUresult setKernelAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice) {
  return Device::with([&](Device&) {
    KernelAllowances& allowances = reinterpret_cast<LoadedKernel*>(kernel)->second;
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
      allowances.dynamicSharedBytes = value;
    if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)
      allowances.largeClusters = value;
    return validIf(value >= -1);
  });
}

CUresult launchOn(Device& device, const CUlaunchConfig& config, const LoadedKernel& loaded,
                  void** arguments) {
  const Kernel& kernel = *loaded.first;
  const DeviceLimits limits = device.limits();
  Launch launch{.kernel = kernel,
                .memory = device.memory,
                .grid = {config.gridDimX, config.gridDimY, config.gridDimZ},
                .block = {config.blockDimX, config.blockDimY, config.blockDimZ},
                .dynamicSharedBytes = config.sharedMemBytes,
                .options = device.options,
                .serial = ++device.launches,
                .multiprocessors = limits.multiprocessors,
                .sm = limits.sm};
  const auto& directives = kernel.function->directives;
  if (const auto required = directives.find(".reqnctapercluster"); required != directives.end()) {
    launch.cluster = required->second;
    launch.explicitCluster = true;
  }
  bool cooperative = false, isDependent = false;
  for (unsigned i = 0; i < config.numAttrs; ++i) {
    const auto& [id, padding, value] = config.attrs[i];
    if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) cooperative = value.cooperative;
    if (id == CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION) {
      const auto [x, y, z] = value.preferredClusterDim;
      launch.preferredCluster = {x, y, z};
    }
    if (id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
      isDependent = value.programmaticStreamSerializationAllowed;
    if (id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) continue;
    launch.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    launch.explicitCluster = true;
  }
  if (std::string problem = launchProblem(launch, cooperative, limits, loaded.second);
      !problem.empty())
    return fail(device, {"launch-limit", std::move(problem),
                         kernel.module->place(kernel.function->firstLoc)});

  launch.residentClusters = limits.residentClusters(launch);
  launch.parameters.resize(kernel.parameterBytes);
  for (const auto& [offset, size] : kernel.parameters)
    std::memcpy(&launch.parameters[offset], *arguments++, size);

  CUresult result = CUDA_SUCCESS;
  for (const Report& report : device.run(launch, config.hStream, isDependent)) {
    publish(device, report);
    if (!report.isWarning && result == CUDA_SUCCESS) result = statusOf(report);
  }
  return result;
}

CUresult launchKernel(const CUlaunchConfig* config, CUfunction function, void** arguments, void**) {
  lastFailure = {};
  return Device::with([&](Device& device) {
    return launchOn(device, *config, *reinterpret_cast<LoadedKernel*>(function), arguments);
  });
}

// Only blocks that have a multiprocessor each are asked about.
CUresult countActiveClusters(int* count, CUfunction, const CUlaunchConfig* config) {
  const auto& [x, y, z] = config->attrs[0].value.clusterDim;
  *count =
      Device::with([&](Device& device) { return device.limits().multiprocessors; }) / (x * y * z);
  return CUDA_SUCCESS;
}

void addContextCalls(Driver& table) {
  table.devicePrimaryCtxRetain = [](CUcontext* context, CUdevice ordinal) {
    *context = theContext();
    return ordinal == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
  };
  table.devicePrimaryCtxRelease = [](CUdevice) { return CUDA_SUCCESS; };
  table.ctxGetCurrent = [](CUcontext* context) {
    *context = contextDepth ? theContext() : nullptr;
    return CUDA_SUCCESS;
  };
  table.ctxGetDevice = [](CUdevice* ordinal) {
    *ordinal = 0;
    return contextDepth ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
  };
  table.ctxPushCurrent = [](CUcontext context) {
    contextDepth += context == theContext();
    return validIf(context == theContext());
  };
  table.ctxPopCurrent = [](CUcontext* context) {
    if (contextDepth == 0) return CUDA_ERROR_INVALID_CONTEXT;
    --contextDepth;
    if (context) *context = theContext();
    return CUDA_SUCCESS;
  };
  table.ctxSynchronize = [] { return Device::whenIdle([](Device&) { return CUDA_SUCCESS; }); };
  table.streamGetCtx = [](CUstream, CUcontext* context) {
    *context = theContext();
    return CUDA_SUCCESS;
  };
  table.threadExchangeStreamCaptureMode = [](CUstreamCaptureMode*) { return CUDA_SUCCESS; };
}

void addMemoryCalls(Driver& table) {
  table.memAlloc = [](CUdeviceptr* address, size_t size) {
    if (size == 0) return CUDA_ERROR_INVALID_VALUE;
    *address = Device::with([&](Device& device) { return device.memory.allocate(size); });
    return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
  };
  table.memFree = [](CUdeviceptr address) {
    return Device::whenIdle(
        [&](Device& device) { return validIf(!address || device.memory.free(address)); });
  };
  table.memcpyHtoD = [](CUdeviceptr to, const void* from, size_t size) {
    return runCopy({nullptr, to, 0, size, true},
                   [&](GlobalMemory& memory) { return memory.write(to, from, size); });
  };
  table.memcpyDtoH = [](void* to, CUdeviceptr from, size_t size) {
    return runCopy({nullptr, 0, from, size, true},
                   [&](GlobalMemory& memory) { return memory.read(to, from, size); });
  };
}

Driver makeDriver() {
  Driver table;
  table.simulated = true;
  table.takeFailure = [] { return std::exchange(lastFailure, {}); };
  table.getErrorName = describeError<&Error::name>;
  table.getErrorString = describeError<&Error::meaning>;
  table.deviceGetAttribute = getAttribute;
  table.libraryLoadData = loadLibrary;
  table.libraryUnload = unloadLibrary;
  table.libraryGetKernel = getKernel;
  table.kernelSetAttribute = setKernelAttribute;
  table.kernelGetFunction = [](CUfunction* function, CUkernel kernel) {
    *function = reinterpret_cast<CUfunction>(kernel);
    return CUDA_SUCCESS;
  };
  table.occupancyMaxActiveClusters = countActiveClusters;
  table.launchKernelEx = launchKernel;
  table.tensorMapEncodeTiled = encodeTiledMap;
  table.tensorMapEncodeIm2col = encodeIm2colMap;
  table.tensorMapEncodeIm2colWide = encodeWideMap;
  addContextCalls(table);
  addMemoryCalls(table);
  return table;
}

}  // namespace

CUresult runCopy(const StreamCopy& copy, const std::function<bool(GlobalMemory&)>& move) {
  lastFailure = {};
  return Device::with([&](Device& device) {
    if (copy.bytes && !move(device.memory)) return CUDA_ERROR_INVALID_VALUE;
    const Streams::Stream& stream = device.streams.start(copy.stream);
    std::vector<Report> races;
    if (copy.bytes && device.streams.mayOverlap(stream)) {
      std::vector<Use> uses;
      if (copy.from) uses.push_back({Use::Read, copy.from, copy.from + copy.bytes});
      if (copy.to) uses.push_back({Use::Write, copy.to, copy.to + copy.bytes});
      races = device.streams.races.record({stream.id, stream.known, device.memory}, uses);
    }
    if (copy.hostWaits) device.streams.await(stream.known);
    return races.empty() ? CUDA_SUCCESS : fail(device, races[0]);
  });
}

void configure(const Options& options) {
  Device::with([&](Device& device) { device.options = options; });
}

const Driver& driver() {
  static const Driver table = makeDriver();
  return table;
}

uint64_t allocateMisaligned(uint64_t bytes, uint64_t misalignment) {
  return Device::with([&](Device& device) { return device.memory.allocate(bytes, misalignment); });
}

bool markUnwritten(uint64_t address, uint64_t bytes) {
  return Device::whenIdle(
      [&](Device& device) { return device.memory.markUnwritten(address, bytes); });
}

std::vector<Report> takeReports() { return std::exchange(reports, {}); }

std::vector<KernelProfile> takeProfiles() {
  return Device::with([](Device& device) { return std::exchange(device.profiles, {}); });
}

Occupancy occupancyOf(const KernelProfile& kernel, unsigned registers) {
  return Device::with([&](Device& device) {
    return device.limits().occupancy(kernel.threads, kernel.sharedBytes, registers);
  });
}

uint64_t executedInstructions() {
  return Device::with([](Device& device) { return device.executedInstructions; });
}

}  // namespace cutec::sim
