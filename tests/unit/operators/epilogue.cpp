#include "runtime/operators/compiler.h"
#include "runtime/operators/problem.h"
#include "support.h"

namespace cutec::ops::test {
namespace {

Status parse(const std::string& source, const Closure& closure = {}) {
  const EpilogueFunction* function = nullptr;
  return EpilogueFunction::parse(source, closure, function);
}

TEST_CASE_METHOD(Sandbox, "an epilogue's form is checked") {
  fails(parse("def f(x): D = x; return D"), "accum must be the first");
  fails(parse("def f(accum): E = accum; return E"), "output named D");
  fails(parse("def f(accum): D = accum"), "output named D");
  fails(parse("def f(accum): return D"), "never assigned");
  fails(parse("def f(accum): D = accum; return D, D"), "returned twice");
  fails(parse("def f(accum): D = accum; return D, accum"), "accum is not an output");
  fails(parse("def f(accum): D = accum; D = -D; return D"),
        "epilogue.py:1:26: error: variable 'D' cannot be defined twice", InvalidSyntax);
  const std::pair<const char*, const char*> malformed[] = {
      {"def f(accum, C): C = accum; D = C; return D", "'C' cannot be defined twice"},
      {"def f(accum): D = accum; D += 1; return D", "single assignment"},
      {"def f(accum): D = x; x = accum; return D", "read before"},
      {"def f(accum): D = accum; return D, D + 1", "cannot be an expression"},
      {"def f(accum, a=1): D = accum; return D", "no defaults"},
      {"def f(accum): D = accum.T; return D", "no attributes"},
      {"def f(accum): D = accum[0]; return D", "arithmetic and calls"},
      {"def f(accum): D = relu(**accum); return D", "unpack"},
      {"import os\ndef f(accum): D = accum; return D", "one `def`"},
      {"@g\ndef f(accum): D = accum; return D", "decorators"},
      {"", "one `def`"},
      {"def f(accum: D =", "[syntax]"},
  };
  for (const auto& [source, text] : malformed) fails(parse(source), text, InvalidSyntax);
}

TEST_CASE_METHOD(Sandbox, "an epilogue's names resolve") {
  const std::string source = "def f(accum): D = act(accum) * k; return D";
  const EpilogueFunction *bare = nullptr, *other = nullptr;
  succeeds(EpilogueFunction::parse("def f(accum): D = relu(accum) * 2; return D", {}, bare));
  succeeds(
      EpilogueFunction::parse("def g(accum): D = torch.relu(accum) * 2.0; return D", {}, other));
  CHECK(bare == other);
  succeeds(EpilogueFunction::parse(source, {{"act", "torch.relu"}, {"k", 2.0}}, other));
  CHECK(bare == other);
  succeeds(EpilogueFunction::parse(source, {{"act", "tanh"}, {"k", 2.0}}, other));
  CHECK(bare != other);
  succeeds(parse("def f(accum): D = G.gelu(accum); return D", {{"G", "torch.nn.functional"}}));
  fails(parse(source, {{"act", "relu"}}), "reads 'k'");
  fails(parse(source, {{"act", "relu(accum); print"}}), "cannot use 'act', which is");
  fails(parse("def f(accum): D = os.relu(accum); return D"), "cannot use 'os.relu'");
  fails(parse("def f(accum): D = accum @ accum; return D"), "cannot use '@'");
  fails(parse("def f(accum): D = relu(accum, 1); return D"), "cannot take 2");
  fails(parse("def f(accum): D = relu(x=accum); return D"), "keyword argument: x");
  fails(parse("def f(accum): D = clamp(accum, 0, min=1); return D"), "keyword argument: min");
  fails(parse("def f(accum): D = elu(accum, alpha='exit'); return D"), "keyword argument: alpha");
  fails(parse("def f(accum): D = gelu(accum, approximate='x'); return D"), "'none' or 'tanh'");
  succeeds(EpilogueFunction::parse("def f(accum): D = gelu_tanh(accum); return D", {}, bare));
  succeeds(EpilogueFunction::parse("def f(accum): D = F.gelu(accum, approximate='tanh'); return D",
                                   {}, other));
  CHECK(bare == other);
  fails(parse("def f(accum): D = torch.max(accum, -1); return D"), "is a dimension");
  succeeds(parse("def f(accum, C): D = torch.max(accum, C) + max(accum, 1); return D"));
  fails(parse("def f(accum): D = accum / sum(accum); return D"), "can only be returned");
  fails(parse("def f(accum): D = sum(accum); return D"), "cannot be a reduction");
}

TEST_CASE_METHOD(Sandbox, "an epilogue may read a module's constants") {
  const std::string source = "def f(accum): D = accum * math.pi; return D";
  const EpilogueFunction *named = nullptr, *written = nullptr;
  succeeds(EpilogueFunction::parse(source, {}, named));
  succeeds(EpilogueFunction::parse("def f(accum): D = accum * 3.141592653589793; return D", {},
                                   written));
  CHECK(named == written);
  fails(parse(source, {{"math", "other"}}), "reads 'math.pi'");
  succeeds(parse("def f(accum): D = max(accum, -np.inf); return D", {{"np", "numpy"}}));
}

TEST_CASE_METHOD(Sandbox, "an epilogue's keywords match its function") {
  const TensorWrapper matrix = fake({128, 64});
  GemmArguments args = fakeGemm();
  const auto make = [&](std::vector<EpilogueValue> keywords) -> Status {
    CUTEC_TRY(EpilogueArguments::make("def f(accum, C): D = accum + C; return D",
                                      std::move(keywords), args.epilogue.emplace()));
    return getOperators(fakeGemm())[0]->supports(args);
  };
  succeeds(make({{"D", matrix}, {"C", 1.0}}));
  CHECK(args.epilogue->values[0].name == "C");
  fails(make({{"D", matrix}}), "Argument C is not provided");
  fails(make({{"D", matrix}, {"C", 1.0}, {"E", 1.0}}),
        "Unexpected keyword arguments for epilogue: E");
  fails(make({{"D", 1.0}, {"C", 1.0}}), "must be a tensor");
  fails(make({{"D", matrix}, {"C", fake({128})}}), "does not broadcast");
  fails(make({{"D", fake({64})}, {"C", 1.0}}), "is not the accumulator's");
  fails(make({{"D", matrix}, {"C", fake({64}, DType::F16, {2})}}), "stride 1");

  using enum Transport;
  const auto load = [&](Movement movement) {
    return make({{"D", matrix}, {"C", matrix, movement}});
  };
  const auto store = [&](Movement movement) { return make({{"D", matrix, movement}, {"C", 1.0}}); };
  succeeds(load({Movement::Load, AsyncGmemLoad, 64}));
  succeeds(store({Movement::Store, SyncGmemStore}));
  fails(load({Movement::Store}), "use Load for inputs");
  fails(store({Movement::Load}), "use Store for outputs");
  fails(load({Movement::Load, SyncGmemStore}), "Load transport must be one of");
  fails(store({Movement::Store, AsyncGmemLoad}), "Store transport must be one of");
  fails(load({Movement::Load, Tma, 128}), "only valid for non-TMA");
  fails(load({Movement::Load, SyncGmemLoad, 24}), "not 24");
  fails(load({Movement::Load, SyncGmemLoad, 8}), "allow 16 to 128");
}

TEST_CASE_METHOD(Sandbox, "none of an epilogue's text reaches the driver file") {
  GemmArguments args = fakeGemm();
  succeeds(EpilogueArguments::make(
      "def user(accum, user_in: user()):\n '''user'''\n D = accum * user_in  # user\n user_out = "
      "D\n return D, user_out",
      {{"user_in", 1.0}, {"D", args.out.tensor}, {"user_out", args.out.tensor}},
      args.epilogue.emplace()));
  Problem problem;
  succeeds(describeOperands(args, problem));
  succeeds(describeEpilogueOperands(args, problem));
  CHECK(driverText(catalogue()[0], problem).find("user") == std::string::npos);
}

TEST_CASE_METHOD(Sandbox, "verdicts are cached by text") {
  const std::string good = "def f(accum): D = accum; return D", bad = "def f(accum): return 1";
  std::string first, second;
  succeeds(describeEpilogue(good, first));
  fails(describeEpilogue(bad, second), "constant", InvalidSyntax);
  compiler.set("/nonexistent/cutec");
  succeeds(describeEpilogue(good, second));
  CHECK(first == second);
  fails(describeEpilogue(bad, second), "constant", InvalidSyntax);
  fails(describeEpilogue(good + " ", second), "cannot run the compiler", CompileError);
}

TEST_CASE_METHOD(Sandbox, "an epilogue that is parsed again follows its closure") {
  const auto with = [](double scale, const char* name) {
    const EpilogueFunction* function = nullptr;
    REQUIRE(EpilogueFunction::parse("def f(accum): D = g(accum) * k; return D",
                                    {{"k", scale}, {"g", name}}, function));
    return function;
  };
  const EpilogueFunction* first = with(0.0, "math.tanh");
  CHECK(with(2.0, "math.tanh") != first);
  CHECK(with(-0.0, "math.tanh") != first);
  CHECK(with(0.0, "math.exp") != first);
  CHECK(with(0.0, "math.tanh") == first);
}

}  // namespace
}  // namespace cutec::ops::test
