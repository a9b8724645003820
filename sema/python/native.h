// Functions that C++ implements.
#pragma once

#include "sema/python/value.h"

namespace cutec::sema {

struct Keyword {
  Symbol name;
  Value value;
};
using Keywords = llvm::ArrayRef<Keyword>;

// A native's arguments, bound to its parameters.
struct Args {
  // The named parameters in order, with Unbound for an optional one that was left out.
  Values named;
  Values rest;
  Keywords keywords;

  Value operator[](size_t index) const { return named[index]; }
};

using NativeFunction = Value (*)(Evaluator&, const Args&);

// What a call does when one of its arguments is unknown.
enum class OnUnknown : uint8_t {
  Spread,  // It gives that unknown, without running.
  Accept,  // It runs.
  Report,  // As Spread, but it would have emitted code, so a Missing one is an error.
};

struct ParameterList;

struct Native : ObjectOf<Kind::Native> {
  Symbol name;
  NativeFunction function;
  OnUnknown onUnknown;
  // For a method: it binds `self`, which the call checks to be an instance of this class.
  Class* owner = nullptr;
  // Part of the kernel library, so what it raises is `invalid-argument`.
  bool isPrimitive = false;
  const char* signature;
  const ParameterList* parameters = nullptr;  // Parsed from `signature` on the first call.
};

// `signature` is Python's, with `name=` for an optional parameter: "self, sep=, *, key=",
// "first, /, *rest, **keywords". A method's first argument arrives as given: see `unwrap`.
struct NativeSpec {
  const char* name;
  const char* signature;
  NativeFunction function;
  OnUnknown onUnknown = OnUnknown::Spread;
};

Native* makeNative(Evaluator& ev, const NativeSpec& spec);
void defineFunctions(Evaluator& ev, Table* owner, llvm::ArrayRef<NativeSpec> specs);
// `__new__` is static and takes the class, as in Python. For int, str, tuple and the other types
// that an Instance can wrap, it returns the plain value; the evaluator wraps it for a subclass.
void defineMethods(Evaluator& ev, Class* owner, llvm::ArrayRef<NativeSpec> specs);
void defineClassMethods(Evaluator& ev, Class* owner, llvm::ArrayRef<NativeSpec> specs);
// Read-only properties; each signature is "self".
void defineProperties(Evaluator& ev, Class* owner, llvm::ArrayRef<NativeSpec> specs);
// `base` defaults to object.
Class* makeBuiltinClass(Evaluator& ev, llvm::StringRef name, Class* base = nullptr);

}  // namespace cutec::sema
