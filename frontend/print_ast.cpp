// Prints a statement on each line, with blocks indented and everything else in prefix form:
// `x = f(a + 1)` is `assign x (call f (+ a 1))`. A part that is absent is `-`.
#include <llvm/ADT/APInt.h>
#include <llvm/ADT/Twine.h>

#include "frontend/parse.h"
#include "frontend/walk.h"

namespace cutec {
namespace {

using namespace ast;

class Printer {
 public:
  explicit Printer(llvm::raw_ostream& out) : out_(out) {}

  void statements(Body body) {
    for (const Stmt* node : body) statement(*node);
  }

 private:
  // Each part prints a space before itself.

  void part(llvm::StringRef word) { out_ << ' ' << word; }
  void part(Symbol symbol) { part(symbol.str()); }
  template <class Item>
  void part(llvm::ArrayRef<Item> items) {
    for (const Item& item : items) part(item);
  }
  template <class... Parts>
  void group(const llvm::Twine& head, const Parts&... parts) {
    out_ << " (" << head;
    (part(parts), ...);
    out_ << ')';
  }
  // For a node that is only its children.
  struct Children {
    const Node& of;
  };
  void part(Children children) {
    forEachChild(children.of, [&](const Node& child) { part(&child); });
  }
  template <std::invocable Print>
  void part(const Print& print) {
    print();
  }

  static llvm::StringRef async(bool isAsync) { return isAsync ? "async " : ""; }
  static std::string real(double value) {
    const std::string text = fmt::format("{}", value);
    return text.find_first_not_of("0123456789") == std::string::npos ? text + ".0" : text;
  }
  static std::string dotted(llvm::ArrayRef<Symbol> path) {
    std::string text;
    for (const Symbol name : path) text += fmt::format("{}{}", text.empty() ? "" : ".", name);
    return text;
  }

  void part(const DictItem& x) { x.key ? group(":", x.key, x.value) : group("**", x.value); }
  void part(const ForClause& x) {
    group(async(x.isAsync) + "for", x.target, x.iterable, x.conditions);
  }
  void part(const Keyword& x) { x.name ? group("=", x.name, x.value) : group("**", x.value); }
  void part(const Arguments& x) {
    part(x.positional);
    part(x.keywords);
  }
  void part(const Parameter& x) {
    static constexpr std::array forms{"positional", "parameter", "*", "keyword", "**"};
    group(forms[x.form], x.name, x.annotation, x.defaultValue);
  }
  void part(const Alias& x) {
    x.renamed ? group("as", dotted(x.path), x.target) : part(dotted(x.path));
  }
  void part(const TypeParameter& x) { group("type", x.name, x.bound); }
  void part(const WithItem& x) { x.target ? group("as", x.manager, x.target) : part(x.manager); }

  void quoted(llvm::StringRef prefix, llvm::StringRef text) {
    out_ << ' ' << prefix << '"';
    out_.write_escaped(text, true) << '"';
  }

  void integer(const Integer& node) {
    out_ << ' ';
    if (node.bigWords.empty()) {
      out_ << node.value;
    } else {
      llvm::APInt(64 * node.bigWords.size(), node.bigWords).print(out_, false);
    }
  }

  void part(const Node* node) {
    if (!node) return part("-");
    const Children children{*node};
    switch (node->kind) {
      case Kind::Name: return part(node->as<Name>().symbol);
      case Kind::Constant:
        return part(std::array{"None", "True", "False", "..."}[node->as<Constant>().which]);
      case Kind::Integer: return integer(node->as<Integer>());
      case Kind::Float: return part(real(node->as<Float>().value));
      case Kind::Imaginary: return part(real(node->as<Imaginary>().value) + "j");
      case Kind::String: return quoted("", node->as<String>().value);
      case Kind::Bytes: return quoted("b", node->as<Bytes>().value);
      case Kind::FormatString: return group("format", children);
      case Kind::FormatField: {
        const char conversion = node->as<FormatField>().conversion;
        return group(conversion ? fmt::format("field!{}", conversion) : "field", children);
      }
      case Kind::Tuple: return group("tuple", children);
      case Kind::List: return group("list", children);
      case Kind::Set: return group("set", children);
      case Kind::Dict: return group("dict", node->as<Dict>().items);
      case Kind::Comprehension: {
        static constexpr std::array forms{"list-of", "set-of", "dict-of", "generator"};
        const auto& x = node->as<Comprehension>();
        return x.key ? group(forms[x.form], x.key, x.value, x.clauses)
                     : group(forms[x.form], x.value, x.clauses);
      }
      case Kind::Starred: return group("*", children);
      case Kind::Attribute: return group(".", children, node->as<Attribute>().name);
      case Kind::Subscript: return group("index", children);
      case Kind::Slice: {
        const auto& x = node->as<Slice>();
        return group("slice", x.start, x.stop, x.step);
      }
      case Kind::Call: return group("call", node->as<Call>().callee, node->as<Call>().arguments);
      case Kind::Unary: return group(spelling(node->as<Unary>().op), children);
      case Kind::Binary: return group(spelling(node->as<Binary>().op), children);
      case Kind::Logical: return group(node->as<Logical>().isAnd ? "and" : "or", children);
      case Kind::Compare: {
        const auto& x = node->as<Compare>();
        return group("compare", x.operands.front(), [&] {
          for (const auto [op, operand] : llvm::zip(x.ops, x.operands.drop_front())) {
            part(spelling(op));
            part(operand);
          }
        });
      }
      case Kind::Conditional: {
        const auto& x = node->as<Conditional>();
        return group("if", x.condition, x.ifTrue, x.ifFalse);
      }
      case Kind::Walrus: return group(":=", children);
      case Kind::Lambda: {
        const Code& code = node->as<Lambda>().code;
        return group("lambda", code.parameters, code.body[0]->as<Return>().value);
      }
      case Kind::Yield: return group(node->as<Yield>().isFrom ? "yield from" : "yield", children);
      case Kind::Await: return group("await", children);
      case Kind::ValuePattern: return group("value", children);
      case Kind::CapturePattern:
        return group("capture", node->as<CapturePattern>().pattern,
                     node->as<CapturePattern>().target);
      case Kind::StarPattern: return group("*", node->as<StarPattern>().target);
      case Kind::SequencePattern: return group("sequence", children);
      case Kind::MappingPattern: return group("mapping", children);
      case Kind::ClassPattern: {
        const auto& x = node->as<ClassPattern>();
        return group("class", x.type, x.positional, [&] {
          for (const auto [name, pattern] : llvm::zip(x.keywordNames, x.keywordPatterns)) {
            group("=", name, pattern);
          }
        });
      }
      case Kind::OrPattern: return group("|", children);
      default: return part("<invalid>");
    }
  }

