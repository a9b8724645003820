#include "runtime/operators/epilogue.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <deque>
#include <mutex>
#include <numbers>
#include <sstream>

#include "runtime/operators/cache.h"
#include "runtime/operators/compiler.h"

namespace cutec::ops {
namespace {

// One of cutec.kernels.functions.
struct Function {
  std::string_view name;
  size_t least = 1;  // Arguments.
  size_t most = 1;
  Reduction reduction = Reduction::None;       // When it has one argument.
  std::array<std::string_view, 3> keywords{};  // For each position.
};

// clang-format off
constexpr Function functions[] = {
    {"abs"}, {"cos"}, {"erf"}, {"exp"}, {"exp2"}, {"gelu"}, {"gelu_tanh"}, {"hardsigmoid"},
    {"hardswish"}, {"identity"}, {"log"}, {"log2"}, {"neg"}, {"reciprocal"}, {"relu"}, {"rsqrt"},
    {"sigmoid"}, {"silu"}, {"sin"}, {"softplus"}, {"sqrt"}, {"square"}, {"tanh"},
    {"elu", 1, 2, {}, {"", "alpha"}}, {"leaky_relu", 1, 2, {}, {"", "negative_slope"}},
    {"clamp", 2, 3, {}, {"", "min", "max"}},
    {"add", 2, 2}, {"sub", 2, 2}, {"mul", 2, 2}, {"div", 2, 2}, {"pow", 2, 2},
    {"maximum", 2, 2}, {"minimum", 2, 2},
    {"sum", 1, 1, Reduction::Sum}, {"max", 1, 2, Reduction::Max}, {"min", 1, 2, Reduction::Min},
    {"amax", 1, 1, Reduction::Max}, {"amin", 1, 1, Reduction::Min},
};
// clang-format on

constexpr std::string_view modules[] = {"", "torch.", "torch.nn.functional.", "F.", "math."};

const Function* findFunction(std::string_view name) {
  const size_t start = name.rfind('.') + 1;
  const auto* found = std::ranges::find(functions, name.substr(start), &Function::name);
  return found != std::end(functions) && std::ranges::count(modules, name.substr(0, start))
             ? found
             : nullptr;
}

std::optional<double> findConstant(std::string_view name) {
  using Limits = std::numeric_limits<double>;
  static constexpr std::pair<std::string_view, double> constants[] = {{"pi", std::numbers::pi},
                                                                      {"e", std::numbers::e},
                                                                      {"tau", 2 * std::numbers::pi},
                                                                      {"inf", Limits::infinity()},
                                                                      {"nan", Limits::quiet_NaN()}};
  const size_t start = name.rfind('.') + 1;
  const std::string_view module = name.substr(0, start);
  if (module != "math." && module != "torch." && module != "numpy.") return {};
  for (const auto& [known, number] : constants)
    if (name.substr(start) == known) return number;
  return {};
}

std::string numberText(double value) {
  char digits[32];
  const std::string text(
      digits, std::to_chars(digits, std::end(digits), value, std::chars_format::scientific).ptr);
  return std::isfinite(value) ? "(" + text + ")" : "float('" + text + "')";
}

// Turns the steps that `cutec epilogue` prints into a function of our own words.
class Translator {
 public:
  explicit Translator(const Closure& closure) : closure_(closure) {}

  Status translate(const std::string& description) {
    std::istringstream lines(description);
    for (std::string line; std::getline(lines, line);) {
      std::istringstream words(line);
      std::string kind, word;
      words >> kind >> word;
      std::vector<Value> operands;
      for (size_t step = 0; words >> step;) {
        if (step >= steps_.size()) return unreadable();
        operands.push_back(steps_[step]);
      }
      Value value;
      CUTEC_TRY(translateStep(kind, word, operands, value));
      steps_.push_back(std::move(value));
    }
    return {};
  }

  EpilogueFunction function;

 private:
  struct Value {
    std::string text;
    Reduction reduction = Reduction::None;
    std::string keyword;
    bool isNumber = false;
    bool isWord = false;  // Then `text` is the user's, and is only compared.
  };

  static Status unreadable() {
    return {CompileError, "the compiler's version does not match this library's"};
  }

  Status translateStep(std::string_view kind, const std::string& word,
                       const std::vector<Value>& operands, Value& value) {
    if (kind == "call") return call(word, operands, value);
    if (kind == "free") return constant(word, value);
    if (kind == "output" && operands.size() == 1) return output(word, operands[0]);
    if (kind == "word") {
      value = {.text = word, .isWord = true};
    } else if (kind == "keyword" && operands.size() == 1) {
      value = operands[0];
      value.keyword = word;
    } else if (kind == "number") {
      double number = 0;
      std::from_chars(std::to_address(word.begin()), std::to_address(word.end()), number);
      value = {.text = numberText(number), .isNumber = true};
    } else if (kind != "input") {
      return unreadable();
    } else if (steps_.empty()) {
      value.text = "accum";
    } else {
      value.text = EpilogueFunction::inputName(function.parameters.size(), word);
      function.parameters.push_back({.name = word, .isInput = true});
    }
    return {};
  }

