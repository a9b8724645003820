// Compiles printed headers, and compares what they do with what the interpreter does.
#include <fmt/format.h>
#include <unistd.h>

#include <catch2/catch_test_macros.hpp>
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include "entries.h"
#include "mock_driver.h"
#include "runtime/plan/module.h"

using namespace cutec;
using namespace std::string_literals;
using ir::Opcode;
using ir::Parameter;
using ir::Value;

namespace {

constexpr size_t typeCount = std::size(dtypeInfos);

// An entry that takes one scalar of each type, and launches kernels with what it computes.
class RandomEntry {
 public:
  RandomEntry(testing::Entries& entries, unsigned seed)
      : entries_(entries), builder_(entries.builder), random_(seed) {}

  const ir::Function* build(const std::string& name) {
    entries_.begin(name);
    for (size_t i = 0; i < typeCount; ++i)
      values_.push_back(entries_.scalar(fmt::format("v{}", i), static_cast<DType>(i)));
    stream_ = entries_.stream();
    statements(24, 2);
    return entries_.end();
  }

 private:
  template <class T>
  T oneOf(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  DType anyType() { return static_cast<DType>(random_() % typeCount); }

  Value* pick(DType type) {
    if (random_() % 5 == 0)
      return isFloat(type) ? builder_.real(type, oneOf({-0.0, 0.1, 3.0, 1e30, HUGE_VAL}))
                           : builder_.integer(type, oneOf<int64_t>({-1, 3, 77, INT64_MIN + 1}));
    Value* value = values_[random_() % values_.size()];
    return value->type == type || random_() % 3 == 0 ? builder_.cast(value, type) : pick(type);
  }

  Value* expression() {
    using enum Opcode;
    const DType type = anyType();
    if (isStorage(type)) return builder_.cast(pick(widened(type)), type);
    Value* a = pick(type);
    Value* b = pick(type);
    if (random_() % 6 == 0) return builder_.select(pick(DType::Bool), a, b);
    if (random_() % 6 == 0) return builder_.binary(oneOf({Eq, Ne, Lt, Le}), a, b);
    if (type == DType::Bool)
      return random_() % 2 ? builder_.unary(Not, a) : builder_.binary(oneOf({And, Or, Xor}), a, b);
    if (random_() % 6 == 0) return builder_.unary(oneOf({Neg, Abs, isFloat(type) ? Neg : Not}), a);
    if (isInteger(type))
      return builder_.binary(
          oneOf({Add, Sub, Mul, FloorDiv, Mod, CeilDiv, Min, Max, And, Or, Xor, Shl, Shr}), a,
          builder_.binary(Or, b, builder_.integer(type, 1)));
    if (random_() % 5 == 0) return builder_.fma(a, b, pick(type));
    if (random_() % 5 != 0)
      return builder_.binary(oneOf({Add, Sub, Mul, Div, FloorDiv, Mod, Min, Max}), a, b);
    return builder_.add(Intrinsic, {a}, {type}, ir::Intrinsic{oneOf({"sqrt", "floor"})})[0];
  }

  // Sends a value to the mock driver. The bits of a NaN are not specified.
  void observe(Value* value) {
    if (isFloat(value->type.element))
      value = builder_.select(builder_.binary(Opcode::Eq, value, value), value,
                              builder_.real(value->type.element, 42));
    entries_.launch("k", entries_.i64(1), stream_, {value});
  }

  template <class Yields>
  ir::Block* block(const std::vector<DType>& arguments, unsigned depth, Yields yields) {
    const size_t visible = values_.size();
    ir::Block* block = builder_.beginBlock();
    for (const DType type : arguments)
      values_.push_back(builder_.addArgument(block, type, ir::Facts::of(type)));
    statements(2, depth - 1);
    block->yields = yields(block->arguments);
    values_.resize(visible);
    return builder_.endBlock();
  }

  llvm::ArrayRef<Value*> region(unsigned depth) {
    using Values = llvm::SmallVector<Value*, 2>;
    constexpr DType counter = DType::I8;
    const DType type = anyType();
    const auto small = [&] {
      return builder_.binary(Opcode::Mod, pick(counter), builder_.integer(counter, 4));
    };
    if (random_() % 3 == 0) {
      const auto one = [&](const Values&) { return Values{pick(type)}; };
      Value* condition = pick(DType::Bool);
      ir::Block* then = block({}, depth, one);
      return builder_.ifOp(condition, then, block({}, depth, one));
    }
    if (random_() % 2 == 0) {
      const Values operands = {small(), small(), pick(type), pick(type)};
      Value* step = builder_.integer(counter, oneOf({1, -1, 127}));
      ir::Block* body = block({counter, type, type}, depth,
                              [&](const Values& in) { return Values{pick(type), in[1]}; });
      return builder_.forOp(operands[0], operands[1], step, {operands[2], operands[3]}, {}, body);
    }
    const Values initial = {small(), pick(type)};
    Value* one = builder_.integer(counter, 1);
    ir::Block* test = block({counter, type}, depth, [&](const Values& in) {
      return Values{builder_.binary(Opcode::Le, one, in[0]), pick(type), in[0]};
    });
    ir::Block* body = block({type, counter}, depth, [&](const Values& in) {
      return Values{builder_.binary(Opcode::Sub, in[1], one), pick(type)};
    });
    return builder_.whileOp(initial, test, body);
  }

  void statements(unsigned count, unsigned depth) {
    for (unsigned i = 0; i < count; ++i) {
      const bool nests = depth != 0 && random_() % 6 == 0;
      for (Value* value : nests ? region(depth).vec() : std::vector{expression()}) {
        values_.push_back(value);
        if (nests || random_() % 2) observe(value);
      }
    }
  }

  testing::Entries& entries_;
  ir::Builder& builder_;
  std::mt19937 random_;
  std::vector<Value*> values_;
  Value* stream_ = nullptr;
};

// An entry with awkward names, every form of parameter, and every way to fail.
const ir::Function* awkwardEntry(testing::Entries& entries, Target target) {
  ir::Builder& builder = entries.builder;
  entries.begin("template");
  entries.entry->documentation = "Ends */ a comment\\\n\xff ?\?/";
  Value* n = entries.scalar("errno", DType::I64);
  Parameter pair{.form = Parameter::Struct, .name = "call", .typeName = "EDOM"};
  pair.fields = {entries.parameter(Parameter::Tensor, "linux", DType::F32, 2),
                 entries.parameter(Parameter::Pointer, "EDOM", DType::F16)};
  const auto tensor = pair.fields[0].leaves;
  entries.entry->parameters.push_back(std::move(pair));
  Value* stream = entries.stream();

  (void)builder.add(Opcode::Check, {builder.binary(Opcode::Ne, n, entries.i64(-7)), n, tensor[0]},
                    {}, "100% \"{{bad}}\"\0 {} at {}"s);
  Value* narrow = builder.cast(n, DType::I16, ir::Overflow::Checked);
  Value* square = builder.binary(Opcode::Mul, narrow, narrow, ir::Overflow::Checked);
  Value* slot = builder.stackSlot({.bytes = 8, .alignment = 2});
  builder.store(builder.offset(slot, n, 2), square);
  Value* second = builder.load(builder.offset(slot, entries.i64(1), 2), DType::I16);
  (void)builder.add(Opcode::Print, {tensor[3], builder.cast(second, DType::F64)}, {},
                    "%lld\0%% %.1f\n"s);
  Value* count = builder.add(Opcode::DeviceAttribute, {}, {DType::I32}, int64_t{16})[0];
  Value* grid = builder.binary(Opcode::FloorDiv, entries.i64(target.sm), n);
  entries.launch("k", grid, stream, {count, tensor[0]});
  return entries.end();
}

std::string readFile(const std::filesystem::path& path) {
  return (std::stringstream() << std::ifstream(path).rdbuf()).str();
}

// Makes each call through the interpreter, and writes the same call as C++.
struct Comparison {
  void call(size_t entry, const std::vector<uint64_t>& leaves, const std::string& cpp) {
    const Status status = module.call(entry, leaves, mock::open);
    const std::string text = std::exchange(mock::launches, "") + status.reason() + '\n';
    std::fwrite(text.data(), 1, text.size(), stdout);
    calls += "  report(" + cpp + ");\n";
  }