  template <class... Parts>
  void line(const llvm::Twine& head, const Parts&... parts) {
    out_.indent(2 * depth_) << head;
    (part(parts), ...);
    out_ << '\n';
  }
  // A clause with no body is left out.
  template <class... Parts>
  void clause(Body body, const llvm::Twine& head, const Parts&... parts) {
    if (body.empty()) return;
    line(head, parts...);
    ++depth_;
    statements(body);
    --depth_;
  }
  void decorators(Exprs all) {
    for (const Expr* decorator : all) line("@", decorator);
  }

  void ifStatement(const If& node, llvm::StringRef keyword) {
    clause(node.body, keyword, node.condition);
    if (node.otherwise.size() == 1 && node.otherwise[0]->kind == Kind::If) {
      return ifStatement(node.otherwise[0]->as<If>(), "elif");
    }
    clause(node.otherwise, "else");
  }

  void statement(const Stmt& node) {
    const Children children{node};
    switch (node.kind) {
      case Kind::Assign: return line("assign", children);
      case Kind::AugAssign: return line(spelling(node.as<AugAssign>().op) + "=", children);
      case Kind::AnnAssign: return line("annotate", children);
      case Kind::Delete: return line("del", children);
      case Kind::Pass: return line("pass");
      case Kind::Break: return line("break");
      case Kind::Continue: return line("continue");
      case Kind::Return: return line("return", children);
      case Kind::Raise: return line("raise", children);
      case Kind::Assert: return line("assert", children);
      case Kind::Import: return line("import", node.as<Import>().aliases);
      case Kind::ImportFrom: {
        const auto& x = node.as<ImportFrom>();
        const std::string module = std::string(x.level, '.') + dotted(x.module);
        return line("from", module, x.aliases.empty() ? "import *" : "import", x.aliases);
      }
      case Kind::Global: return line("global", children);
      case Kind::Nonlocal: return line("nonlocal", children);
      case Kind::TypeAlias: {
        const auto& x = node.as<TypeAlias>();
        return line("type", x.target, x.typeParameters, x.value);
      }
      case Kind::If: return ifStatement(node.as<If>(), "if");
      case Kind::While: {
        const auto& x = node.as<While>();
        clause(x.body, "while", x.condition);
        return clause(x.otherwise, "else");
      }
      case Kind::For: {
        const auto& x = node.as<For>();
        clause(x.body, async(x.isAsync) + "for", x.target, x.iterable);
        return clause(x.otherwise, "else");
      }
      case Kind::With: {
        const auto& x = node.as<With>();
        return clause(x.body, async(x.isAsync) + "with", x.items);
      }
      case Kind::Try: {
        const auto& x = node.as<Try>();
        clause(x.body, "try");
        for (const Handler& handler : x.handlers) {
          clause(handler.body, x.isStar ? "except*" : "except", handler.type, handler.target);
        }
        clause(x.otherwise, "else");
        return clause(x.finally, "finally");
      }
      case Kind::Match:
        line("match", node.as<Match>().subject);
        ++depth_;
        for (const Case& x : node.as<Match>().cases) clause(x.body, "case", x.pattern, x.guard);
        --depth_;
        return;
      case Kind::FunctionDef: {
        const auto& x = node.as<FunctionDef>();
        decorators(x.decorators);
        return clause(x.code.body, async(x.code.isAsync) + "def", x.target, x.typeParameters,
                      x.code.parameters, x.code.returns);
      }
      case Kind::ClassDef: {
        const auto& x = node.as<ClassDef>();
        decorators(x.decorators);
        return clause(x.body, "class", x.target, x.typeParameters, x.arguments);
      }
      default: return line("do", children);
    }
  }

  llvm::raw_ostream& out_;
  unsigned depth_ = 0;
};

}  // namespace

void printAst(const ast::Module& module, const Sources& /*sources*/, llvm::raw_ostream& out) {
  Printer(out).statements(module.body);
}

}  // namespace cutec
