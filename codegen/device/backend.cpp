#include "codegen/device/backend.h"

#include <llvm-c/Target.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/CodeGen/TargetLowering.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Target/TargetMachine.h>

#include "codegen/device/optimise.h"
#include "codegen/device/overlap.h"
#include "codegen/device/ptx_text.h"

namespace cutec::codegen {
namespace {

constexpr llvm::StringLiteral triple = "nvptx64-nvidia-cuda";
// Marks the stack slots of libdevice, which are not the user's to remove.
constexpr llvm::StringLiteral librarySlot = "cutec.library";

const llvm::Target& initialiseNvptx() {
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  // These have no other interface. The first decides the data layout.
  auto& options = llvm::cl::getRegisteredOptions();
  options["nvptx-short-ptr"]->addOccurrence(0, "", "true");
  options["nvvm-reflect-add"]->addOccurrence(0, "", "__CUDA_PREC_SQRT=1");
  // `optimiseKernels` does this, for the loops that gain.
  options["disable-lsr"]->addOccurrence(0, "", "true");
  // CodeGenPrepare otherwise rescans the kernel after each change, in quadratic time.
  options["cgpp-huge-func"]->addOccurrence(0, "", "64");
  std::string error;
  return *llvm::TargetRegistry::lookupTarget(llvm::Triple(triple), error);
}

void onDiagnostic(const llvm::DiagnosticInfo* diagnostic, void* compilation) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  std::string reason;
  std::optional<LineColumn> position;
  if (const auto* unsupported = llvm::dyn_cast<llvm::DiagnosticInfoUnsupported>(diagnostic)) {
    reason = unsupported->getMessage().str();
    const llvm::DiagnosticLocation place = unsupported->getLocation();
    if (place.isValid()) position = {place.getLine(), place.getColumn()};
  } else {
    llvm::raw_string_ostream out(reason);
    llvm::DiagnosticPrinterRawOStream printer(out);
    diagnostic->print(printer);
  }
  static_cast<Compilation*>(compilation)->reportFailure(reason, position);
}

bool isUsersSlot(const llvm::Instruction& instruction) {
  if (!llvm::isa<llvm::AllocaInst>(instruction) || instruction.hasMetadata(librarySlot))
    return false;
  return llvm::none_of(instruction.users(), [](const llvm::User* user) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    return call && llvm::is_contained({"vprintf", "cutec_check_failed"},
                                      call->getCalledOperand()->getName());
  });
}

// An instruction with no place would take that of the one before it, and with that its array.
void markUnplacedAccesses(llvm::Function& function) {
  llvm::DISubprogram* scope = function.getSubprogram();
  for (llvm::Instruction& instruction : llvm::instructions(function))
    if (scope && !instruction.getDebugLoc() && instruction.mayReadOrWriteMemory())
      instruction.setDebugLoc(llvm::DILocation::get(function.getContext(), 0, 0, scope));
}

// No store converts floats. But LLVM 21 takes a store of two Float32s as two Float16s to be
// one instruction, and drops the conversion.
struct NarrowingStores : llvm::TargetLowering {
  static void forbid(const llvm::TargetSubtargetInfo& subtarget) {
    auto& lowering = const_cast<llvm::TargetLowering&>(*subtarget.getTargetLowering());
    for (const llvm::MVT wide : llvm::MVT::fp_fixedlen_vector_valuetypes())
      for (const llvm::MVT narrow : llvm::MVT::fp_fixedlen_vector_valuetypes())
        (lowering.*&NarrowingStores::setTruncStoreAction)(wide, narrow, Expand);
  }
};

}  // namespace

Backend::Backend(Compilation& compilation)
    : compilation_(compilation), context_(std::make_unique<llvm::LLVMContext>()) {
  static const llvm::Target& nvptx = initialiseNvptx();
  context_->setDiscardValueNames(true);
  context_->setDiagnosticHandlerCallBack(onDiagnostic, &compilation);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Fast;
  machine_.reset(nvptx.createTargetMachine(
      llvm::Triple(triple), knownToLlvm(compilation.options.target).name(),
      fmt::format("+ptx{}", llvmPtxVersion), options, std::nullopt, std::nullopt,
      llvm::CodeGenOptLevel::Default));
}

Backend::~Backend() = default;

std::string Backend::dataLayout() const {
  return machine_->createDataLayout().getStringRepresentation();
}

const llvm::Module* Backend::libdevice() {
  if (libdevice_) return libdevice_.get();
  const std::string& path = compilation_.options.libdevicePath;
  auto file = llvm::MemoryBuffer::getFile(path);
  auto module = file ? llvm::getOwningLazyBitcodeModule(std::move(*file), *context_)
                     : llvm::errorCodeToError(file.getError());
  if (!module) {
    compilation_.reportToolchain(
        fmt::format("cannot read libdevice at `{}`: {}", path, llvm::toString(module.takeError())));
    return nullptr;
  }
  libdevice_ = std::move(*module);
  libdevice_->setTargetTriple(machine_->getTargetTriple());
  libdevice_->setDataLayout(machine_->createDataLayout());
  return libdevice_.get();
}