  Status constant(const std::string& name, Value& value) const {
    const auto found = closure_.find(name);
    const double* own = found == closure_.end() ? nullptr : std::get_if<double>(&found->second);
    const std::optional<double> number = own ? *own : findConstant(resolve(name));
    if (!number)
      return refuse("the epilogue reads '", name,
                    "', which is not a parameter, an earlier variable or a number");
    value = {.text = numberText(*number), .isNumber = true};
    return {};
  }

  std::string resolve(const std::string& name) const {
    for (const size_t length : {name.size(), std::min(name.find('.'), name.size())})
      if (const auto found = closure_.find(name.substr(0, length)); found != closure_.end()) {
        const auto* meaning = std::get_if<std::string>(&found->second);
        return (meaning ? *meaning : "a number") + name.substr(length);
      }
    return name;
  }

  static Status writeCall(const Function& called, std::span<const Value> operands,
                          std::string& text) {
    std::string_view name = called.name;
    if (name == "gelu" && operands.size() == 2 && operands[1].keyword == "approximate") {
      const Value& choice = operands[1];
      if (!choice.isWord || (choice.text != "none" && choice.text != "tanh"))
        return refuse("gelu's `approximate` is 'none' or 'tanh'");
      if (choice.text == "tanh") name = "gelu_tanh";
      operands = operands.first(1);
    }
    if (operands.size() < called.least || operands.size() > called.most)
      return refuse("'", called.name, "' cannot take ", operands.size(), " arguments");
    text = "functions." + std::string(name) + "(";
    // The keywords that positional arguments have not used up.
    std::span<const std::string_view> left = called.keywords;
    for (const Value& operand : operands) {
      if (operand.keyword.empty()) {
        left = left.subspan(1);
      } else {
        const auto known = std::ranges::find(left, operand.keyword);
        if (known == left.end() || operand.isWord || left.size() == called.keywords.size())
          return refuse("'", called.name, "' cannot take this keyword argument: ", operand.keyword);
        text += std::string(*known) + "=";
      }
      text += operand.text + ", ";
    }
    text += ")";
    return {};
  }

  Status call(const std::string& callee, const std::vector<Value>& operands, Value& value) {
    if (std::ranges::any_of(operands,
                            [](const Value& each) { return each.reduction != Reduction::None; }))
      return refuse("a reduction's result can only be returned, but is given to '", callee, "'");
    std::string text;
    if (callee == "+" || callee == "-" || callee == "*" || callee == "/") {
      if (operands.empty()) return unreadable();
      text = operands.size() == 2 ? operands[0].text + " " + callee + " " + operands[1].text
                                  : (callee == "-" ? "-" : "") + operands[0].text;
    } else {
      const std::string name = callee == "**" ? "pow" : resolve(callee);
      const Function* called = findFunction(name);
      if (!called)
        return refuse("an epilogue cannot use '", callee, "'",
                      name == callee ? "" : ", which is " + name);
      if (name.starts_with("torch.") && called->reduction != Reduction::None &&
          operands.size() == 2 && operands[1].isNumber)
        return refuse("a number after the tensor in ", name, " is a dimension, but an epilogue ",
                      "reduces only the whole problem; to bound a value, use clamp");
      CUTEC_TRY(writeCall(*called, operands, text));
      if (operands.size() == 1) value.reduction = called->reduction;
    }
    value.isNumber = std::ranges::all_of(operands, &Value::isNumber);
    value.text = "v" + std::to_string(function.statements.size());
    function.statements.push_back(value.text + " = " + text);
    return {};
  }

  Status output(const std::string& name, const Value& value) {
    auto& parameters = function.parameters;
    const auto index = static_cast<size_t>(
        std::ranges::find(parameters, name, &EpilogueFunction::Parameter::name) -
        parameters.begin());
    if (index == parameters.size()) parameters.push_back({.name = name});
    if (value.reduction != Reduction::None && (name == "D" || parameters[index].isInput))
      return refuse("'", name, "' cannot be a reduction, since it is D or an input");
    parameters[index].isOutput = true;
    parameters[index].reduction = value.reduction;
    function.statements.push_back("r" + std::to_string(index) + " = " + value.text);
    return {};
  }

