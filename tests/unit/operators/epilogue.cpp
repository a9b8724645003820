#include "runtime/operators/compiler.h"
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
  succeeds(parse("def relu(accum: absent): D = relu(accum); return D, accum"));
  fails(parse("def f(accum): D = accum; D = -D; return D"),
        "epilogue.py:1:26: error: variable 'D' cannot be defined twice", InvalidSyntax);
  const std::pair<const char*, const char*> malformed[] = {
      {"def f(accum, C): C = accum; D = C; return D", "'C' cannot be defined twice"},
      {"def f(accum): D = accum; D += 1; return D", "single assignment"},
      {"def f(accum): D = x; x = accum; return D", "read before"},
      {"def f(accum): D = accum; return D, D + 1", "cannot be an expression"},
      {"def f(accum, a=1): D = accum; return D", "no defaults"},
      {"def f(accum): D = accum.T; return D", "no attributes"},
      {"def f(accum): D = [x for x in accum]; return D", "arithmetic and calls"},
      {"def f(accum): D = relu.__globals__; return D", "private"},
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
  succeeds(parse(source, {{"act", "torch.relu"}, {"k", 2.0}}));
  succeeds(parse("def f(accum): D = G.gelu(accum); return D", {{"G", "torch.nn.functional"}}));
  fails(parse(source, {{"act", "relu"}}), "name 'k'");
  fails(parse(source, {{"act", "relu(accum); print"}}), "cannot use 'act', which is");
  fails(parse("def f(accum): D = os.relu(accum); return D"), "name 'os'");
  fails(parse("def f(accum): D = accum @ accum; return D"), "@");
  fails(parse("def f(accum): D = tanh(accum, 1); return D"), "cannot take 2");
  fails(parse("def f(accum): D = clamp(accum, 0, min=1); return D"), "min");
  fails(parse("def f(accum): D = elu(accum, alpha='exit'); return D"), "epilogue.py:1");
  fails(parse("def f(accum): D = accum[0]; return D"), "only slices");
  fails(parse("def f(accum): D = swiglu(accum) + accum; return D"), "mixes all of the columns");
  fails(parse("def f(accum): D = gelu(accum, approximate='x'); return D"), "'none' or 'tanh'");
  fails(parse("def f(accum): D = torch.max(accum, -1); return D"), "is a dimension");
  succeeds(parse("def f(accum, C): D = torch.max(accum, C) + max(accum, 1); return D"));
  fails(parse("def f(accum): D = accum / sum(accum); return D"), "can only be returned");
  fails(parse("def f(accum): D = sum(accum); return D"), "cannot be a reduction");
}

TEST_CASE_METHOD(Sandbox, "an epilogue may read a module's constants") {
  const std::string source = "def f(accum): D = accum * math.pi; return D";
  succeeds(parse(source));
  fails(parse(source, {{"math", "other"}}), "cannot use 'math', which is other");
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

TEST_CASE_METHOD(Sandbox, "reductions and halves have shapes of their own") {
  const auto verdict = [](const std::string& value, const TensorWrapper& output) -> Status {
    GemmArguments args(fake({2, 24, 8}), fake({2, 8, 16}), fake({2, 24, 16}));
    CUTEC_TRY(EpilogueArguments::make(
        "def f(accum, row): D = accum; R = " + value + "; return D, R",
        {{"row", fake({16})}, {"D", args.out.tensor}, {"R", output}}, args.epilogue.emplace()));
    return getOperators(fakeGemm())[0]->supports(args);
  };
  const auto floats = [](std::vector<int64_t> shape) { return fake(std::move(shape), DType::F32); };
  succeeds(verdict("sum(accum, -1)", floats({2, 24})));
  succeeds(verdict("sum(accum, -1)", floats({2, 24, 1})));
  fails(verdict("sum(accum, -1)", floats({24, 2})), "must be (2, 24, 1)");
  succeeds(verdict("max(accum, dim=[0, 1])", floats({16})));
  fails(verdict("sum(accum, 0)", floats({24, 16})), "along rows, along columns or of all");
  succeeds(verdict("swiglu(accum + row)", fake({2, 24, 8})));
  fails(verdict("swiglu(accum)", fake({2, 24, 16})), "half the columns");
  fails(verdict("swiglu(accum) + row", fake({2, 24, 8})), "must be sliced too");
}

TEST_CASE_METHOD(Sandbox, "verdicts are cached by text") {
  const std::string good = "def f(accum): D = accum; return D", bad = "def f(accum): return 1";
  std::string first, second;
  succeeds(checkEpilogueText(good, first));
  fails(checkEpilogueText(bad, second), "constant", InvalidSyntax);
  compiler.set("/nonexistent/cutec");
  succeeds(checkEpilogueText(good, second));
  CHECK(first == second);
  fails(checkEpilogueText(bad, second), "constant", InvalidSyntax);
  fails(checkEpilogueText(good + " ", second), "cannot run the compiler", CompileError);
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