void Backend::linkLibdevice() {
  if (!libdevice()) return;
  const auto adopt = [](llvm::Module& module, const llvm::StringSet<>& linked) {
    for (llvm::Function& function : module) {
      if (function.isDeclaration() || function.getCallingConv() == llvm::CallingConv::PTX_Kernel)
        continue;
      if (linked.contains(function.getName()))
        function.setLinkage(llvm::GlobalValue::InternalLinkage);
      for (llvm::Instruction& instruction : function.getEntryBlock()) {
        if (llvm::isa<llvm::AllocaInst>(instruction))
          instruction.setMetadata(librarySlot, llvm::MDNode::get(module.getContext(), {}));
      }
    }
  };
  llvm::Linker::linkModules(*module_, std::move(libdevice_), llvm::Linker::LinkOnlyNeeded, adopt);
}

void Backend::describeInlinePtx(llvm::CallInst& call) const {
  using ir::Effects;
  const auto* code = llvm::cast<llvm::InlineAsm>(call.getCalledOperand());
  call.setDoesNotThrow();
  if (code->hasSideEffects()) {
    // MLIR's own inline PTX has no entry.
    const auto found = effects_.find(code->getAsmString());
    const Effects effects = found == effects_.end() ? Effects::Opaque : found->second;
    if (effects.any(Effects::Converges | Effects::Orders | Effects::Asynchronous))
      call.setConvergent();
    if (clobbersMemory(effects)) return;
    if (!effects.any(Effects::Lasting)) call.addFnAttr(llvm::Attribute::WillReturn);
    // Writing memory that nothing else can name keeps such instructions in order.
    const auto reads =
        effects.any(Effects::Reads) ? llvm::MemoryEffects::readOnly() : llvm::MemoryEffects::none();
    call.setMemoryEffects(reads | llvm::MemoryEffects::inaccessibleMemOnly());
    return;
  }
  call.setDoesNotAccessMemory();
  call.addFnAttr(llvm::Attribute::WillReturn);
  // Only `sharedBase` passes a global, and its result is that address.
  const auto* global =
      call.arg_empty() ? nullptr : llvm::dyn_cast<llvm::GlobalVariable>(call.getArgOperand(0));
  if (global)
    call.addRetAttr(llvm::Attribute::getWithAlignment(call.getContext(), *global->getAlign()));
}

void Backend::setModule(std::unique_ptr<llvm::Module> module) {
  module_ = std::move(module);
  module_->setTargetTriple(machine_->getTargetTriple());
  bool callsIntrinsics = false;
  for (llvm::Function& function : *module_) {
    callsIntrinsics |= function.isIntrinsic();
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call && call->isInlineAsm()) describeInlinePtx(*call);
    }
  }
  // Only LLVM knows all of the rules for an intrinsic's operands.
  std::string complaint;
  llvm::raw_string_ostream out(complaint);
  if ((callsIntrinsics || compilation_.options.verifies) && llvm::verifyModule(*module_, &out))
    compilation_.reportFailure(complaint);
}

void Backend::optimise() {
  const bool usesLibdevice = llvm::any_of(*module_, [](const llvm::Function& function) {
    return function.isDeclaration() && function.getName().starts_with("__nv_");
  });
  if (usesLibdevice) linkLibdevice();
  if (compilation_.failed()) return;
  if (usesLibdevice) inlineLibdevice(*module_, *machine_);
  optimiseKernels(*module_, *machine_);
}

std::vector<const ir::Function*> Backend::kernelsWithSlots() const {
  std::vector<const ir::Function*> kernels;
  for (const ir::Function* kernel : compilation_.kernels) {
    if (llvm::any_of(module_->getFunction(kernel->name)->getEntryBlock(), isUsersSlot))
      kernels.push_back(kernel);
  }
  return kernels;
}

std::string Backend::printLlvm() const {
  std::string text;
  llvm::raw_string_ostream out(text);
  module_->print(out, nullptr);
  return text;
}

std::string Backend::emitPtx(size_t part) {
  for (llvm::GlobalValue& global : module_->global_values())
    if (part > 0 && global.hasLocalLinkage())
      global.setName(global.getName() + "$" + llvm::Twine(part));
  if (compilation_.options.forSimulator) llvm::for_each(*module_, markUnplacedAccesses);
  // Every function has the same subtarget.
  if (!module_->empty()) NarrowingStores::forbid(*machine_->getSubtargetImpl(*module_->begin()));
  llvm::SmallString<0> buffer;
  {
    llvm::raw_svector_ostream out(buffer);
    llvm::legacy::PassManager passes;
    passes.add(new llvm::TargetLibraryInfoWrapperPass(machine_->getTargetTriple()));
    machine_->addPassesToEmitFile(passes, out, nullptr, llvm::CodeGenFileType::AssemblyFile);
    llvm::OptPassGate& usualGate = context_->getOptPassGate();
    NoSinkingAmongMmas gate(*module_);
    context_->setOptPassGate(gate);
    passes.run(*module_);
    context_->setOptPassGate(usualGate);
  }
  return repairPtx(buffer, compilation_.options.target, /*isFirstPart=*/part == 0);
}

}  // namespace cutec::codegen