  const Closure& closure_;
  std::vector<Value> steps_;
};

struct Known {
  std::mutex mutex;
  std::map<std::string, std::string, std::less<>> descriptions;
  std::deque<EpilogueFunction> functions;
  std::map<std::string, const EpilogueFunction*> byKey;
};

std::string keyOf(std::string_view source, const Closure& closure) {
  std::string key;
  appendField(key, source);
  for (const auto& [name, meaning] : closure) {
    appendField(key, name);
    const double* number = std::get_if<double>(&meaning);
    key += number ? '#' : '=';
    appendField(key, number
                         ? std::string_view(reinterpret_cast<const char*>(number), sizeof *number)
                         : std::get<std::string>(meaning));
  }
  return key;
}

}  // namespace

const char* toString(Transport transport) {
  constexpr const char* names[] = {"TMA", "SYNC_GMEM_LOAD", "SYNC_GMEM_STORE", "ASYNC_GMEM_LOAD"};
  return names[static_cast<int>(transport)];
}

Status Movement::validate() const {
  if (direction == Load && via == Transport::SyncGmemStore)
    return refuse("Load transport must be one of TMA, SYNC_GMEM_LOAD and ASYNC_GMEM_LOAD, not ",
                  via);
  if (direction == Store && via != Transport::Tma && via != Transport::SyncGmemStore)
    return refuse("Store transport must be one of TMA and SYNC_GMEM_STORE, not ", via);
  if (!numBitsPerCopy) return {};
  const int bits = *numBitsPerCopy;
  if (via == Transport::Tma)
    return refuse("num_bits_per_copy is only valid for non-TMA transports");
  if (bits < 8 || bits > 128 || !std::has_single_bit(static_cast<unsigned>(bits)))
    return refuse("num_bits_per_copy must be 8, 16, 32, 64 or 128, not ", bits);
  return {};
}

Status EpilogueFunction::parse(std::string_view source, const Closure& closure,
                               const EpilogueFunction*& function) {
  static Known& known = *new Known;
  const std::scoped_lock lock(known.mutex);
  std::string key = keyOf(source, closure);
  if (const auto found = known.byKey.find(key); found != known.byKey.end()) {
    function = found->second;
    return {};
  }
  auto description = known.descriptions.find(source);
  if (description == known.descriptions.end()) {
    std::string steps;
    CUTEC_TRY(describeEpilogue(source, steps));
    description = known.descriptions.emplace(source, std::move(steps)).first;
  }
  Translator translator(closure);
  CUTEC_TRY(translator.translate(description->second));
  const auto same = std::ranges::find(known.functions, translator.function);
  function = same != known.functions.end()
                 ? &*same
                 : &known.functions.emplace_back(std::move(translator.function));
  known.byKey.emplace(std::move(key), function);
  return {};
}

std::string EpilogueFunction::inputName(size_t index, std::string_view name) {
  return name == "D" ? "D" : "p" + std::to_string(index);
}

std::vector<std::string_view> EpilogueFunction::functionNames() {
  std::vector<std::string_view> names(std::size(functions));
  std::ranges::transform(functions, names.begin(), &Function::name);
  return names;
}

Status EpilogueArguments::make(const EpilogueFunction& function,
                               std::vector<EpilogueValue> keywords, EpilogueArguments& arguments) {
  std::vector<EpilogueValue> values;
  values.reserve(function.parameters.size());
  for (const auto& [name, isInput, isOutput, reduction] : function.parameters) {
    const auto found = std::ranges::find(keywords, name, &EpilogueValue::name);
    if (found == keywords.end())
      return refuse("Argument ", name,
                    " is not provided in the kwargs of the EpilogueArguments constructor");
    const std::optional<Movement> movement = found->movement;
    if (std::holds_alternative<double>(found->value) && (isOutput || movement))
      return refuse("'", name,
                    "' must be a tensor, since it is an output or is wrapped in Load or Store");
    if (movement) {
      CUTEC_TRY(movement->validate());
      if (movement->direction == Movement::Load && !isInput)
        return refuse("Epilogue output '", name, "' was wrapped in Load: use Store for outputs");
      if (movement->direction == Movement::Store && !isOutput)
        return refuse("Epilogue input '", name, "' was wrapped in Store: use Load for inputs");
    }
    values.push_back(std::move(*found));
    keywords.erase(found);
  }
  if (!keywords.empty())
    return refuse("Unexpected keyword arguments for epilogue: ", keywords[0].name);
  arguments = {&function, std::move(values)};
  return {};
}

Status EpilogueArguments::make(std::string_view source, std::vector<EpilogueValue> keywords,
                               EpilogueArguments& arguments) {
  const EpilogueFunction* function = nullptr;
  CUTEC_TRY(EpilogueFunction::parse(source, {}, function));
  return make(*function, std::move(keywords), arguments);
}

}  // namespace cutec::ops
