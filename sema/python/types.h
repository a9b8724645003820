#pragma once

#include "sema/python/value.h"

namespace cutec::sema {

// The builtin classes that C++ names. All exist before any of them gets its methods.
struct Types {
  Class *object, *type, *none, *integer, *boolean, *real, *str, *bytes, *tuple, *list, *dict, *set,
      *frozenset, *range, *slice, *iterator, *generator, *function, *native, *method, *module,
      *property, *staticMethod, *classMethod, *super;
  Class *dictKeys, *dictValues, *dictItems;
  // Of dynamic values that are not scalars.
  Class *vector, *address;

  Class *baseException, *exception, *assertionError, *attributeError, *generatorExit, *importError,
      *indexError, *keyError, *moduleNotFoundError, *nameError, *notImplementedError,
      *overflowError, *runtimeError, *stopIteration, *systemExit, *typeError, *unboundLocalError,
      *valueError, *zeroDivisionError;

  Value ellipsis, notImplemented;
};

// Makes every class above, with its name and bases, and binds in `builtins` those that Python does.
void makeTypes(Evaluator& ev);

// Gives their methods to the numbers, strings, containers, iterators and exceptions, and defines
// the builtin functions over them. The object model has the rest (see eval/object_model.h).
void defineBuiltins(Evaluator& ev);

// Fills the module `math`.
void defineMathModule(Evaluator& ev, Table* module);

}  // namespace cutec::sema
