// The module `_cutec`, which stdlib/_cutec.pyi describes.
#pragma once

#include "sema/eval/walk.h"
#include "sema/python/scalars.h"

namespace cutec::sema {

void definePrimitives(Evaluator& ev, Table* module);

std::optional<DType> dtypeOfShortName(llvm::StringRef name);

// Each is in the file of its name.
llvm::ArrayRef<NativeSpec> pythonPrimitives();
llvm::ArrayRef<NativeSpec> reflectionPrimitives();
llvm::ArrayRef<NativeSpec> bytesPrimitives();
// These are the module `_cutec_python`.
llvm::ArrayRef<NativeSpec> cpythonPrimitives();
llvm::ArrayRef<NativeSpec> numberPrimitives();
llvm::ArrayRef<NativeSpec> memoryPrimitives();
llvm::ArrayRef<NativeSpec> alignmentPrimitives();
llvm::ArrayRef<NativeSpec> arrayPrimitives();
llvm::ArrayRef<NativeSpec> instructionPrimitives();
llvm::ArrayRef<NativeSpec> printfPrimitives();
llvm::ArrayRef<NativeSpec> regionPrimitives();
llvm::ArrayRef<NativeSpec> entryPrimitives();
llvm::ArrayRef<NativeSpec> signaturePrimitives();
llvm::ArrayRef<NativeSpec> familyPrimitives();
llvm::ArrayRef<NativeSpec> launchPrimitives();
llvm::ArrayRef<NativeSpec> hazardPrimitives();
llvm::ArrayRef<NativeSpec> tensorMapPrimitives();

// Each reads one argument, and raises TypeError or ValueError for a wrong one.
DType dtypeArgument(Evaluator& ev, Value type);
ir::Space spaceArgument(Evaluator& ev, Value name);
// A dtype, a `(dtype, lanes)` or a space.
ir::Type typeArgument(Evaluator& ev, Value description);
// A number, a vector or an address.
ir::Value* operandArgument(Evaluator& ev, Value value);
ir::Value* integerArgument(Evaluator& ev, Value value);
ir::Value* addressArgument(Evaluator& ev, Value value);
uint32_t laneCountArgument(Evaluator& ev, Value count);
Function& functionArgument(Evaluator& ev, Value function);
inline bool flagArgument(Evaluator& ev, Value flag) { return flag.isBound() && truth(ev, flag); }

llvm::StringRef spaceName(ir::Space space);
std::optional<ir::Space> findSpace(llvm::StringRef name);

// For the simulator, makes a new shared allocation an array.
void markAllocation(Evaluator& ev, ir::Value* address);
// The source is in an array, and so is an address that is derived from it.
void inheritArray(Evaluator& ev, ir::Value* derived, const ir::Value* source);

// Each warns if the threads that reach the running code are sure not to suit an instruction.
void checkWholeWarp(Evaluator& ev, llvm::function_ref<std::string()> name);
// One thread, that is, for each value of `address`.
void checkOneThread(Evaluator& ev, llvm::function_ref<std::string()> name,
                    const ir::Value* address);

// Each raises an error that names `what` unless the running code is in such a function.
void requireStaging(Evaluator& ev, llvm::StringRef what);
void requireKernel(Evaluator& ev, llvm::StringRef what);
void requireHost(Evaluator& ev, llvm::StringRef what);
// In a function that nobody called, the code may be either kind.
inline bool isOnHost(const Evaluator& ev) { return !ev.builder.function()->isKernel; }

}  // namespace cutec::sema
