#include <algorithm>
#include <cctype>
#include <charconv>

#include "runtime/sim/ptx/syntax.h"
#include "runtime/sim/text.h"

namespace cutec::sim::ptx {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool inWord(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) || c == '_' || c == '$' || c == '%' ||
         c == '.';
}

// C's precedence, or 0 for no operator. `<` and `>` start the shifts.
int bindingOf(char operation) {
  constexpr std::string_view levels[] = {"|", "^", "&", "<>", "+-", "*/%"};
  for (int level = 0; level < std::ssize(levels); ++level)
    if (levels[level].find(operation) != std::string_view::npos) return level + 1;
  return 0;
}

uint64_t applied(char operation, uint64_t a, uint64_t b) {
  switch (operation) {
    case '|': return a | b;
    case '^': return a ^ b;
    case '&': return a & b;
    case '<': return a << b % 64;
    case '>': return static_cast<int64_t>(a) >> b % 64;
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    case '%': return a % b;
    default: return ~b == 0 ? -a : static_cast<int64_t>(a) / static_cast<int64_t>(b);
  }
}

class Parser {
 public:
  explicit Parser(std::string_view source) : source_(source) { next(); }

  Module parseModule() {
    while (!token_.empty()) {
      if (accept(".version") || accept(".address_size")) {
        next();
      } else if (accept(".target")) {
        do next();
        while (accept(","));
      } else if (accept(".pragma")) {
        parsePragma();
      } else if (accept(".file")) {
        parseFile();
      } else if (accept(".section")) {
        while (!accept("}")) takeToken();
      } else {
        parseDefinition();
      }
    }
    return std::move(module_);
  }

 private:
  [[noreturn]] void fail(std::string_view expected) {
    const auto line = 1 + std::ranges::count(source_.substr(0, end_), '\n');
    const std::string message = text("the simulator cannot read line ", line,
                                     " of the PTX: expected ", expected, ", not `", token_, "`");
    // The names of the files come last.
    while (!token_.empty()) {
      const std::string_view directive = takeToken();
      if (directive == ".file") parseFile();
      if (directive == ".pragma") parsePragma();
    }
    throw Report{"unsupported", message, module_.place(loc_)};
  }

  void skipBlanks() {
    while (end_ < source_.size()) {
      const std::string_view rest = source_.substr(end_);
      if (std::isspace(static_cast<unsigned char>(rest[0]))) {
        ++end_;
      } else if (rest.starts_with("//")) {
        end_ += std::min(rest.find('\n'), rest.size());
      } else if (rest.starts_with("/*")) {
        end_ += std::min(rest.find("*/", 2), rest.size() - 2) + 2;
      } else {
        break;
      }
    }
  }

  void next() {
    skipBlanks();
    const std::string_view rest = source_.substr(end_);
    auto at = [&](size_t index) { return index < rest.size() ? rest[index] : '\0'; };
    size_t length = 1;
    if (at(0) == '"') {
      while (at(length) && at(length) != '"') length += at(length) == '\\' ? 2 : 1;
      ++length;
    } else if (inWord(at(0))) {
      const bool decimal = isDigit(at(0)) && (at(0) != '0' || at(1) == '.');
      // A directive ends at the next dot, as in `.reg.b32`; an opcode keeps its modifiers.
      while (true) {
        const char c = at(length);
        const bool signsExponent =
            (c == '-' || c == '+') && decimal && std::tolower(at(length - 1)) == 'e';
        if (c == ':' && at(length + 1) == ':') {
          length += 2;
        } else if ((inWord(c) && !(c == '.' && at(0) == '.')) || signsExponent) {
          ++length;
        } else {
          break;
        }
      }
    }
    token_ = rest.substr(0, length);
    end_ += token_.size();
  }

  std::string_view takeToken() {
    if (token_.empty()) fail("more text");
    const std::string_view token = token_;
    next();
    return token;
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    next();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(text("`", token, "`"));
  }

  bool atDirective() const { return token_.starts_with('.'); }
  bool atNumber() const { return !token_.empty() && isDigit(token_[0]); }
  bool atName() const {
    return !token_.empty() && inWord(token_[0]) && !atNumber() && !atDirective();
  }

  std::string_view parseName() {
    if (!atName()) fail("a name");
    return takeToken();
  }

