#include "sema/inspect/index.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/Support/SaveAndRestore.h>

#include "frontend/walk.h"

namespace cutec::sema {
namespace {

class Collector {
 public:
  explicit Collector(Index& index) : index_(index) {}

  void visit(const ast::Node& node) {
    using enum ast::Kind;
    const llvm::SaveAndRestore outer(statement_);
    const llvm::SaveAndRestore inside(scope_, scopeOf_.lookup_or(&node, scope_));
    if (node.kind >= ExprStatement && node.kind <= ClassDef) {
      statement_ = static_cast<const ast::Stmt*>(&node);
      index_.statements.emplace_back(statement_, scope_);
    }
    markTargets(node);
    switch (node.kind) {
      case Name: add(Occurrence::Variable, node, node.as<ast::Name>().symbol, node.span); break;
      case Attribute: {
        const auto& attribute = node.as<ast::Attribute>();
        add(Occurrence::Member, node, attribute.name, attribute.nameSpan);
        break;
      }
      case Call:
        for (const ast::Keyword& keyword : node.as<ast::Call>().arguments.keywords)
          if (keyword.name) add(Occurrence::Argument, node, keyword.name, keyword.nameSpan);
        break;
      case Import: return addAliases(node.as<ast::Import>().aliases);
      case ImportFrom: return addAliases(node.as<ast::ImportFrom>().aliases);
      case Lambda: openFunction(node.as<ast::Lambda>().code, node.span); break;
      case FunctionDef: openFunction(node.as<ast::FunctionDef>().code, node.span); break;
      case ClassDef: {
        const auto& type = node.as<ast::ClassDef>();
        index_.scopes[type.scope] = {scope_, node.span, nullptr, &type};
        for (const ast::Stmt* statement : type.body) scopeOf_[statement] = type.scope;
        break;
      }
      case Comprehension: {
        const auto& comprehension = node.as<ast::Comprehension>();
        index_.scopes[comprehension.scope] = {scope_, node.span};
        scopeOf_[comprehension.clauses[0].iterable] = std::exchange(scope_, comprehension.scope);
        break;
      }
      default: break;
    }
    ast::forEachChild(node, [this](const ast::Node& child) { visit(child); });
  }

 private:
  Occurrence& add(Occurrence::Form form, const ast::Node& node, Symbol name, Span span) {
    return index_.occurrences.emplace_back(Occurrence{.form = form,
                                                      .name = name,
                                                      .span = span,
                                                      .scope = scope_,
                                                      .node = static_cast<const ast::Expr*>(&node),
                                                      .statement = statement_,
                                                      .parameter = parameters_.lookup(&node),
                                                      .binds = targets_.contains(&node)});
  }

  void addAliases(llvm::ArrayRef<ast::Alias> aliases) {
    for (const ast::Alias& alias : aliases) {
      const ast::Name& target = *alias.target;
      if (alias.renamed && statement_->kind == ast::Kind::ImportFrom) {
        Span original = alias.span;
        original.end = original.begin + alias.path[0].str().size();
        add(Occurrence::Imported, target, alias.path[0], original).alias = &alias;
      }
      mark(&target);
      add(Occurrence::Variable, target, target.symbol, target.span).alias = &alias;
    }
  }

  void openFunction(const ast::Code& code, Span span) {
    index_.scopes[code.scope] = {scope_, span, &code};
    for (const ast::Stmt* statement : code.body) scopeOf_[statement] = code.scope;
    for (const ast::Parameter& parameter : code.parameters) {
      scopeOf_[parameter.name] = code.scope;
      parameters_[parameter.name] = &parameter;
      mark(parameter.name);
    }
  }

  void mark(const ast::Node* target) {
    using enum ast::Kind;
    if (!target) return;
    targets_.insert(target);
    if (target->kind == Tuple || target->kind == List || target->kind == Starred)
      ast::forEachChild(*target, [this](const ast::Node& item) { mark(&item); });
  }

