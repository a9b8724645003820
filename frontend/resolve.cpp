#include "frontend/resolve.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/scope_table.h"
#include "frontend/syntax/token.h"
#include "frontend/walk.h"

namespace cutec {
namespace {

using ast::Kind;
using Captures = llvm::SmallSetVector<Symbol, 8>;

bool matchesAnything(const ast::Pattern& pattern) {
  if (const auto* capture = pattern.dynCast<ast::CapturePattern>()) {
    return !capture->pattern || matchesAnything(*capture->pattern);
  }
  const auto* choice = pattern.dynCast<ast::OrPattern>();
  return choice && matchesAnything(*choice->alternatives.back());
}

class Resolver {
 public:
  Resolver(const ast::Module& module, Diagnostics& diagnostics)
      : table_(module), diagnostics_(diagnostics) {
    visit(module.body);
  }

  Resolution finish() && { return std::move(table_).finish(diagnostics_); }

 private:
  // What surrounds the node being visited.
  struct Context {
    ast::ScopeId scope = 0;
    // The nearest scope that is not a comprehension.
    ast::ScopeId owner = 0;
    bool mayAwait = false;
    bool inLoop = false;
    bool inIterable = false;  // Of a comprehension.
    bool inStarHandler = false;
    bool loopIsOutsideStarHandler = false;
  };

  void report(Span span, std::string message) {
    diagnostics_.push_back(syntax::syntaxError(span, std::move(message)));
  }
  Scope::Form form(ast::ScopeId scope) { return table_.scope(scope).form; }

  template <class T>
  void visit(llvm::ArrayRef<const T*> nodes) {
    for (const T* node : nodes) visit(node);
  }
  void visitChildren(const ast::Node& node) {
    ast::forEachChild(node, [this](const ast::Node& child) { visit(&child); });
  }

  void visit(const ast::Node* node) {
    if (!node) return;
    switch (node->kind) {
      case Kind::Name: table_.use(node->as<ast::Name>(), context_.scope); return;
      case Kind::Comprehension: return visitComprehension(node->as<ast::Comprehension>());
      case Kind::Walrus: return visitWalrus(node->as<ast::Walrus>());
      case Kind::Lambda: return visitCode(node->as<ast::Lambda>().code);
      case Kind::Global: return declare(node->as<ast::Global>().names, true);
      case Kind::Nonlocal: return declare(node->as<ast::Nonlocal>().names, false);
      case Kind::While: {
        const auto& loop = node->as<ast::While>();
        visit(loop.condition);
        return visitLoop(loop.body, loop.otherwise);
      }
      case Kind::For: {
        const auto& loop = node->as<ast::For>();
        if (loop.isAsync) checkAsync(keywordOf(loop, "async"), "`async for`");
        bind(loop.target);
        visit(loop.iterable);
        return visitLoop(loop.body, loop.otherwise);
      }
      case Kind::Try: return visitTry(node->as<ast::Try>());
      case Kind::FunctionDef: {
        const auto& function = node->as<ast::FunctionDef>();
        visit(function.decorators);
        bind(function.target);
        visitTypeParameters(function.typeParameters);
        return visitCode(function.code);
      }
      case Kind::ClassDef: return visitClass(node->as<ast::ClassDef>());
      case Kind::TypeAlias: {
        const auto& alias = node->as<ast::TypeAlias>();
        markFramesEscaping();
        bind(alias.target);
        visitTypeParameters(alias.typeParameters);
        return visit(alias.value);
      }
      default:
        bindTargetsOf(*node);
        checkPlaceOf(*node);
        return visitChildren(*node);
    }
  }

  // Bindings