  Operand parseNumber() {
    std::string_view digits = token_;
    const int prefix = digits.size() > 1 && digits[0] == '0' ? std::tolower(digits[1]) : 0;
    Operand number{prefix == 'f'   ? Operand::Float32
                   : prefix == 'd' ? Operand::Float64
                                   : Operand::Integer};
    const bool hex = prefix == 'x' || number.kind != Operand::Integer;
    if (hex || prefix == 'b') digits.remove_prefix(2);
    if (digits.ends_with('U')) digits.remove_suffix(1);

    std::from_chars_result result;
    if (!hex && digits.find_first_of(".eE") != digits.npos) {
      double value = 0;
      result = std::from_chars(digits.begin(), digits.end(), value);
      number = {.kind = Operand::Float64, .value = bitsOf(value)};
    } else {
      const int base = hex ? 16 : prefix == 'b' ? 2 : prefix ? 8 : 10;
      result = std::from_chars(digits.begin(), digits.end(), number.value, base);
    }
    if (result.ec != std::errc() || result.ptr != digits.end()) fail("a number");
    next();
    return number;
  }

  uint32_t parseCount() { return static_cast<uint32_t>(parseNumber().value); }

  std::string parseString() {
    if (token_.size() < 2 || token_[0] != '"') fail("a string");
    const std::string_view quoted = takeToken();
    std::string value;
    for (size_t i = 1; i + 1 < quoted.size(); ++i) {
      if (quoted[i] != '\\') {
        value += quoted[i];
      } else if (isDigit(quoted[++i])) {
        const std::string_view digits = quoted.substr(i, 3);
        unsigned char byte = 0;
        i += std::from_chars(digits.begin(), digits.end(), byte, 8).ptr - digits.begin() - 1;
        value += static_cast<char>(byte);
      } else {
        const size_t escape = std::string_view("bfnrt").find(quoted[i]);
        value += escape == quoted.npos ? quoted[i] : "\b\f\n\r\t"[escape];
      }
    }
    return value;
  }

  void parseFile() {
    std::string& path = module_.files[parseCount()];
    path = parseString();
    if (token_.starts_with('"')) {
      const std::string name = parseString();
      path = name.starts_with('/') || path.empty() ? name : path + "/" + name;
    }
    while (accept(",")) next();
  }

  void parsePragma() {
    std::vector<std::string> words;
    do words.push_back(parseString());
    while (accept(","));
    accept(";");
    module_.annotate(words);
  }

  void parseLoc() {
    const Loc loc{parseCount(), parseCount(), parseCount()};
    if (loc.line != 0) loc_ = loc;
    loc_.isExact = loc.line != 0;
    if (firstLoc_.line == 0) firstLoc_ = loc;
    while (accept(",")) {
      if (accept("inlined_at")) {
        for (int i = 0; i < 3; ++i) parseCount();
      } else {
        expect("function_name");
        parseOperand();
      }
    }
  }

  std::vector<Operand> parseOperands(std::string_view closer) {
    std::vector<Operand> operands;
    if (accept(closer)) return operands;
    do operands.push_back(parseOperand());
    while (accept(","));
    expect(closer);
    return operands;
  }

  Operand parseTerm() {
    if (accept("[")) return {.kind = Operand::Address, .items = parseOperands("]")};
    if (accept("{")) return {.kind = Operand::Vector, .items = parseOperands("}")};
    if (accept("(")) {
      std::vector<Operand> items = parseOperands(")");
      if (items.size() == 1 && items[0].kind == Operand::Integer) return items[0];
      return {.kind = Operand::List, .items = std::move(items)};
    }
    if (accept("!")) return {.negated = true, .name = parseName()};
    if (accept("WARP_SZ")) return {.kind = Operand::Integer, .value = 32};
    if (accept("~")) return {.kind = Operand::Integer, .value = ~parseInteger()};
    if (accept("-")) {
      Operand number = token_ == "(" ? parseTerm() : parseNumber();
      const FloatFormat& format = number.kind == Operand::Float32 ? f32Format : f64Format;
      number.value =
          number.kind == Operand::Integer ? -number.value : number.value ^ format.signBit();
      return number;
    }
    return atNumber() ? parseNumber() : Operand{.name = parseName()};
  }

  Operand parseOperand() {
    Operand operand = parseTerm();
    if (operand.kind == Operand::Name && accept("|"))
      return {.kind = Operand::Pair, .items = {std::move(operand), parseTerm()}};
    operand.value = parseOperations(operand.value, 1);
    return operand;
  }

  uint64_t parseInteger() {
    const Operand term = parseTerm();
    if (term.kind != Operand::Integer) fail("an integer before this");
    return term.value;
  }

