// Runs compiled kernels on the simulator, and compares them with the host's rules.
#include <cutec/scalar_bits.h>

#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <random>

#include "kernel.h"
#include "runtime/sim/simulator.h"
#include "sema/ir/traits.h"

namespace cutec::test {
namespace {

// The operands of one thread, as scalar_bits.h holds them.
using Row = std::array<uint64_t, 3>;

// A kernel in which each thread reads a row and writes a result for each expectation.
class Comparison {
 public:
  Comparison(const char* target, std::vector<Row> rows) : rows_(std::move(rows)) {
    k.options.target = *Target::parse(target);
    Value* row = k.op("nvvm.read.ptx.sreg.ctaid.x", {}, {DType::I32})[0];
    in_ = k.build.offset(k.pointer(8), row, sizeof(Row));
    out_ = k.build.offset(k.pointer(8), row, 8);
  }

  Value* operand(int index, DType type) {
    return k.build.load(k.build.offset(in_, k.i32(index), 8), type);
  }

  void expect(std::string name, Value* result, const std::function<uint64_t(const Row&)>& rule) {
    k.build.store(k.build.offset(out_, k.i32(static_cast<int>(expected_.size())), 8), result);
    for (const Row& row : rows_) expected_.push_back(rule(row));
    results_.emplace_back(std::move(name), result->type.element);
  }

  void check() {
    const std::vector<uint64_t> actual = run(k.text(DeviceStage::Ptx));
    for (size_t i = 0; i < actual.size(); ++i) {
      const auto& [name, type] = results_[i / rows_.size()];
      const auto isNan = [type](uint64_t bits) {
        return applyScalar(ScalarOp::Ne, type, bits, bits) != 0;
      };
      if (wrapBits(type, actual[i]) == expected_[i] || (isNan(actual[i]) && isNan(expected_[i])))
        continue;
      const Row& row = rows_[i % rows_.size()];
      FAIL(fmt::format("{} of {:#x}, {:#x}, {:#x} is {:#x}, not {:#x}", name, row[0], row[1],
                       row[2], actual[i], expected_[i]));
    }
  }

  Kernel k;

 private:
  std::vector<uint64_t> run(const std::string& ptx) {
    sim::configure({.sm = k.options.target.sm});
    const Driver& driver = sim::driver();
    const auto must = [](CUresult result) { REQUIRE(result == CUDA_SUCCESS); };
    CUcontext context = nullptr;
    CUlibrary library = nullptr;
    CUkernel kernel = nullptr;
    must(driver.devicePrimaryCtxRetain(&context, 0));
    must(driver.ctxPushCurrent(context));
    must(driver.libraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0));
    must(driver.libraryGetKernel(&kernel, library, "kernel"));

    std::vector<uint64_t> results(expected_.size());
    CUdeviceptr in = 0;
    CUdeviceptr out = 0;
    must(driver.memAlloc(&in, rows_.size() * sizeof(Row)));
    must(driver.memAlloc(&out, results.size() * 8));
    must(driver.memcpyHtoD(in, rows_.data(), rows_.size() * sizeof(Row)));
    must(driver.memcpyHtoD(out, results.data(), results.size() * 8));
    const CUlaunchConfig config = {static_cast<unsigned>(rows_.size()), 1, 1, 1, 1, 1};
    void* arguments[] = {&in, &out};
    must(driver.launchKernelEx(&config, reinterpret_cast<CUfunction>(kernel), arguments, nullptr));
    must(driver.memcpyDtoH(results.data(), out, results.size() * 8));

    must(driver.memFree(in));
    must(driver.memFree(out));
    must(driver.libraryUnload(library));
    must(driver.ctxPopCurrent(&context));
    return results;
  }

  std::vector<Row> rows_;
  Value* in_;
  Value* out_;
  std::vector<std::pair<std::string, DType>> results_;
  std::vector<uint64_t> expected_;
};

std::vector<uint64_t> samples(DType type) {
  std::vector<uint64_t> values;
  if (isFloat(type)) {
    for (const double value : {0.0, 1.0, 0.1, 2.5, 7.0, 129.0, 65504.0, 0x1p31, 0x1p63, 0x1p64,
                               6e-8, 1e-40, HUGE_VAL, std::nan("")}) {
      values.push_back(convertScalar(DType::F64, type, toBits(value)));
      values.push_back(convertScalar(DType::F64, type, toBits(-value)));
    }
  } else {
    const uint64_t width = bitWidth(type);
    const uint64_t top = uint64_t{1} << (width - 1);
    // Rounded to BFloat16 in two steps, this would look like a tie.
    const uint64_t justOverTie = (top >> 1) + (top >> 9) + 1;
    for (const uint64_t value : std::initializer_list<uint64_t>{0, 1, 2, 7, 21, width - 1, width,
                                                                top - 1, top, justOverTie}) {
      values.push_back(wrapBits(type, value));
      values.push_back(wrapBits(type, 0 - value));
    }
  }
  std::mt19937_64 random(7);
  for (int i = 0; i < 4; ++i) values.push_back(wrapBits(type, random()));
  return values;
}

// Every pair of samples, with a third.
std::vector<Row> rowsOf(DType type, const std::function<bool(const Row&)>& allowed = nullptr) {
  const std::vector<uint64_t> values = samples(type);
  std::vector<Row> rows;
  size_t third = 0;
  for (const uint64_t a : values) {
    for (const uint64_t b : values) rows.push_back({a, b, values[++third % (values.size() - 1)]});
  }
  if (allowed) std::erase_if(rows, std::not_fn(allowed));
  return rows;
}

constexpr Opcode divisions[] = {Opcode::FloorDiv, Opcode::Mod, Opcode::CeilDiv};

uint64_t apply(Opcode opcode, DType type, const Row& row) {
  return applyScalar(ir::scalarOpOf(opcode), type, row[0], row[1], row[2]);
}

std::string nameOf(Opcode opcode) { return fmt::format("opcode {}", static_cast<int>(opcode)); }

}  // namespace

