// A store is a heading, a count, that many entries, and their trees. A tree is its symbols and then
// its fields, parents first.
#include "frontend/stored_trees.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Support/xxhash.h>

namespace cutec {
namespace {

using namespace ast;

struct Entry {
  uint64_t textHash;
  uint64_t treeHash;
  uint32_t begin;  // From the end of the entries.
  uint32_t size;
};

// Another version may have other nodes.
constexpr llvm::StringLiteral heading = "cutec " CUTEC_VERSION "\n";
constexpr uint8_t noNode = UINT8_MAX;

// Calls `use` with every member of this kind of node.
template <class Use>
auto withMembers(Kind kind, Use use) {
  switch (kind) {
    case Kind::Invalid: return use.template operator()<Invalid>();
    case Kind::Name: return use(&Name::symbol, &Name::id);
    case Kind::Constant: return use(&Constant::which);
    case Kind::Integer: return use(&Integer::value, &Integer::bigWords);
    case Kind::Float: return use(&Float::value);
    case Kind::Imaginary: return use(&Imaginary::value);
    case Kind::String: return use(&String::value);
    case Kind::Bytes: return use(&Bytes::value);
    case Kind::FormatString: return use(&FormatString::parts);
    case Kind::FormatField:
      return use(&FormatField::value, &FormatField::conversion, &FormatField::spec);
    case Kind::Tuple: return use(&Tuple::items);
    case Kind::List: return use(&List::items);
    case Kind::Set: return use(&Set::items);
    case Kind::Dict: return use(&Dict::items);
    case Kind::Comprehension:
      return use(&Comprehension::form, &Comprehension::key, &Comprehension::value,
                 &Comprehension::clauses, &Comprehension::scope);
    case Kind::Starred: return use(&Starred::value);
    case Kind::Attribute: return use(&Attribute::object, &Attribute::name, &Attribute::nameSpan);
    case Kind::Subscript: return use(&Subscript::object, &Subscript::index);
    case Kind::Slice: return use(&Slice::start, &Slice::stop, &Slice::step);
    case Kind::Call: return use(&Call::callee, &Call::arguments);
    case Kind::Unary: return use(&Unary::op, &Unary::operand);
    case Kind::Binary: return use(&Binary::op, &Binary::left, &Binary::right);
    case Kind::Logical: return use(&Logical::isAnd, &Logical::operands);
    case Kind::Compare: return use(&Compare::ops, &Compare::operands);
    case Kind::Conditional:
      return use(&Conditional::condition, &Conditional::ifTrue, &Conditional::ifFalse);
    case Kind::Walrus: return use(&Walrus::target, &Walrus::value);
    case Kind::Lambda: return use(&Lambda::code);
    case Kind::Yield: return use(&Yield::value, &Yield::isFrom);
    case Kind::Await: return use(&Await::value);
    case Kind::ExprStatement: return use(&ExprStatement::value);
    case Kind::Assign: return use(&Assign::targets, &Assign::value);
    case Kind::AugAssign: return use(&AugAssign::target, &AugAssign::op, &AugAssign::value);
    case Kind::AnnAssign: return use(&AnnAssign::target, &AnnAssign::annotation, &AnnAssign::value);
    case Kind::Delete: return use(&Delete::targets);
    case Kind::Pass: return use.template operator()<Pass>();
    case Kind::Break: return use.template operator()<Break>();
    case Kind::Continue: return use.template operator()<Continue>();
    case Kind::Return: return use(&Return::value);
    case Kind::Raise: return use(&Raise::exception, &Raise::cause);
    case Kind::Assert: return use(&Assert::condition, &Assert::message);
    case Kind::Import: return use(&Import::aliases);
    case Kind::ImportFrom:
      return use(&ImportFrom::level, &ImportFrom::module, &ImportFrom::aliases);
    case Kind::Global: return use(&Global::names);
    case Kind::Nonlocal: return use(&Nonlocal::names);
    case Kind::TypeAlias:
      return use(&TypeAlias::target, &TypeAlias::typeParameters, &TypeAlias::value);
    case Kind::If: return use(&If::condition, &If::body, &If::otherwise);
    case Kind::While: return use(&While::condition, &While::body, &While::otherwise);
    case Kind::For:
      return use(&For::target, &For::iterable, &For::body, &For::otherwise, &For::isAsync);
    case Kind::With: return use(&With::items, &With::body, &With::isAsync);
    case Kind::Try:
      return use(&Try::body, &Try::handlers, &Try::otherwise, &Try::finally, &Try::isStar);
    case Kind::Match: return use(&Match::subject, &Match::cases);
    case Kind::FunctionDef:
      return use(&FunctionDef::decorators, &FunctionDef::target, &FunctionDef::typeParameters,
                 &FunctionDef::code);
    case Kind::ClassDef:
      return use(&ClassDef::decorators, &ClassDef::target, &ClassDef::typeParameters,
                 &ClassDef::arguments, &ClassDef::body, &ClassDef::scope);
    case Kind::ValuePattern: return use(&ValuePattern::value);
    case Kind::CapturePattern: return use(&CapturePattern::pattern, &CapturePattern::target);
    case Kind::StarPattern: return use(&StarPattern::target);
    case Kind::SequencePattern: return use(&SequencePattern::items);
    case Kind::MappingPattern:
      return use(&MappingPattern::keys, &MappingPattern::values, &MappingPattern::rest);
    case Kind::ClassPattern:
      return use(&ClassPattern::type, &ClassPattern::positional, &ClassPattern::keywordNames,
                 &ClassPattern::keywordPatterns);
    case Kind::OrPattern: return use(&OrPattern::alternatives);
  }
  llvm_unreachable("a store's kinds are checked by its hashes");
}

// The fields of the structs that are not nodes, which reading and writing take in one order.
template <class Stream>
struct Parts {
  template <class... Field>
  void fields(Field&... all) {
    (static_cast<Stream*>(this)->field(all), ...);
  }