  // The rest of a constant expression, as far as its operators bind at least that tightly.
  uint64_t parseOperations(uint64_t left, int least) {
    for (int binding; token_.size() == 1 && (binding = bindingOf(token_[0])) >= least;) {
      const char operation = takeToken()[0];
      if (operation == '<' || operation == '>') expect({&operation, 1});
      const uint64_t right = parseOperations(parseInteger(), binding + 1);
      if ((operation == '/' || operation == '%') && right == 0) fail("a divisor other than 0");
      left = applied(operation, left, right);
    }
    return left;
  }

  // The state space, alignment and type before the names.
  Variable parseVariableType() {
    Variable variable;
    std::optional<Space> space;
    bool pointer = false;
    unsigned length = 1;
    while (atDirective()) {
      const std::string_view word = token_.substr(1);
      if (accept(".align")) {
        const uint32_t alignment = parseCount();
        if (!pointer) variable.alignment = alignment;
        continue;
      }
      if (auto type = parseType(word)) {
        variable.type = *type;
      } else if (auto named = parseSpace(word)) {
        if (!space) space = named;
      } else if (word == "ptr") {
        pointer = true;
      } else if (word == "v2" || word == "v4") {
        length = word[1] - '0';
      } else {
        break;
      }
      next();
    }
    if (!space || variable.type.bits == 0) fail("a state space and a type");
    variable.space = *space;
    variable.size = uint64_t{variable.type.bytes()} * length;
    variable.alignment = std::max<uint32_t>(variable.alignment, variable.size);
    return variable;
  }

  Variable parseDeclarator(Variable variable) {
    variable.name = parseName();
    if (accept("<")) {
      variable.range = parseCount();
      expect(">");
    }
    while (accept("[")) {
      variable.size *= atNumber() ? parseNumber().value : 0;
      expect("]");
    }
    if (accept("=")) {
      variable.initializer = accept("{") ? parseOperands("}") : std::vector{parseOperand()};
      variable.size = std::max(variable.size, variable.initializer.size() * variable.type.bytes());
    }
    return variable;
  }

  void parseDeclaration(std::vector<Variable>& variables, bool external) {
    Variable type = parseVariableType();
    type.external = external;
    do variables.push_back(parseDeclarator(type));
    while (accept(","));
    expect(";");
  }

  std::vector<Variable> parseParameters() {
    std::vector<Variable> parameters;
    if (!accept("(") || accept(")")) return parameters;
    do parameters.push_back(parseDeclarator(parseVariableType()));
    while (accept(","));
    expect(")");
    return parameters;
  }

  void parseDefinition() {
    const bool external = accept(".extern");
    while (accept(".visible") || accept(".weak") || accept(".common")) continue;
    Function function;
    function.isEntry = accept(".entry");
    if (!function.isEntry && !accept(".func")) return parseDeclaration(module_.variables, external);

    function.results = parseParameters();
    function.name = parseName();
    function.parameters = parseParameters();
    while (atDirective()) {
      Dim3& extents = function.directives[takeToken()] = {1, 1, 1};
      if (atNumber()) extents.x = parseCount();
      if (accept(",")) extents.y = parseCount();
      if (accept(",")) extents.z = parseCount();
    }
    if (accept(";")) return;

    loc_ = firstLoc_ = {};
    expect("{");
    function.body = parseScope();
    function.firstLoc = firstLoc_;
    module_.functions[function.name] = std::move(function);
  }

  Statement parseScope() {
    Statement scope{Statement::Scope};
    while (!accept("}")) {
      if (accept(".loc")) {
        parseLoc();
      } else if (accept(".pragma")) {
        while (!accept(";")) takeToken();
      } else if (!accept(";")) {
        scope.body.push_back(parseStatement());
      }
    }
    return scope;
  }

  Statement parseStatement() {
    if (accept("{")) return parseScope();
    Statement statement{.loc = loc_};
    if (atDirective()) {
      statement.kind = Statement::Declaration;
      parseDeclaration(statement.variables, false);
      return statement;
    }
    if (accept("@")) statement.guard = parseTerm();
    statement.name = parseName();
    if (accept(":")) statement.kind = Statement::Label;
    if (statement.kind != Statement::Label || accept(".branchtargets"))
      statement.operands = parseOperands(";");
    return statement;
  }

  std::string_view source_;
  std::string_view token_;
  size_t end_ = 0;
  Loc loc_;
  Loc firstLoc_;
  Module module_;
};

}  // namespace

Module parse(std::string_view source) { return Parser(source).parseModule(); }

}  // namespace cutec::sim::ptx
