// Blackwell's forms that the library does not emit, and its rules.
#include <bit>

#include "harness.h"

namespace cutec::sim::test {
namespace {

constexpr Shape warpgroup{.threads = 128};

// Word `t` of shared memory starts as `word`, and %d1 describes rows that repeat its first 128
// bytes. %r10 is 32 columns of tensor memory, and %r11 the warp's lanes of them. %p9 is set in
// thread 0.
std::string withTmem(const std::string& word, const std::string& body) {
  return "st.shared.b32 [%st], " + word + R"(; setp.eq.u32 %p9, %t, 0; setp.lt.u32 %p7, %t, 32;
    @%p9 mbarrier.init.shared.b64 [%s+512], 1;
    @%p7 tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%s+520], 32;
    fence.proxy.async; bar.sync 0; ld.shared.b32 %r10, [%s+520];
    and.b32 %r11, %t, 96; mad.lo.u32 %r11, %r11, 65536, %r10;
    shr.u32 %r12, %s, 4; mov.b64 %d1, {%r12, 0x4000};
)" + body +
         "\nbar.sync 0; @%p7 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r10, 32;";
}

const std::string waitAndLoad = R"(
  @%p9 tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%s+512];
  { wait: mbarrier.try_wait.parity.shared.b64 %p8, [%s+512], 0; @!%p8 bra wait; }
  tcgen05.ld.sync.aligned.32x32b.x1.b32 {%out}, [%r11]; tcgen05.wait::ld.sync.aligned;
)";

TEST_CASE("tcgen05.mma scales its addend and leaves disabled lanes alone") {
  expectOutput(withTmem("0x3c003c00", R"(
    @%p9 tcgen05.mma.cta_group::1.kind::f16 [%r10], %d1, %d1, 0x08020010, 0;
    @%p9 tcgen05.mma.cta_group::1.kind::f16 [%r10], %d1, %d1, 0x08020010, {2, 0, 0, 1}, 1, 2;
  )" + waitAndLoad),
               warpgroup,
               [](uint32_t t) { return std::bit_cast<uint32_t>(t == 1 || t == 96 ? 16.F : 20.F); });
}

TEST_CASE("tcgen05.mma saturates integers if its descriptor says so") {
  const auto body = [](const std::string& descriptor) {
    return withTmem("0x01010101", R"(
      mov.b32 %r1, 0x7ffffff0;
      tcgen05.st.sync.aligned.32x32b.x8.b32 [%r11], {%r1, %r1, %r1, %r1, %r1, %r1, %r1, %r1};
      tcgen05.wait::st.sync.aligned; bar.sync 0;
      @%p9 tcgen05.mma.cta_group::1.kind::i8 [%r10], %d1, %d1, )" +
                                      descriptor + ", 1;" + waitAndLoad);
  };
  expectOutput(body("0x08020020"), warpgroup, [](uint32_t) { return 0x80000010U; });
  expectOutput(body("0x08020028"), warpgroup, [](uint32_t) { return 0x7fffffffU; });
}

TEST_CASE("tcgen05.cp gives narrow elements a byte each") {
  const std::string copy = "@%p9 tcgen05.cp.cta_group::1.128x128b.b8x16.";
  expectOutput(withTmem("0x7654f210", copy + "b4x16_p64 [%r10], %d1;" + waitAndLoad), warpgroup,
               [](uint32_t) { return 0x3c080400U; });
  expectOutput(withTmem("0x00fc3081", copy + "b6x16_p32 [%r10], %d1;" + waitAndLoad), warpgroup,
               [](uint32_t) { return 0x3f030201U; });
}

TEST_CASE("tcgen05.cp of four rows writes one lane of each warp") {
  expectOutput(withTmem("%t", R"(
    tcgen05.st.sync.aligned.32x32b.x1.b32 [%r11], {99}; tcgen05.wait::st.sync.aligned; bar.sync 0;
    @%p9 tcgen05.cp.cta_group::1.4x256b [%r10+0x130000], %d1;
  )" + waitAndLoad),
               warpgroup, [](uint32_t t) { return t % 32 == 19 ? t / 32 * 4 : 99; });
}

TEST_CASE("a store to tensor memory goes on until its wait") {
  expectReport(withTmem("0", R"(
    tcgen05.st.sync.aligned.32x32b.x1.b32 [%r11], {%t}; // !
    bar.sync 0;
    @%p9 tcgen05.mma.cta_group::1.kind::f16 [%r10], %d1, %d1, 0x08020010, 1; // !
  )"),
               warpgroup, "data-race", "earlier store in tensor memory");
}

TEST_CASE("a commit covers only its own thread's MMAs") {
  expectReport(withTmem("0", R"(
    setp.eq.u32 %p1, %t, 1;
    @%p1 tcgen05.mma.cta_group::1.kind::f16 [%r10], %d1, %d1, 0x08020010, 0; // !
    bar.sync 0;)" + waitAndLoad.substr(0, waitAndLoad.size() - 1) +
                                 " // !"),
               warpgroup, "data-race", "may not have finished");
}

