// `cutec epilogue FILE`: checks an epilogue function without evaluating any of it, and prints a
// line for each step. Steps are numbered from 0, and refer to earlier ones by number:
//   input NAME | number VALUE | word STRING | free NAME | keyword NAME STEP | call FUNCTION STEP… |
//   output NAME STEP
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>

#include "cmd/context.h"

namespace cutec::cmd {
namespace {

class EpilogueChecker {
 public:
  explicit EpilogueChecker(Context& context) : context_(context) {}

  std::string check(const ast::Module& module) {
    const auto* function =
        module.body.size() == 1 ? module.body[0]->dynCast<ast::FunctionDef>() : nullptr;
    if (!function || function->code.isAsync) {
      fail(syntax, {module.file}, "an epilogue is one `def`, with nothing around it");
    } else if (!function->decorators.empty()) {
      fail(syntax, function->decorators[0]->span, "an epilogue has no decorators");
    } else {
      checkParameters(function->code);
      checkBody(function->code);
    }
    return steps_;
  }

 private:
  static constexpr const char* syntax = "syntax";
  static constexpr DiagnosticCode invalid = "invalid-argument";

  // Only the first error is reported.
  unsigned fail(DiagnosticCode code, Span span, std::string message) {
    if (!context_.failed())
      context_.report({{.code = code, .span = span, .message = std::move(message)}});
    return 0;
  }

  unsigned step(const std::string& line) {
    steps_ += line + "\n";
    return count_++;
  }

  void checkParameters(const ast::Code& code) {
    if (code.parameters.empty() || code.parameters[0].name->symbol != "accum"_sym)
      fail(invalid, code.nameSpan, "accum must be the first input to the epilogue function");
    for (const ast::Parameter& parameter : code.parameters) {
      if (parameter.form > ast::Parameter::Normal || parameter.defaultValue)
        fail(syntax, parameter.name->span,
             "an epilogue's parameters are positional, with no defaults");
      values_[parameter.name->symbol.str()] = step(fmt::format("input {}", parameter.name->symbol));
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
    const unsigned value = evaluate(*assign->value);
    const llvm::StringRef name = target->symbol.str();
    if (name == "accum" || !assigned_.insert(name).second) failTwice(*target);
    if (free_.contains(name))
      fail(syntax, target->span, fmt::format("'{}' is read before it is assigned", name));
    if (values_.contains(name)) updatedInputs_.push_back(target);
    values_[name] = value;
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
      if (name == "accum") fail(invalid, item->span, "accum is not an output: write `D = accum`");
      if (!values_.contains(name))
        fail(invalid, item->span, fmt::format("the output '{}' is never assigned", name));
      if (!outputs.insert(name).second)
        fail(invalid, item->span, fmt::format("'{}' is returned twice", name));
      step(fmt::format("output {} {}", name, values_.lookup(name)));
    }
    if (!outputs.contains("D"))
      fail(invalid, returned.span, "an epilogue must return an output named D");
    // Assigning to a parameter is how a tensor is both read and written.
    for (const ast::Name* input : updatedInputs_)
      if (!outputs.contains(input->symbol.str())) failTwice(*input);
  }

  // Such as `torch.relu`, which must not start with one of the function's variables.
  std::string freeName(const ast::Expr& expr) {
    if (const auto* attribute = expr.dynCast<ast::Attribute>())
      return fmt::format("{}.{}", freeName(*attribute->object), attribute->name);
    const auto* name = expr.dynCast<ast::Name>();
    if (!name || values_.contains(name->symbol.str())) {
      fail(syntax, expr.span, "an epilogue's values have no attributes, and cannot be called");
      return "";
    }
    free_.insert(name->symbol.str());
    return name->symbol.str().str();
  }

  unsigned call(llvm::StringRef function, ast::Exprs arguments,
                llvm::ArrayRef<ast::Keyword> keywords = {}) {
    std::string line = "call " + function.str();
    for (const ast::Expr* argument : arguments) line += fmt::format(" {}", evaluate(*argument));
    for (const ast::Keyword& keyword : keywords) line += fmt::format(" {}", evaluate(keyword));
    return step(line);
  }

  unsigned evaluate(const ast::Keyword& keyword) {
    if (!keyword.name)
      return fail(syntax, keyword.value->span, "an epilogue cannot unpack arguments");
    const auto* string = keyword.value->dynCast<ast::String>();
    const bool isWord =
        string && !string->value.empty() && llvm::all_of(string->value, llvm::isAlpha);
    const unsigned value = isWord ? step("word " + string->value.str()) : evaluate(*keyword.value);
    return step(fmt::format("keyword {} {}", keyword.name, value));
  }

  unsigned evaluate(const ast::Expr& expr) {
    if (const auto* name = expr.dynCast<ast::Name>(); name && values_.contains(name->symbol.str()))
      return values_.lookup(name->symbol.str());
    if (expr.kind == ast::Kind::Name || expr.kind == ast::Kind::Attribute)
      return step("free " + freeName(expr));
    if (const auto* integer = expr.dynCast<ast::Integer>(); integer && integer->bigWords.empty())
      return step(fmt::format("number {}", integer->value));
    if (const auto* real = expr.dynCast<ast::Float>())
      return step(fmt::format("number {}", real->value));
    if (const auto* unary = expr.dynCast<ast::Unary>(); unary && unary->op <= ast::UnaryOp::Minus)
      return call(spelling(unary->op), unary->operand);
    if (const auto* binary = expr.dynCast<ast::Binary>())
      return call(spelling(binary->op), {binary->left, binary->right});
    const auto* called = expr.dynCast<ast::Call>();
    if (!called)
      return fail(syntax, expr.span,
                  "an epilogue computes with names, numbers, arithmetic and calls");

    return call(freeName(*called->callee), called->arguments.positional,
                called->arguments.keywords);
  }

  Context& context_;
  std::string steps_;
  unsigned count_ = 0;
  llvm::StringMap<unsigned> values_;
  llvm::StringSet<> assigned_;
  llvm::StringSet<> free_;
  std::vector<const ast::Name*> updatedInputs_;
};

}  // namespace

ExitStatus epilogue(Context& context) {
  const ParsedFile* file = context.open(context.call.operands[0]);
  if (!file) return ExitStatus::WrongCall;
  context.report(file->diagnostics);
  if (context.failed()) return context.status();
  const std::string steps = EpilogueChecker(context).check(file->module);
  if (!context.failed()) llvm::outs() << steps;
  return context.status();
}

}  // namespace cutec::cmd