  void bindTargetsOf(const ast::Node& node) {
    switch (node.kind) {
      case Kind::Assign:
        for (const ast::Expr* target : node.as<ast::Assign>().targets) bindNames(target);
        return;
      case Kind::Delete:
        for (const ast::Expr* target : node.as<ast::Delete>().targets) bindNames(target);
        return;
      case Kind::AugAssign: return bindNames(node.as<ast::AugAssign>().target);
      case Kind::AnnAssign: return bindAnnotated(*node.as<ast::AnnAssign>().target);
      case Kind::Import:
        for (const ast::Alias& alias : node.as<ast::Import>().aliases) bindNames(alias.target);
        return;
      case Kind::ImportFrom:
        for (const ast::Alias& alias : node.as<ast::ImportFrom>().aliases) bindNames(alias.target);
        return;
      case Kind::With:
        for (const ast::WithItem& item : node.as<ast::With>().items) bindNames(item.target);
        return;
      case Kind::Match: return bindCases(node.as<ast::Match>().cases);
      default: return;
    }
  }

  // Binds the names in a target, and visits the rest of it.
  void bind(const ast::Expr* target) {
    bindNames(target);
    visit(target);
  }

  void bindNames(const ast::Node* target) {
    if (!target) return;
    if (const auto* name = target->dynCast<ast::Name>()) {
      if (name->symbol == "__debug__"_sym) report(name->span, "cannot assign to `__debug__`");
      table_.bind(*name, context_.scope);
    } else if (llvm::is_contained({Kind::Tuple, Kind::List, Kind::Starred}, target->kind)) {
      ast::forEachChild(*target, [this](const ast::Node& item) { bindNames(&item); });
    }
  }

  void bindAnnotated(const ast::Expr& target) {
    const auto* name = target.dynCast<ast::Name>();
    if (!name) return;
    const auto& variable = table_.use(*name, context_.scope);
    if (context_.scope != 0 && (variable.isGlobal || variable.isNonlocal)) {
      report(name->span, fmt::format("`{}` is {}, so it cannot be annotated here", name->symbol,
                                     variable.isGlobal ? "global" : "nonlocal"));
    }
    bindNames(name);
  }

  void declare(llvm::ArrayRef<const ast::Name*> names, bool isGlobal) {
    const llvm::StringRef keyword = isGlobal ? "global" : "nonlocal";
    for (const ast::Name* name : names) {
      auto& variable = table_.use(*name, context_.scope);
      bool& isDeclared = isGlobal ? variable.isGlobal : variable.isNonlocal;
      if (!isGlobal && context_.scope == 0) {
        report(name->span, "`nonlocal` is outside a function");
      } else if (variable.firstUse == name || isDeclared) {
        isDeclared = true;
      } else {
        report(name->span,
               fmt::format("`{}` is declared {} after it is used", name->symbol, keyword));
        diagnostics_.back().notes.push_back({variable.firstUse->span, "first used here"});
      }
    }
  }

  void visitWalrus(const ast::Walrus& walrus) {
    const ast::Name& name = *walrus.target;
    if (context_.inIterable) {
      report(walrus.span, "`:=` cannot be used in a comprehension's iterable");
    } else if (context_.scope != context_.owner && form(context_.owner) == Scope::Class) {
      report(walrus.span, "`:=` cannot be used in a comprehension in a class body");
    }
    for (ast::ScopeId id = context_.scope; id != context_.owner; id = table_.parent(id)) {
      const auto* variable = table_.find(name.symbol, id);
      if (variable && variable->isBound) {
        report(name.span,
               fmt::format("`:=` cannot assign to the comprehension's variable `{}`", name.symbol));
      }
    }
    {
      const llvm::SaveAndRestore inOwner(context_.scope, context_.owner);
      bindNames(&name);
    }
    visitChildren(walrus);
  }

  // Patterns

  void bindCases(llvm::ArrayRef<ast::Case> cases) {
    for (const ast::Case& item : cases) {
      Captures captures;
      bindPattern(*item.pattern, captures);
      if (!item.guard && &item != &cases.back()) checkRefutable(*item.pattern);
    }
  }

  void checkRefutable(const ast::Pattern& pattern) {
    if (!matchesAnything(pattern)) return;
    report(pattern.span, "this pattern matches anything, so those after it are never tried");
  }