TEST_CASE("a first MMA that accumulates gives undefined sums") {
  expectReport(
      withTmem("0", "@%p9 tcgen05.mma.cta_group::1.kind::f16 [%r10], %d1, %d1, 0x08020010, 1;" +
                        waitAndLoad.substr(0, waitAndLoad.size() - 1) + " // !"),
      warpgroup, "uninitialized-read", "nothing has written");
}

TEST_CASE("tcgen05 refuses what the manual forbids") {
  const std::string mma = "@%p9 tcgen05.mma.cta_group::1.kind::f16 [%r10], ";
  const std::string allocate = "@%p7 tcgen05.alloc.cta_group::1.sync.aligned.b32 [smem+524], ";
  const std::pair<std::string, std::string> cases[] = {
      {mma + "%d1, %d1, 0x10020010, 0;", "the shape 256 by 8"},
      {mma + "%d1, %d1, 0x08020110, 0;", "a type that this kind"},
      {mma + "64, %d1, 0x08020010, 0;", "bits 46 to 48"},
      {"@%p9 tcgen05.cp.cta_group::2.128x128b [%r10], %d1;", "pairs of blocks"},
      {allocate + "48;", "a power of two"},
      {"@%p7 tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;" + allocate + "32;",
       "given up its right"},
      {"@%p7 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r10, 64;", "no allocation of 64"},
  };
  for (const auto& [line, message] : cases)
    expectReport(withTmem("0", line + " // !"), warpgroup, "invalid-argument", message);
}

TEST_CASE("an allocation waits for free columns, and for the other block of a pair") {
  expectReport(R"(
    tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%s], 512;
    tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%s], 32; // !
  )",
               {}, "deadlock", "no 32 free columns");
  expectReport(R"(
    setp.eq.u32 %p1, %b, 1;
    @%p1 tcgen05.alloc.cta_group::2.sync.aligned.shared::cta.b32 [%s], 32; // !
  )",
               {.blocks = 2, .cluster = 2}, "deadlock", "the other block of the pair");
}

TEST_CASE("a block-scaled mma takes its factors from the chosen byte and threads") {
  // A and B are all ones. Thread `i` of each four gives the factor 2^i.
  expectOutput(R"(
    mov.b32 %r1, 0x08080808; mov.b32 %r2, 0x0c0c0c0c;
    and.b32 %r3, %t, 3; add.u32 %r3, %r3, 127; shl.b32 %r4, %r3, 16; shl.b32 %r3, %r3, 8;
    mma.sync.aligned.m16n8k32.row.col.kind::mxf8f6f4.block_scale.f32.e2m1.e3m2.f32.ue8m0 {%r5, %r6, %r7, %r8}, {%r1, %r1, %r1, %r1}, {%r2, %r2}, {0, 0, 0, 0}, %r3, {1, 1}, %r4, {2, 1};
    add.f32 %r5, %r5, %r7; cvt.rzi.u32.f32 %out, %r5;
  )",
               {}, [](uint32_t) { return 32U * (4 + 8) * 2; });
  expectOutput(R"(
    mov.b32 %r1, 0x3c3c3c3c; mov.b32 %r2, 0x0c0c0c0c;
    mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e2m3.f32 {%r5, %r6, %r7, %r8}, {%r1, %r1, %r1, %r1}, {%r2, %r2}, {0, 0, 0, 0};
    mov.b32 %out, %r5;
  )",
               {}, [](uint32_t) { return std::bit_cast<uint32_t>(32 * -6 * 1.5F); });
}

TEST_CASE("a cancelled block never starts") {
  const Result result = simulate(R"(
    .reg .b128 response;
    mbarrier.init.shared.b64 [%s+16], 1; mov.b32 %r1, 0; mov.b32 %out, 100;
    next:
    mbarrier.arrive.expect_tx.shared.b64 _, [%s+16], 16;
    clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [%s], [%s+16];
    wait: mbarrier.try_wait.parity.shared.b64 %p1, [%s+16], %r1; @!%p1 bra wait;
    xor.b32 %r1, %r1, 1; ld.shared.b128 response, [%s];
    clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p2, response;
    @%p2 clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 %r2, response;
    @%p2 add.u32 %out, %out, %r2; @%p2 bra next;
  )",
                                 {.threads = 1, .blocks = 4});
  CHECK(!result.report);
  CHECK(result.out == Words{100 + 1 + 2 + 3, 0, 0, 0});
}

TEST_CASE("packed single-precision arithmetic acts on each half") {
  expectOutput(R"(
    cvt.rn.f32.u32 %r1, %t; mov.b32 %r2, 0f40400000; mov.b64 %d1, {%r1, %r2};
    fma.rn.f32x2 %d2, %d1, %d1, %d1; mul.rz.f32x2 %d2, %d2, %d1; sub.f32x2 %d2, %d2, %d1;
    mov.b64 {%r1, %r2}, %d2; max.f32 %r1, %r1, 0f00000000, %r2; cvt.rzi.u32.f32 %out, %r1;
  )",
               {}, [](uint32_t t) { return t < 3 ? 33 : (t * t + t) * t - t; });
}

}  // namespace
}  // namespace cutec::sim::test