  // clang-format off
  void field(DictItem& x) { auto& [a, b] = x; fields(a, b); }
  void field(ForClause& x) { auto& [a, b, c, d] = x; fields(a, b, c, d); }
  void field(Keyword& x) { auto& [a, b, c] = x; fields(a, b, c); }
  void field(Arguments& x) { auto& [a, b] = x; fields(a, b); }
  void field(Parameter& x) { auto& [a, b, c, d] = x; fields(a, b, c, d); }
  void field(Code& x) { auto& [a, b, c, d, e, f, g] = x; fields(a, b, c, d, e, f, g); }
  void field(Alias& x) { auto& [a, b, c, d] = x; fields(a, b, c, d); }
  void field(TypeParameter& x) { auto& [a, b] = x; fields(a, b); }
  void field(WithItem& x) { auto& [a, b] = x; fields(a, b); }
  void field(Handler& x) { auto& [a, b, c] = x; fields(a, b, c); }
  void field(Case& x) { auto& [a, b, c] = x; fields(a, b, c); }
  void field(Scope& x) { auto& [a, b, c, d, e] = x; fields(a, b, c, d, e); }
  void field(Resolution& x) { auto& [a, b] = x; fields(a, b); }
  // clang-format on
  void field(ParsedFile& x) {
    fields(x.module.body, x.module.nameCount, x.module.scopeCount, x.resolution);
  }
};

// Stored as its bytes.
template <class T>
concept Plain = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::same_as<T, Binding> ||
                std::same_as<T, Entry>;

class Writer : public Parts<Writer> {
 public:
  using Parts::field;

  template <Plain T>
  void field(T value) {
    static_assert(std::has_unique_object_representations_v<T> || std::is_floating_point_v<T>);
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void field(Span span) { fields(span.begin, span.end); }
  void field(llvm::StringRef text) {
    field(static_cast<uint32_t>(text.size()));
    bytes += text;
  }
  void field(Symbol symbol) {
    field(symbol ? symbols.try_emplace(symbol, symbols.size() + 1).first->second : 0);
  }
  template <class T>
  void field(llvm::ArrayRef<T> items) {
    field(static_cast<uint32_t>(items.size()));
    for (T item : items) field(item);
  }
  template <class T>
  void field(const std::vector<T>& items) {
    field(llvm::ArrayRef(items));
  }
  void field(const Node* node) {
    if (!node) return field(noNode);
    fields(node->kind, node->span);
    withMembers(node->kind, [&]<class T, class... Field>(Field T::*... member) {
      static_assert(!requires(Field... all) { T{{}, all..., {}}; }, "a member is left out");
      [[maybe_unused]] T copy = node->as<T>();
      fields(copy.*member...);
    });
  }

  std::string bytes;
  // Numbered from 1.
  llvm::MapVector<Symbol, uint32_t> symbols;
};

class Reader : public Parts<Reader> {
 public:
  Reader(const char* tree, Module& module) : next_(tree), module_(module) {
    symbols_.resize(read<uint32_t>() + 1);
    for (Symbol& symbol : llvm::drop_begin(symbols_)) symbol = Symbol(read<llvm::StringRef>());
  }