  void markTargets(const ast::Node& node) {
    using enum ast::Kind;
    const auto markEach = [this](const auto& items) {
      for (const auto& item : items) mark(item.target);
    };
    switch (node.kind) {
      case Assign:
        for (const ast::Expr* target : node.as<ast::Assign>().targets) mark(target);
        return;
      case AnnAssign: return mark(node.as<ast::AnnAssign>().target);
      case Walrus: return mark(node.as<ast::Walrus>().target);
      case For: return mark(node.as<ast::For>().target);
      case TypeAlias: return mark(node.as<ast::TypeAlias>().target);
      case FunctionDef: return mark(node.as<ast::FunctionDef>().target);
      case ClassDef: return mark(node.as<ast::ClassDef>().target);
      case CapturePattern: return mark(node.as<ast::CapturePattern>().target);
      case StarPattern: return mark(node.as<ast::StarPattern>().target);
      case MappingPattern: return mark(node.as<ast::MappingPattern>().rest);
      case With: return markEach(node.as<ast::With>().items);
      case Try: return markEach(node.as<ast::Try>().handlers);
      case Comprehension: return markEach(node.as<ast::Comprehension>().clauses);
      default: return;
    }
  }

  Index& index_;
  ast::ScopeId scope_ = 0;
  const ast::Stmt* statement_ = nullptr;
  llvm::DenseMap<const ast::Node*, ast::ScopeId> scopeOf_;
  llvm::DenseMap<const ast::Node*, const ast::Parameter*> parameters_;
  llvm::DenseSet<const ast::Node*> targets_;
};

// The class whose instance `self.name = …` stores in, or 0.
ast::ScopeId classOfStore(const Index& index, const Occurrence& store) {
  const Index::Extent& method = index.scopes[store.scope];
  const auto* object = store.node->as<ast::Attribute>().object->dynCast<ast::Name>();
  const bool isSelf = object && method.code && !method.code->parameters.empty() &&
                      method.code->parameters[0].name->symbol == object->symbol;
  return isSelf && index.scopes[method.parent].type ? method.parent : 0;
}

}  // namespace

Index::Index(const ParsedFile& file) : scopes(file.module.scopeCount) {
  scopes[0].span = {file.module.file, 0, UINT32_MAX};
  Collector collector(*this);
  for (const ast::Stmt* statement : file.module.body) collector.visit(*statement);
  std::ranges::stable_sort(occurrences, {}, [](const Occurrence& o) { return o.span.begin; });

  for (Occurrence& occurrence : occurrences) {
    if (occurrence.form != Occurrence::Variable) continue;
    const Binding& binding = file.resolution.bindings[occurrence.node->as<ast::Name>().id];
    const Occurrence* first = declaration(occurrence.scope, occurrence.name);
    // In a class, `x = x` reads the `x` outside.
    const bool isBound = first && (first->statement != occurrence.statement ||
                                   (first->statement->kind != ast::Kind::Assign &&
                                    first->statement->kind != ast::Kind::AnnAssign));
    const bool isMember = binding.inClassBody && (occurrence.binds || isBound);
    if (!isMember) {
      if (binding.place == Binding::Global) occurrence.scope = 0;
      for (unsigned depth = binding.depth; depth; --depth)
        occurrence.scope = scopes[occurrence.scope].parent;
    }
    if (occurrence.binds)
      declarations_.try_emplace({occurrence.scope, occurrence.name}, &occurrence);
  }
  for (const Occurrence& occurrence : occurrences)
    if (occurrence.form == Occurrence::Member && occurrence.binds)
      if (const ast::ScopeId owner = classOfStore(*this, occurrence))
        declarations_.try_emplace({owner, occurrence.name}, &occurrence);
}

const Occurrence* Index::at(uint32_t offset) const {
  const auto next = std::ranges::upper_bound(occurrences, offset, {},
                                             [](const Occurrence& o) { return o.span.begin; });
  return next != occurrences.begin() && offset <= next[-1].span.end ? &next[-1] : nullptr;
}

const Occurrence* Index::declaration(ast::ScopeId scope, Symbol name) const {
  return declarations_.lookup({scope, name});
}

}  // namespace cutec::sema
