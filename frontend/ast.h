// The syntax tree of Python 3.12. Nodes live in their module's arena and never change.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/Support/Allocator.h>

#include <cassert>

#include "frontend/source.h"
#include "frontend/symbol.h"

namespace cutec::ast {

// clang-format off
enum class Kind : uint8_t {
  // Expressions
  Invalid, Name, Constant, Integer, Float, Imaginary, String, Bytes, FormatString, FormatField,
  Tuple, List, Set, Dict, Comprehension, Starred, Attribute, Subscript, Slice, Call, Unary, Binary,
  Logical, Compare, Conditional, Walrus, Lambda, Yield, Await,
  // Statements
  ExprStatement, Assign, AugAssign, AnnAssign, Delete, Pass, Break, Continue, Return, Raise,
  Assert, Import, ImportFrom, Global, Nonlocal, TypeAlias, If, While, For, With, Try, Match,
  FunctionDef, ClassDef,
  // Patterns
  ValuePattern, CapturePattern, StarPattern, SequencePattern, MappingPattern, ClassPattern,
  OrPattern,
};
enum class UnaryOp : uint8_t { Plus, Minus, Invert, Not };
enum class BinaryOp : uint8_t { Add, Sub, Mul, MatMul, Div, FloorDiv, Mod, Pow, Shl, Shr, And, Or, Xor };
enum class CompareOp : uint8_t { Eq, Ne, Lt, Le, Gt, Ge, Is, IsNot, In, NotIn };
// clang-format on

llvm::StringRef spelling(UnaryOp op);
llvm::StringRef spelling(BinaryOp op);
llvm::StringRef spelling(CompareOp op);

struct Node {
  Kind kind;
  Span span;

