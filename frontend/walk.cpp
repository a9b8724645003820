#include "frontend/walk.h"

#include <llvm/ADT/STLExtras.h>

namespace cutec::ast {
namespace {

// Visits the nodes in any field of a node.
struct Fields {
  template <class... Field>
  void operator()(const Field&... fields) const {
    (field(fields), ...);
  }

  void field(const Node* node) const {
    if (node) visit(*node);
  }
  template <class Item>
  void field(llvm::ArrayRef<Item> items) const {
    for (const Item& item : items) field(item);
  }
  void field(const DictItem& x) const { (*this)(x.key, x.value); }
  void field(const ForClause& x) const { (*this)(x.target, x.iterable, x.conditions); }
  void field(const Keyword& x) const { field(x.value); }
  void field(const Arguments& x) const { (*this)(x.positional, x.keywords); }
  void field(const Parameter& x) const { (*this)(x.name, x.annotation, x.defaultValue); }
  void field(const Code& x) const { (*this)(x.parameters, x.returns, x.body); }
  void field(const Alias& x) const { field(x.target); }
  void field(const TypeParameter& x) const { (*this)(x.name, x.bound); }
  void field(const WithItem& x) const { (*this)(x.manager, x.target); }
  void field(const Handler& x) const { (*this)(x.type, x.target, x.body); }
  void field(const Case& x) const { (*this)(x.pattern, x.guard, x.body); }

  llvm::function_ref<void(const Node&)> visit;
};

}  // namespace

void forEachChild(const Node& node, llvm::function_ref<void(const Node&)> visit) {
  const Fields fields{visit};
  // Visits the given members of the node, whose type they name.
  const auto members = [&]<class T, class... Field>(Field T::*... member) {
    fields(node.as<T>().*member...);
  };
  switch (node.kind) {
    case Kind::Invalid:
    case Kind::Name:
    case Kind::Constant:
    case Kind::Integer:
    case Kind::Float:
    case Kind::Imaginary:
    case Kind::String:
    case Kind::Bytes:
    case Kind::Pass:
    case Kind::Break:
    case Kind::Continue: return;
    case Kind::FormatString: return members(&FormatString::parts);
    case Kind::FormatField: return members(&FormatField::value, &FormatField::spec);
    case Kind::Tuple: return members(&Tuple::items);
    case Kind::List: return members(&List::items);
    case Kind::Set: return members(&Set::items);
    case Kind::Dict: return members(&Dict::items);
    case Kind::Comprehension:
      return members(&Comprehension::key, &Comprehension::value, &Comprehension::clauses);
    case Kind::Starred: return members(&Starred::value);
    case Kind::Attribute: return members(&Attribute::object);
    case Kind::Subscript: return members(&Subscript::object, &Subscript::index);
    case Kind::Slice: return members(&Slice::start, &Slice::stop, &Slice::step);
    case Kind::Call: return members(&Call::callee, &Call::arguments);
    case Kind::Unary: return members(&Unary::operand);
    case Kind::Binary: return members(&Binary::left, &Binary::right);
    case Kind::Logical: return members(&Logical::operands);
    case Kind::Compare: return members(&Compare::operands);
    case Kind::Conditional:
      return members(&Conditional::ifTrue, &Conditional::condition, &Conditional::ifFalse);
    case Kind::Walrus: return members(&Walrus::target, &Walrus::value);
    case Kind::Lambda: return members(&Lambda::code);
    case Kind::Yield: return members(&Yield::value);
    case Kind::Await: return members(&Await::value);
    case Kind::ExprStatement: return members(&ExprStatement::value);
    case Kind::Assign: return members(&Assign::targets, &Assign::value);
    case Kind::AugAssign: return members(&AugAssign::target, &AugAssign::value);
    case Kind::AnnAssign:
      return members(&AnnAssign::target, &AnnAssign::annotation, &AnnAssign::value);
    case Kind::Delete: return members(&Delete::targets);
    case Kind::Return: return members(&Return::value);
    case Kind::Raise: return members(&Raise::exception, &Raise::cause);
    case Kind::Assert: return members(&Assert::condition, &Assert::message);
    case Kind::Import: return members(&Import::aliases);
    case Kind::ImportFrom: return members(&ImportFrom::aliases);
    case Kind::Global: return members(&Global::names);
    case Kind::Nonlocal: return members(&Nonlocal::names);
    case Kind::TypeAlias:
      return members(&TypeAlias::target, &TypeAlias::typeParameters, &TypeAlias::value);
    case Kind::If: return members(&If::condition, &If::body, &If::otherwise);
    case Kind::While: return members(&While::condition, &While::body, &While::otherwise);
    case Kind::For: return members(&For::target, &For::iterable, &For::body, &For::otherwise);
    case Kind::With: return members(&With::items, &With::body);
    case Kind::Try: return members(&Try::body, &Try::handlers, &Try::otherwise, &Try::finally);
    case Kind::Match: return members(&Match::subject, &Match::cases);
    case Kind::FunctionDef:
      return members(&FunctionDef::decorators, &FunctionDef::target, &FunctionDef::typeParameters,
                     &FunctionDef::code);
    case Kind::ClassDef:
      return members(&ClassDef::decorators, &ClassDef::target, &ClassDef::typeParameters,
                     &ClassDef::arguments, &ClassDef::body);
    case Kind::ValuePattern: return members(&ValuePattern::value);
    case Kind::CapturePattern: return members(&CapturePattern::pattern, &CapturePattern::target);
    case Kind::StarPattern: return members(&StarPattern::target);
    case Kind::SequencePattern: return members(&SequencePattern::items);
    case Kind::MappingPattern: {
      const auto& mapping = node.as<MappingPattern>();
      for (const auto [key, value] : llvm::zip(mapping.keys, mapping.values)) fields(key, value);
      return fields(mapping.rest);
    }
    case Kind::ClassPattern:
      return members(&ClassPattern::type, &ClassPattern::positional,
                     &ClassPattern::keywordPatterns);
    case Kind::OrPattern: return members(&OrPattern::alternatives);
  }
}

bool anyChild(const Node& node, llvm::function_ref<bool(const Node&)> matches) {
  bool found = false;
  forEachChild(node, [&](const Node& child) { found = found || matches(child); });
  return found;
}

}  // namespace cutec::ast