  plan::Module module;
  std::string calls;
};

template <class Action>
void withOutputTo(const std::filesystem::path& path, Action action) {
  std::fflush(stdout);
  const int original = dup(STDOUT_FILENO);
  const bool redirected = std::freopen(path.c_str(), "w", stdout);
  if (redirected) action();
  std::fflush(stdout);
  dup2(original, STDOUT_FILENO);
  close(original);
}

constexpr const char* programText = R"(
#include <errno.h>
#include "one.h"
#include "one.h"
#include "mock_driver.h"
#include <cutec/scalar_bits.h>

extern "C" const cutec::Driver* cutec_linked_driver() { return &mock::open(); }
cutec::Status callOtherFile();

static void report(const cutec::Status& status) {
  const std::string text = std::exchange(mock::launches, "") + status.reason() + '\n';
  std::fwrite(text.data(), 1, text.size(), stdout);
}

int main() {
  namespace file = _2_my_kernel;
  CALLS
  const bool ownCode = mock::state.setUp == "load sm_90a;load sm_80;";
  return ownCode && callOtherFile() && mock::state.setUp.find("load other") != std::string::npos ? 0 : 1;
}
)";

}  // namespace

TEST_CASE("a compiled header and the interpreter agree") {
  constexpr unsigned randomCount = 12;
  testing::Entries entries;
  std::vector<codegen::TargetBuild> builds;
  for (const Target target : {Target{80, 0}, Target{90, 'a'}}) {
    builds.push_back({target, {awkwardEntry(entries, target)}, target.name()});
    for (unsigned seed = 0; seed < randomCount; ++seed)
      builds.back().entries.push_back(RandomEntry(entries, seed).build(fmt::format("f{}", seed)));
  }
  const std::filesystem::path folder = CUTEC_TEST_FOLDER;
  std::filesystem::create_directories(folder);
  std::ofstream(folder / "one.h") << printHeader("2-my kernel", builds, entries.sources);

  mock::reset();
  Comparison comparison;
  REQUIRE(comparison.module.load(writeModule(builds, entries.sources)));
  withOutputTo(folder / "expected", [&] {
    for (const uint64_t stream : {uint64_t{0}, mock::streamOf(1)}) {
      for (const int64_t n : {-7, 40000, 200, 4, -1, 0, 1, 3})
        comparison.call(
            0, {static_cast<uint64_t>(n), 256, 2, 3, 3, 1, 0, stream},
            fmt::format("file::template_({}, {{{{CUdeviceptr{{256}}, {{2, 3}}}}, nullptr}}, "
                        "(CUstream){})",
                        n, stream));
    }
    std::mt19937_64 random(1);
    for (unsigned i = 0; i < randomCount * 4; ++i) {
      std::vector<uint64_t> leaves;
      std::string arguments;
      for (const DTypeInfo& type : dtypeInfos) {
        leaves.push_back(i % 2 ? random() : random() % 9 - 4);
        if (type.family == DTypeInfo::Storage) {
          leaves.back() %= 16;  // The narrowest has four bits.
          arguments += fmt::format("{}::fromBits({}), ", type.cppName, leaves.back());
        } else {
          arguments += fmt::format("cutec::fromBits<{}>({}u), ", type.cppName, leaves.back());
        }
      }
      leaves.push_back(0);
      comparison.call(1 + i / 4, leaves, fmt::format("file::f{}({}nullptr)", i / 4, arguments));
    }
  });
  const std::string expected = readFile(folder / "expected");
  CHECK(expected.starts_with("100% \"{bad}\"\0 -7 at 0x100\n40000 does not fit in Int16\n"s));
  CHECK(expected.find("3\0% 1.0\nk48 on 1 grid 80,1,1 block 32,1,1 shared 0 133 256\n"s) !=
        std::string::npos);

  std::string program = programText;
  std::ofstream(folder / "main.cpp") << program.replace(program.find("CALLS"), 5, comparison.calls);
  for (codegen::TargetBuild& build : builds) {
    build.cubin = "other";
    build.entries.resize(1);
  }
  std::ofstream(folder / "two.h") << printHeader("2-my kernel", builds, entries.sources);
  std::ofstream(folder / "other.cpp") << R"(#include "two.h"
      cutec::Status callOtherFile() { return _2_my_kernel::template_(1, {{nullptr, {1, 1}}, {}}); })";

  const std::string otherFilePrints = "1\0% 1.0\n"s;

  for (const char* compiler : {CUTEC_TEST_COMPILERS}) {
    INFO(compiler);
    const std::string command = fmt::format(
        "cd '{}' && {} -std=c++17 -Wall -Wextra -Wpedantic -Wshadow -Werror -fno-exceptions {} "
        "main.cpp other.cpp -ldl -o main && ./main > actual",
        folder.string(), compiler, CUTEC_TEST_INCLUDES);
    REQUIRE(std::system(command.c_str()) == 0);
    const bool agree = readFile(folder / "actual") == expected + otherFilePrints;
    CHECK(agree);
  }
}
