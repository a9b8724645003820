#include "codegen/device/second_try.h"

#include "kernel.h"

namespace cutec::test {
namespace {

using codegen::DeviceCode;
using codegen::KernelResources;
using codegen::SecondTry;

// Holds this many floats across a barrier, as a kernel does while it reduces a row.
void holdRow(Kernel& k, int floats, uint32_t threads = 256) {
  k.function->requiredBlock = {threads, 1, 1};
  Values row;
  for (int i = 0; i < floats; ++i) row.push_back(k.input(DType::F32));
  k.inlinePtx("bar.sync 0;", "");
  for (Value* each : row) k.keep(each);
}

// The PTX of a second try, had ptxas first chosen this; or nothing.
std::string retried(Kernel& k, unsigned registers, unsigned spilled = 0) {
  const DeviceCode first{
      .ptx = k.text(DeviceStage::Ptx),
      .resources = {{.kernel = k.function, .registers = registers, .spillStoreBytes = spilled}}};
  const SecondTry second(first, k.options.target);
  return second.isWanted() ? second.ptx() : "";
}

}  // namespace

TEST_CASE("a third block is asked for only if it can fit") {
  Kernel k;
  SECTION("it can") {
    holdRow(k, 64);
    CHECK(has(retried(k, 89), ".minnctapersm 3\n"));
    CHECK(retried(k, 80).empty());
  }
  SECTION("the values are too many") {
    holdRow(k, 84);
    CHECK(retried(k, 100).empty());
  }
  SECTION("shared memory allows two") {
    holdRow(k, 64);
    k.function->sharedBytes = 100'000;
    CHECK(retried(k, 89).empty());
  }
  SECTION("the kernel has its own bound") {
    holdRow(k, 64);
    k.function->minBlocksPerMultiprocessor = 2;
    CHECK(retried(k, 89).empty());
  }
  SECTION("it has a loop") {
    holdRow(k, 64);
    k.loop(k.i32(0), k.input(DType::I32), k.i32(1), {}, [&](Value* index) { k.keep(index); });
    CHECK(retried(k, 89).empty());
  }
}

TEST_CASE("a block is given up to end a spill") {
  Kernel k;
  holdRow(k, 64, 128);
  CHECK(has(retried(k, 80, 4), ".minnctapersm 5\n"));
  CHECK(has(retried(k, 32, 4), ".minnctapersm 12\n"));
  CHECK(retried(k, 255, 4).empty());
}

TEST_CASE("a kernel that spills loses its scheduling barriers") {
  Kernel k;
  k.inlinePtx("pmevent.mask 0;", "");
  CHECK(retried(k, 168).empty());
  CHECK(has(retried(k, 168, 8), ".entry"));
  CHECK(!has(retried(k, 168, 8), "pmevent"));
}

TEST_CASE("a kernel that spills loses the register counts that CuTe DSL would ignore") {
  Kernel k;
  k.inlinePtx("setmaxnreg.dec.sync.aligned.u32 40;", "");
  CHECK(retried(k, 168).empty());
  CHECK(has(retried(k, 168, 8), ".entry"));
  CHECK(!has(retried(k, 168, 8), "setmaxnreg"));
  k.function->minBlocksPerMultiprocessor = 1;
  CHECK(retried(k, 168, 8).empty());
}

TEST_CASE("a second try keeps only the kernels that it does not make spill") {
  Kernel k;
  holdRow(k, 64);
  const ir::Function* other = k.function;
  k.next("kernel_2");
  holdRow(k, 64);
  const DeviceCode first{.ptx = k.text(DeviceStage::Ptx),
                         .resources = {{other, 89}, {k.function, 89}}};
  SecondTry second(first, k.options.target);
  CHECK(count(second.ptx(), ".minnctapersm 3") == 2);
  const KernelResources tried[] = {{other, 80, 8, 8}, {k.function, 80}};
  CHECK(!second.keepGains(tried));
  CHECK(count(second.ptx(), ".minnctapersm 3") == 1);
  CHECK(second.ptx().find(".minnctapersm") > second.ptx().find(".entry kernel_2"));
  CHECK(second.keepGains(tried));
}

TEST_CASE("no length of row spills to fit another block") {
  for (const int floats : {68, 72, 74, 76, 78}) {
    Kernel k;
    holdRow(k, floats);
    const DeviceCode code = k.compile();
    CHECK(code.resources.at(0).spillStoreBytes == 0);
    if (floats <= 72) CHECK(code.resources[0].registers <= 80);
  }
}

}  // namespace cutec::test
