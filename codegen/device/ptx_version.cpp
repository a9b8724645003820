#include "codegen/device/ptx_version.h"

#include <sys/mman.h>
#include <unistd.h>

#include "codegen/device/ptx_text.h"
#include "codegen/device/ptxas.h"

namespace cutec::codegen {
namespace {

// PTX 9.x came with CUDA 13.x.
constexpr unsigned cudaAhead = 40;

}  // namespace

PtxVersion::PtxVersion(Compilation& compilation)
    : compilation_(compilation),
      needed_(std::max(llvmPtxVersion, compilation.options.target.leastPtxVersion())) {
  for (const ir::Function* kernel : compilation.kernels) {
    ir::walk(*kernel->body, [&](const ir::Op& op) {
      const auto* code = std::get_if<ir::Asm>(&op.payload);
      if (!code) return;
      hasUsersPtx_ |= code->effects.any(ir::Effects::Undeclared);
      if (code->ptxVersion <= needed_) return;
      needed_ = code->ptxVersion;
      neediest_ = &op;
    });
  }
  if (!hasUsersPtx_ && needed_ == llvmPtxVersion) return;
  const std::string& ptxas = compilation.options.ptxasPath;
  answer_ = memfd_create("version", MFD_CLOEXEC);
  const std::string path = pathOf(answer_);
  process_ = llvm::sys::ExecuteNoWait(ptxas, {ptxas, "--version"}, std::nullopt, {"", path, path});
}

PtxVersion::~PtxVersion() {
  newestOfPtxas();
  if (answer_ >= 0) close(answer_);
}

std::optional<unsigned> PtxVersion::newestOfPtxas() {
  if (process_.Pid == llvm::sys::ProcessInfo::InvalidPid) return std::nullopt;
  llvm::sys::Wait(std::exchange(process_, {}), std::nullopt);
  const std::string answer = contentsOf(answer_);
  llvm::StringRef release = llvm::StringRef(answer).split("release ").second;
  unsigned major = 0, minor = 0;
  if (release.consumeInteger(10, major) || !release.consume_front(".") ||
      release.consumeInteger(10, minor))
    return std::nullopt;
  return major < 13 ? llvmPtxVersion : major * 10 + std::min(minor, 9U) - cudaAhead;
}

unsigned PtxVersion::choose() {
  const DeviceOptions& options = compilation_.options;
  const unsigned newest = newestOfPtxas().value_or(needed_);
  if (newest < needed_ && options.lastStage == DeviceStage::Cubin) {
    const unsigned cuda = needed_ + cudaAhead;
    compilation_.reportToolchain(
        fmt::format("`{}` is too old: {} needs the ptxas of CUDA {}.{} or newer", options.ptxasPath,
                    neediest_ ? "this instruction" : options.target.name(), cuda / 10, cuda % 10),
        neediest_);
  }
  return hasUsersPtx_ ? std::max(needed_, newest) : needed_;
}

}  // namespace cutec::codegen