  template <class T>
  const T* dynCast() const {
    return kind == T::nodeKind ? static_cast<const T*>(this) : nullptr;
  }
  template <class T>
  const T& as() const {
    assert(kind == T::nodeKind);
    return static_cast<const T&>(*this);
  }
};
struct Expr : Node {};
struct Stmt : Node {};
struct Pattern : Node {};

template <class Base, Kind K>
struct NodeOf : Base {
  static constexpr Kind nodeKind = K;
};

using Exprs = llvm::ArrayRef<const Expr*>;
using Body = llvm::ArrayRef<const Stmt*>;
using Patterns = llvm::ArrayRef<const Pattern*>;
// Indexes Resolution::scopes. The module is scope 0.
using ScopeId = uint32_t;

// Stands where a syntax error was reported.
struct Invalid : NodeOf<Expr, Kind::Invalid> {};

// Every identifier that reads or binds a variable. In a class, private names (`__x`) are already
// mangled, here and in attributes.
struct Name : NodeOf<Expr, Kind::Name> {
  Symbol symbol;
  uint32_t id;  // Indexes Resolution::bindings.
};

struct Constant : NodeOf<Expr, Kind::Constant> {
  enum Which : uint8_t { None, True, False, Ellipsis } which;
};
struct Integer : NodeOf<Expr, Kind::Integer> {
  int64_t value;
  // The magnitude, least significant word first, when it does not fit `value`.
  llvm::ArrayRef<uint64_t> bigWords;
};
struct Float : NodeOf<Expr, Kind::Float> {
  double value;
};
struct Imaginary : NodeOf<Expr, Kind::Imaginary> {
  double value;
};
// UTF-8 with escapes decoded and neighbours joined.
struct String : NodeOf<Expr, Kind::String> {
  llvm::StringRef value;
};
struct Bytes : NodeOf<Expr, Kind::Bytes> {
  llvm::StringRef value;
};
// Parts are String and FormatField; `{x=}` is already a String and a field.
struct FormatString : NodeOf<Expr, Kind::FormatString> {
  Exprs parts;
};
struct FormatField : NodeOf<Expr, Kind::FormatField> {
  const Expr* value;
  char conversion;           // 'r', 's', 'a' or 0
  const FormatString* spec;  // or null
};

struct Tuple : NodeOf<Expr, Kind::Tuple> {
  Exprs items;
};
struct List : NodeOf<Expr, Kind::List> {
  Exprs items;
};
struct Set : NodeOf<Expr, Kind::Set> {
  Exprs items;
};
struct DictItem {
  const Expr* key;  // Null for `**value`.
  const Expr* value;
};
struct Dict : NodeOf<Expr, Kind::Dict> {
  llvm::ArrayRef<DictItem> items;
};
struct ForClause {
  const Expr* target;
  const Expr* iterable;
  Exprs conditions;
  bool isAsync;
};
// The first clause's iterable belongs to the enclosing scope; all else to `scope`.
struct Comprehension : NodeOf<Expr, Kind::Comprehension> {
  enum Form : uint8_t { List, Set, Dict, Generator } form;
  const Expr* key;  // Dict only.
  const Expr* value;
  llvm::ArrayRef<ForClause> clauses;
  ScopeId scope;
};

struct Starred : NodeOf<Expr, Kind::Starred> {
  const Expr* value;
};
struct Attribute : NodeOf<Expr, Kind::Attribute> {
  const Expr* object;
  Symbol name;
  Span nameSpan;
};
struct Subscript : NodeOf<Expr, Kind::Subscript> {
  const Expr* object;
  const Expr* index;
};
// Any part may be null.
struct Slice : NodeOf<Expr, Kind::Slice> {
  const Expr* start;
  const Expr* stop;
  const Expr* step;
};
struct Keyword {
  Symbol name;  // Empty for `**value`.
  Span nameSpan;
  const Expr* value;
};
struct Arguments {
  Exprs positional;  // May hold Starred.
  llvm::ArrayRef<Keyword> keywords;
};
struct Call : NodeOf<Expr, Kind::Call> {
  const Expr* callee;
  Arguments arguments;
};

struct Unary : NodeOf<Expr, Kind::Unary> {
  UnaryOp op;
  const Expr* operand;
};
struct Binary : NodeOf<Expr, Kind::Binary> {
  BinaryOp op;
  const Expr* left;
  const Expr* right;
};
// `a and b and c`, or the same with `or`.
struct Logical : NodeOf<Expr, Kind::Logical> {
  bool isAnd;
  Exprs operands;
};
// There is one more operand than there are ops.
struct Compare : NodeOf<Expr, Kind::Compare> {
  llvm::ArrayRef<CompareOp> ops;
  Exprs operands;
};
struct Conditional : NodeOf<Expr, Kind::Conditional> {
  const Expr* condition;
  const Expr* ifTrue;
  const Expr* ifFalse;
};
struct Walrus : NodeOf<Expr, Kind::Walrus> {
  const Name* target;
  const Expr* value;
};

struct Parameter {
  enum Form : uint8_t { PositionalOnly, Normal, VarArgs, KeywordOnly, VarKeywords } form;
  const Name* name;
  const Expr* annotation;    // or null
  const Expr* defaultValue;  // or null
};
// What `def` and `lambda` share. Parameter i has slot i of `scope`. Annotations and defaults
// belong to the enclosing scope.
struct Code {
  Symbol name;  // As written; "<lambda>" for a lambda.
  Span nameSpan;
  llvm::ArrayRef<Parameter> parameters;
  const Expr* returns;  // or null
  Body body;            // A lambda's is one Return.
  ScopeId scope;
  bool isAsync;
};
struct Lambda : NodeOf<Expr, Kind::Lambda> {
  Code code;
};
struct Yield : NodeOf<Expr, Kind::Yield> {
  const Expr* value;  // or null
  bool isFrom;
};
struct Await : NodeOf<Expr, Kind::Await> {
  const Expr* value;
};

struct ExprStatement : NodeOf<Stmt, Kind::ExprStatement> {
  const Expr* value;
};
struct Assign : NodeOf<Stmt, Kind::Assign> {
  Exprs targets;
  const Expr* value;
};
struct AugAssign : NodeOf<Stmt, Kind::AugAssign> {
  const Expr* target;
  BinaryOp op;
  const Expr* value;
};
struct AnnAssign : NodeOf<Stmt, Kind::AnnAssign> {
  const Expr* target;
  const Expr* annotation;
  const Expr* value;  // or null
};
struct Delete : NodeOf<Stmt, Kind::Delete> {
  Exprs targets;
};
struct Pass : NodeOf<Stmt, Kind::Pass> {};
struct Break : NodeOf<Stmt, Kind::Break> {};
struct Continue : NodeOf<Stmt, Kind::Continue> {};
struct Return : NodeOf<Stmt, Kind::Return> {
  const Expr* value;  // or null
};
struct Raise : NodeOf<Stmt, Kind::Raise> {
  const Expr* exception;  // or null
  const Expr* cause;      // or null
};
struct Assert : NodeOf<Stmt, Kind::Assert> {
  const Expr* condition;
  const Expr* message;  // or null
};

struct Alias {
  llvm::ArrayRef<Symbol> path;  // One name in a `from` import.
  Span span;
  const Name* target;  // The `as` name, or else the path's first name.
  bool renamed;
};
struct Import : NodeOf<Stmt, Kind::Import> {
  llvm::ArrayRef<Alias> aliases;
};
struct ImportFrom : NodeOf<Stmt, Kind::ImportFrom> {
  uint32_t level;  // The number of leading dots.
  llvm::ArrayRef<Symbol> module;
  llvm::ArrayRef<Alias> aliases;  // Empty for `*`.
};
struct Global : NodeOf<Stmt, Kind::Global> {
  llvm::ArrayRef<const Name*> names;
};
struct Nonlocal : NodeOf<Stmt, Kind::Nonlocal> {
  llvm::ArrayRef<const Name*> names;
};

// `T`, `*Ts` or `**P` in brackets after a name. It is bound in the scope that holds the statement.
struct TypeParameter {
  const Name* name;
  const Expr* bound;  // or null
};
struct TypeAlias : NodeOf<Stmt, Kind::TypeAlias> {
  const Name* target;
  llvm::ArrayRef<TypeParameter> typeParameters;
  const Expr* value;
};

// An `elif` is an If that is all of `otherwise`.
struct If : NodeOf<Stmt, Kind::If> {
  const Expr* condition;
  Body body;
  Body otherwise;
};
struct While : NodeOf<Stmt, Kind::While> {
  const Expr* condition;
  Body body;
  Body otherwise;
};
struct For : NodeOf<Stmt, Kind::For> {
  const Expr* target;
  const Expr* iterable;
  Body body;
  Body otherwise;
  bool isAsync;
};
struct WithItem {
  const Expr* manager;
  const Expr* target;  // or null
};
struct With : NodeOf<Stmt, Kind::With> {
  llvm::ArrayRef<WithItem> items;
  Body body;
  bool isAsync;
};
struct Handler {
  const Expr* type;    // or null
  const Name* target;  // or null
  Body body;
};
struct Try : NodeOf<Stmt, Kind::Try> {
  Body body;
  llvm::ArrayRef<Handler> handlers;
  Body otherwise;
  Body finally;
  bool isStar;
};
struct Case {
  const Pattern* pattern;
  const Expr* guard;  // or null
  Body body;
};
struct Match : NodeOf<Stmt, Kind::Match> {
  const Expr* subject;
  llvm::ArrayRef<Case> cases;
};
struct FunctionDef : NodeOf<Stmt, Kind::FunctionDef> {
  Exprs decorators;
  const Name* target;
  llvm::ArrayRef<TypeParameter> typeParameters;
  Code code;
};
struct ClassDef : NodeOf<Stmt, Kind::ClassDef> {
  Exprs decorators;
  const Name* target;
  llvm::ArrayRef<TypeParameter> typeParameters;
  Arguments arguments;
  Body body;
  ScopeId scope;
};

// A literal or a dotted name. None, True and False match by identity.
struct ValuePattern : NodeOf<Pattern, Kind::ValuePattern> {
  const Expr* value;
};
// `pattern as target`, `target` or `_`: either may be null.
struct CapturePattern : NodeOf<Pattern, Kind::CapturePattern> {
  const Pattern* pattern;
  const Name* target;
};
struct StarPattern : NodeOf<Pattern, Kind::StarPattern> {
  const Name* target;  // Null for `*_`.
};
struct SequencePattern : NodeOf<Pattern, Kind::SequencePattern> {
  Patterns items;
};
struct MappingPattern : NodeOf<Pattern, Kind::MappingPattern> {
  Exprs keys;
  Patterns values;
  const Name* rest;  // or null
};
struct ClassPattern : NodeOf<Pattern, Kind::ClassPattern> {
  const Expr* type;
  Patterns positional;
  llvm::ArrayRef<Symbol> keywordNames;
  Patterns keywordPatterns;
};
struct OrPattern : NodeOf<Pattern, Kind::OrPattern> {
  Patterns alternatives;
};

struct Module {
  FileId file = 0;
  Body body;
  uint32_t nameCount = 0;
  uint32_t scopeCount = 1;
  llvm::BumpPtrAllocator arena;
};

}  // namespace cutec::ast