  using Parts::field;

  template <Plain T>
  void field(T& value) {
    std::memcpy(&value, next_, sizeof value);
    next_ += sizeof value;
  }
  void field(Span& span) { span = {module_.file, read<uint32_t>(), read<uint32_t>()}; }
  void field(llvm::StringRef& text) {
    const auto size = read<uint32_t>();
    text = {std::exchange(next_, next_ + size), size};
  }
  void field(Symbol& symbol) { symbol = symbols_[read<uint32_t>()]; }
  template <class T>
  void field(llvm::ArrayRef<T>& items) {
    const auto size = read<uint32_t>();
    T* first = size ? module_.arena.Allocate<T>(size) : nullptr;
    for (uint32_t i = 0; i < size; ++i) field(*new (first + i) T);
    items = {first, size};
  }
  template <class T>
  void field(std::vector<T>& items) {
    items.resize(read<uint32_t>());
    for (T& item : items) field(item);
  }
  template <std::derived_from<Node> T>
  void field(const T*& node) {
    node = static_cast<const T*>(readNode());
  }

 private:
  template <class T>
  T read() {
    T value;
    field(value);
    return value;
  }

  const Node* readNode() {
    const auto kind = read<uint8_t>();
    if (kind == noNode) return nullptr;
    return withMembers(Kind{kind}, [&]<class T, class... Field>(Field T::*... member) -> Node* {
      T* node = new (module_.arena.Allocate<T>()) T;
      node->kind = T::nodeKind;
      fields(node->span, node->*member...);
      return node;
    });
  }

  const char* next_;
  Module& module_;
  std::vector<Symbol> symbols_;
};

std::string writeTree(ParsedFile& parsed) {
  Writer tree;
  tree.field(parsed);
  Writer symbols;
  symbols.field(static_cast<uint32_t>(tree.symbols.size()));
  for (const auto& [symbol, number] : tree.symbols) symbols.field(symbol.str());
  return symbols.bytes + tree.bytes;
}

// Empty if the text has no tree, or a damaged one.
llvm::StringRef findTree(llvm::StringRef store, llvm::StringRef text) {
  uint32_t count = 0;
  if (!store.consume_front(heading) || store.size() < sizeof count) return {};
  std::memcpy(&count, store.data(), sizeof count);
  llvm::StringRef entries = store.substr(sizeof count, count * sizeof(Entry));
  const llvm::StringRef trees = store.drop_front(sizeof count + entries.size());
  const uint64_t textHash = llvm::xxh3_64bits(text);
  for (Entry entry; entries.size() >= sizeof entry; entries = entries.drop_front(sizeof entry)) {
    std::memcpy(&entry, entries.data(), sizeof entry);
    if (entry.textHash != textHash) continue;
    const llvm::StringRef tree = trees.substr(entry.begin, entry.size);
    if (tree.size() == entry.size && llvm::xxh3_64bits(tree) == entry.treeHash) return tree;
  }
  return {};
}

}  // namespace

std::string storeTrees(const Sources& sources) {
  std::vector<Entry> entries;
  std::string trees;
  for (const SourceFile& file : sources.files()) {
    const std::unique_ptr<ParsedFile> parsed = parse(file);
    if (!parsed->diagnostics.empty()) continue;
    const std::string tree = writeTree(*parsed);
    entries.emplace_back(llvm::xxh3_64bits(file.text()), llvm::xxh3_64bits(tree), trees.size(),
                         tree.size());
    trees += tree;
  }
  Writer store;
  store.field(entries);
  return heading.str() + store.bytes + trees;
}

std::unique_ptr<ParsedFile> loadTree(llvm::StringRef store, const SourceFile& file) {
  const llvm::StringRef tree = findTree(store, file.text());
  if (tree.empty()) return nullptr;
  auto parsed = std::make_unique<ParsedFile>();
  parsed->module.file = file.id();
  Reader(tree.data(), parsed->module).field(*parsed);
  return parsed;
}

}  // namespace cutec
