#include "frontend/epilogue_form.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>

#include "frontend/walk.h"

namespace cutec {
namespace {

class EpilogueChecker {
 public:
  EpilogueForm check(const ast::Module& module) {
    const auto* function =
        module.body.size() == 1 ? module.body[0]->dynCast<ast::FunctionDef>() : nullptr;
    if (!function || function->code.isAsync) {
      fail(syntax, {module.file}, "an epilogue is one `def`, with nothing around it");
    } else if (!function->decorators.empty()) {
      fail(syntax, function->decorators[0]->span, "an epilogue has no decorators");
    } else {
      form_.name = function->target->symbol.str();
      checkParameters(function->code);
      checkBody(function->code);
    }
    return std::move(form_);
  }

 private:
  static constexpr const char* syntax = "syntax";
  static constexpr DiagnosticCode invalid = "invalid-argument";

  void fail(DiagnosticCode code, Span span, std::string message) {
    if (form_.diagnostics.empty())
      form_.diagnostics.push_back({.code = code, .span = span, .message = std::move(message)});
  }

  void checkParameters(const ast::Code& code) {
    if (code.parameters.empty() || code.parameters[0].name->symbol != "accum"_sym)
      fail(invalid, code.nameSpan, "accum must be the first input to the epilogue function");
    for (const ast::Parameter& parameter : code.parameters) {
      if (parameter.form > ast::Parameter::Normal || parameter.defaultValue)
        fail(syntax, parameter.name->span,
             "an epilogue's parameters are positional, with no defaults");
      variables_.insert(parameter.name->symbol.str());
    }
  }

  void checkBody(const ast::Code& code) {
    for (const ast::Stmt* statement : code.body.drop_back()) {
      const auto* bare = statement->dynCast<ast::ExprStatement>();
      if (bare && bare->value->kind == ast::Kind::String) continue;
      checkAssignment(*statement);
    }
    const auto* last = code.body.back()->dynCast<ast::Return>();
    if (last && last->value) {
      checkResults(*last->value);
    } else {
      fail(invalid, code.body.back()->span, "an epilogue ends by returning an output named D");
    }
  }

  void checkAssignment(const ast::Stmt& statement) {
    const auto* assign = statement.dynCast<ast::Assign>();
    const auto* target =
        assign && assign->targets.size() == 1 ? assign->targets[0]->dynCast<ast::Name>() : nullptr;
    if (!target) {
      fail(syntax, statement.span,
           "each statement of an epilogue is a single assignment, `name = value`");
      return;
    }
    checkValue(*assign->value);
    const llvm::StringRef name = target->symbol.str();
    if (name == "accum" || !assigned_.insert(name).second) failTwice(*target);
    if (free_.contains(name))
      fail(syntax, target->span, fmt::format("'{}' is read before it is assigned", name));
    if (!variables_.insert(name).second) updatedInputs_.push_back(target);
  }

  void failTwice(const ast::Name& name) {
    fail(syntax, name.span, fmt::format("variable '{}' cannot be defined twice", name.symbol));
  }

  void checkResults(const ast::Expr& returned) {
    const auto* tuple = returned.dynCast<ast::Tuple>();
    const ast::Expr* const only = &returned;
    llvm::StringSet<> outputs;
    for (const ast::Expr* item : tuple ? tuple->items : ast::Exprs(only)) {
      const auto* variable = item->dynCast<ast::Name>();
      if (!variable) {
        fail(syntax, item->span,
             "a return value cannot be an expression or a constant: assign it to a name");
        continue;
      }
      const llvm::StringRef name = variable->symbol.str();
      if (!variables_.contains(name))
        fail(invalid, item->span, fmt::format("the output '{}' is never assigned", name));
      if (!outputs.insert(name).second)
        fail(invalid, item->span, fmt::format("'{}' is returned twice", name));
      form_.outputs.push_back(name.str());
    }
    if (!outputs.contains("D"))
      fail(invalid, returned.span, "an epilogue must return an output named D");
    // Assigning to a parameter is how a tensor is both read and written.
    for (const ast::Name* input : updatedInputs_)
      if (!outputs.contains(input->symbol.str())) failTwice(*input);
  }

  // Such as `torch.relu`, which must not start with one of the function's variables.
  void checkFreeName(const ast::Expr& expr) {
    if (const auto* attribute = expr.dynCast<ast::Attribute>()) {
      if (attribute->name.str().starts_with("_"))
        fail(syntax, attribute->nameSpan, "an epilogue reads no private attribute");
      return checkFreeName(*attribute->object);
    }
    const auto* name = expr.dynCast<ast::Name>();
    if (!name || variables_.contains(name->symbol.str()))
      return fail(syntax, expr.span,
                  "an epilogue's values have no attributes, and cannot be called");
    if (name->symbol.str().starts_with("__"))
      fail(syntax, name->span, "an epilogue reads no name that starts with two underscores");
    free_.insert(name->symbol.str());
  }

  void checkCall(const ast::Call& call) {
    checkFreeName(*call.callee);
    for (const ast::Expr* argument : call.arguments.positional) checkValue(*argument);
    for (const ast::Keyword& keyword : call.arguments.keywords) {
      if (!keyword.name) fail(syntax, keyword.value->span, "an epilogue cannot unpack arguments");
      const auto* word = keyword.value->dynCast<ast::String>();
      if (!word || !llvm::all_of(word->value, llvm::isAlpha)) checkValue(*keyword.value);
    }
  }

  void checkValue(const ast::Node& node) {
    using enum ast::Kind;
    const auto& expr = static_cast<const ast::Expr&>(node);
    if (const auto* name = expr.dynCast<ast::Name>();
        name && variables_.contains(name->symbol.str()))
      return;
    if (expr.kind == Name || expr.kind == Attribute) return checkFreeName(expr);
    if (const auto* call = expr.dynCast<ast::Call>()) return checkCall(*call);
    constexpr ast::Kind computing[] = {Integer, Float,     Constant, Unary, Binary,
                                       Compare, Subscript, Slice,    Tuple, List};
    if (!llvm::is_contained(computing, expr.kind))
      return fail(syntax, expr.span,
                  "an epilogue computes with names, numbers, arithmetic and calls");
    ast::forEachChild(expr, [this](const ast::Node& child) { checkValue(child); });
  }

  EpilogueForm form_;
  llvm::StringSet<> variables_;
  llvm::StringSet<> assigned_;
  llvm::StringSet<> free_;
  std::vector<const ast::Name*> updatedInputs_;
};

}  // namespace

EpilogueForm checkEpilogueForm(const ast::Module& module) {
  return EpilogueChecker().check(module);
}

}  // namespace cutec