  void bindPattern(const ast::Node& node, Captures& captures) {
    const ast::Name* target = nullptr;
    switch (node.kind) {
      case Kind::OrPattern: return bindAlternatives(node.as<ast::OrPattern>(), captures);
      case Kind::CapturePattern: target = node.as<ast::CapturePattern>().target; break;
      case Kind::StarPattern: target = node.as<ast::StarPattern>().target; break;
      case Kind::MappingPattern: target = node.as<ast::MappingPattern>().rest; break;
      case Kind::SequencePattern:
      case Kind::ClassPattern: break;
      default: return;
    }
    ast::forEachChild(node, [&](const ast::Node& child) { bindPattern(child, captures); });
    if (!target) return;
    bindNames(target);
    capture(target->symbol, target->span, captures);
  }

  void bindAlternatives(const ast::OrPattern& choice, Captures& captures) {
    Captures first;
    bindPattern(*choice.alternatives.front(), first);
    for (const ast::Pattern* alternative : choice.alternatives.drop_front()) {
      Captures other;
      bindPattern(*alternative, other);
      if (other.size() != first.size() ||
          !llvm::all_of(other, [&](Symbol symbol) { return first.contains(symbol); })) {
        report(alternative->span, "every alternative must bind the same names");
      }
    }
    for (const ast::Pattern* alternative : choice.alternatives.drop_back()) {
      checkRefutable(*alternative);
    }
    for (const Symbol symbol : first) capture(symbol, choice.span, captures);
  }

  void capture(Symbol symbol, Span span, Captures& captures) {
    if (!captures.insert(symbol))
      report(span, fmt::format("this pattern binds `{}` twice", symbol));
  }

  // Scopes

  void markFramesEscaping() {
    for (ast::ScopeId id = context_.scope; !table_.scope(id).frameEscapes; id = table_.parent(id)) {
      table_.scope(id).frameEscapes = true;
    }
  }

  void visitTypeParameters(llvm::ArrayRef<ast::TypeParameter> parameters) {
    for (const ast::TypeParameter& parameter : parameters) {
      bindNames(parameter.name);
      visit(parameter.bound);
    }
  }

  void visitCode(const ast::Code& code) {
    for (const ast::Parameter& parameter : code.parameters) {
      visit(parameter.annotation);
      visit(parameter.defaultValue);
    }
    visit(code.returns);
    markFramesEscaping();
    table_.addScope(code.scope, context_.scope, Scope::Function);
    const llvm::SaveAndRestore inside(context_, Context{code.scope, code.scope, code.isAsync});
    const llvm::SaveAndRestore returned(valueReturned_, Span());
    for (const ast::Parameter& parameter : code.parameters) {
      const ast::Name& name = *parameter.name;
      if (table_.find(name.symbol, code.scope)) {
        report(name.span, fmt::format("the parameter `{}` is repeated", name.symbol));
        // Parameter i still has slot i.
        table_.scope(code.scope).slots.push_back(name.symbol);
      }
      bindNames(&name);
    }
    visit(code.body);
    if (code.isAsync && valueReturned_ && table_.scope(code.scope).isGenerator) {
      report(valueReturned_, "an async generator cannot return a value");
    }
  }

  void visitClass(const ast::ClassDef& definition) {
    visit(definition.decorators);
    bind(definition.target);
    visitTypeParameters(definition.typeParameters);
    visit(definition.arguments.positional);
    for (const ast::Keyword& keyword : definition.arguments.keywords) visit(keyword.value);
    markFramesEscaping();
    table_.addScope(definition.scope, context_.scope, Scope::Class);
    const llvm::SaveAndRestore inside(context_, Context{definition.scope, definition.scope});
    visit(definition.body);
  }