TEST_CASE("arithmetic and casts give what the host's rules give") {
  const char* target = GENERATE("sm_80", "sm_90a");
  const DType type = GENERATE(from_range(allTypes));
  CAPTURE(target, info(type).name);
  Comparison test(target, rowsOf(type));
  const Values operands = {test.operand(0, type), test.operand(1, type), test.operand(2, type)};
  for (int number = 0; number <= static_cast<int>(Opcode::Fma); ++number) {
    const auto opcode = static_cast<Opcode>(number);
    // No pow is exact, and integer divisions have their own test.
    if (!applies(opcode, type) || opcode == Opcode::Pow ||
        (isInteger(type) && llvm::is_contained(divisions, opcode)))
      continue;
    test.expect(nameOf(opcode), test.k.arithmetic(opcode, operands),
                [&](const Row& row) { return apply(opcode, type, row); });
  }
  for (const DType to : allTypes) {
    test.expect(info(to).name, test.k.build.cast(operands[0], to),
                [&](const Row& row) { return convertScalar(type, to, row[0]); });
  }
  test.check();
}

TEST_CASE("integer division rounds as Python's does, whatever is known of its operands") {
  const DType type = GENERATE(from_range(allTypes));
  const bool aHasSign = GENERATE(true, false);
  const bool bHasSign = GENERATE(true, false);
  if (!isInteger(type) || (isUnsigned(type) && (aHasSign || bHasSign))) return;
  CAPTURE(info(type).name, aHasSign, bHasSign);
  const auto isNegative = [&](uint64_t bits) { return isSigned(type) && bits >> 63 != 0; };
  Comparison test("sm_90a", rowsOf(type, [&](const Row& row) {
                    return row[1] != 0 && (aHasSign || !isNegative(row[0])) &&
                           (bHasSign || !isNegative(row[1]));
                  }));
  ir::Builder& build = test.k.build;
  const auto operand = [&](int index, bool hasSign) {
    Value* value = test.operand(index, type);
    return hasSign ? value : build.assume(value, {0, value->facts.max, 1});
  };
  Value* a = operand(0, aHasSign);
  for (const Opcode opcode : divisions) {
    test.expect(nameOf(opcode), build.binary(opcode, a, operand(1, bHasSign)),
                [&](const Row& row) { return apply(opcode, type, row); });
    for (const int known : {1, 7, 64, -1, -7, -128}) {
      Value* b = build.integer(type, known);
      test.expect(fmt::format("{} by {}", nameOf(opcode), known), build.binary(opcode, a, b),
                  [&](const Row& row) { return apply(opcode, type, {row[0], b->bits}); });
    }
  }
  test.check();
}

TEST_CASE("a loop visits what Python's range does, up to the limits of its type") {
  const DType type = GENERATE(DType::I8, DType::U8);
  const bool startsAtNatural = GENERATE(false, true);
  CAPTURE(info(type).name, startsAtNatural);
  Comparison test("sm_90a", rowsOf(type));
  ir::Builder& build = test.k.build;
  const uint64_t startMask = startsAtNatural ? 127 : wrapBits(type, UINT64_MAX);
  Value* start = build.binary(Opcode::And, test.operand(0, type), build.constant(type, startMask));

  const auto expectLoop = [&](Value* step, const std::function<uint64_t(const Row&)>& stepOf) {
    Value* hash = test.k.build.stackSlot({.bytes = 8, .alignment = 8});
    build.store(hash, build.integer(DType::U64, 1));
    test.k.loop(start, test.operand(1, type), step, {}, [&](Value* index) {
      Value* scaled =
          build.binary(Opcode::Mul, build.load(hash, DType::U64), build.integer(DType::U64, 31));
      build.store(hash, build.binary(Opcode::Add, scaled, build.cast(index, DType::U64)));
    });
    test.expect("the loop", build.load(hash, DType::U64), [&](const Row& row) {
      const uint64_t first = row[0] & startMask;
      uint64_t expected = 1;
      for (uint64_t i = 0; i < tripCount(type, first, row[1], stepOf(row)); ++i)
        expected = expected * 31 + first + i * stepOf(row);
      return expected;
    });
  };
  Value* any = test.operand(2, type);
  expectLoop(any, [](const Row& row) { return row[2]; });
  expectLoop(build.binary(Opcode::And, any, build.integer(type, 127)),
             [](const Row& row) { return row[2] & 127; });
  for (const int known : {1, 3, 127, -1, -3, -128}) {
    Value* step = build.integer(type, known);
    expectLoop(step, [&](const Row&) { return step->bits; });
  }
  test.check();
}

}  // namespace cutec::test