  void visitComprehension(const ast::Comprehension& node) {
    const auto visitIterable = [&](const ast::ForClause& clause) {
      const llvm::SaveAndRestore inIterable(context_.inIterable, true);
      visit(clause.iterable);
    };
    visitIterable(node.clauses.front());
    const bool isGenerator = node.form == ast::Comprehension::Generator;
    if (isGenerator) markFramesEscaping();
    table_.addScope(node.scope, context_.scope, Scope::Comprehension);
    table_.scope(node.scope).isGenerator = isGenerator;

    const llvm::SaveAndRestore inside(context_);
    context_.scope = node.scope;
    context_.mayAwait |= isGenerator;
    for (const ast::ForClause& clause : node.clauses) bindNames(clause.target);
    for (const ast::ForClause& clause : node.clauses) {
      if (clause.isAsync) checkAsync(node.span, "`async for`");
      visit(clause.target);
      if (&clause != &node.clauses.front()) visitIterable(clause);
      visit(clause.conditions);
    }
    visit(node.key);
    visit(node.value);
  }

  // Control flow

  void visitLoop(ast::Body body, ast::Body otherwise) {
    {
      const llvm::SaveAndRestore inside(context_);
      context_.inLoop = true;
      context_.loopIsOutsideStarHandler = false;
      visit(body);
    }
    visit(otherwise);
  }

  void visitTry(const ast::Try& node) {
    visit(node.body);
    for (const ast::Handler& handler : node.handlers) {
      const llvm::SaveAndRestore inside(context_);
      context_.inStarHandler |= node.isStar;
      context_.loopIsOutsideStarHandler |= node.isStar;
      visit(handler.type);
      bindNames(handler.target);
      visit(handler.body);
    }
    visit(node.otherwise);
    visit(node.finally);
  }

  static Span keywordOf(const ast::Node& node, llvm::StringRef keyword) {
    return {node.span.file, node.span.begin,
            node.span.begin + static_cast<uint32_t>(keyword.size())};
  }

  void checkAsync(Span span, llvm::StringRef what) {
    if (!context_.mayAwait) report(span, fmt::format("{} is outside an async function", what));
  }

  void checkPlaceOf(const ast::Node& node) {
    switch (node.kind) {
      case Kind::Await: return checkAsync(node.span, "`await`");
      case Kind::With:
        if (node.as<ast::With>().isAsync) checkAsync(keywordOf(node, "async"), "`async with`");
        return;
      case Kind::Yield: return checkYield(node.as<ast::Yield>());
      case Kind::Return:
        if (form(context_.scope) != Scope::Function) {
          return report(node.span, "`return` is outside a function");
        }
        if (context_.inStarHandler) report(node.span, "`return` cannot leave an `except*` block");
        if (node.as<ast::Return>().value) valueReturned_ = node.span;
        return;
      case Kind::Break:
      case Kind::Continue: {
        const llvm::StringRef keyword = node.kind == Kind::Break ? "break" : "continue";
        if (!context_.inLoop) {
          report(node.span, fmt::format("`{}` is outside a loop", keyword));
        } else if (context_.loopIsOutsideStarHandler) {
          report(node.span, fmt::format("`{}` cannot leave an `except*` block", keyword));
        }
        return;
      }
      case Kind::ImportFrom:
        if (node.as<ast::ImportFrom>().aliases.empty() && context_.scope != 0) {
          report(node.span, "`import *` is allowed only at the top level");
        }
        return;
      default: return;
    }
  }

  void checkYield(const ast::Yield& node) {
    Scope& scope = table_.scope(context_.scope);
    if (scope.form == Scope::Comprehension) {
      report(node.span, "`yield` cannot be used in a comprehension");
    } else if (scope.form != Scope::Function) {
      report(node.span, "`yield` is outside a function");
    } else if (node.isFrom && context_.mayAwait) {
      report(node.span, "`yield from` cannot be used in an async function");
    } else {
      scope.isGenerator = true;
    }
  }

  ScopeTable table_;
  Diagnostics& diagnostics_;
  Context context_;
  Span valueReturned_;  // A `return` with a value in the current function.
};

}  // namespace

Resolution resolveNames(const ast::Module& module, Diagnostics& diagnostics) {
  return Resolver(module, diagnostics).finish();
}

}  // namespace cutec
