// Each way to order shared memory: right, and then with the ordering taken out.
#include "harness.h"

namespace cutec::sim::test {
namespace {

// The kernel is right as it is. Without the lines that end in `// needed` it races between those
// that end in `// !`.
void expectOrdered(const std::string& body, const Shape& shape, uint32_t (*expected)(uint32_t)) {
  expectOutput(body, shape, expected);
  std::string broken = body;
  for (size_t end = 0; (end = broken.find("// needed")) != std::string::npos;) {
    const size_t start = broken.rfind('\n', end) + 1;
    broken.erase(start, broken.find('\n', end) - start);
  }
  expectReport(broken, shape, "data-race", "races with an earlier");
}

// Zeroes the first 64 words, and makes an mbarrier at byte 512. %p9 is set in thread 0.
std::string prologue(int arrivals) {
  return "setp.lt.u32 %p9, %t, 64; @%p9 st.shared.b32 [%st], 0; setp.eq.u32 %p9, %t, 0;"
         "@%p9 mbarrier.init.shared.b64 [%s+512], " +
         std::to_string(arrivals) +
         "; barrier.cluster.arrive; barrier.cluster.wait; add.u32 %r9, %t, 1;";
}

const std::string waitForPhase =
    "\n{ wait: mbarrier.try_wait.parity.shared.b64 %p8, [%s+512], 0; @!%p8 bra wait; } // needed\n";

}  // namespace

TEST_CASE("a block's barrier orders its threads") {
  expectOrdered(prologue(1) + R"(
    st.shared.b32 [%st], %r9; // !
    bar.sync 0; // needed
    xor.b32 %r1, %st, 128;
    ld.shared.b32 %out, [%r1]; // !)",
                {.threads = 64}, [](uint32_t i) { return (i ^ 32) + 1; });
}

TEST_CASE("a warp's barrier orders only the lanes in its mask") {
  const std::string exchange = prologue(1) + R"(
    st.shared.b32 [%st], %r9; // !
    setp.lt.u32 %p1, %t, 16; selp.b32 %r2, 0xffff, 0xffff0000, %p1;
    bar.warp.sync %r2; // needed
    xor.b32 %r1, %st, DISTANCE;
    ld.shared.b32 %out, [%r1]; // !)";
  auto at = [&](const char* bytes) {
    return std::string(exchange).replace(exchange.find("DISTANCE"), 8, bytes);
  };
  expectOrdered(at("4"), {}, [](uint32_t i) { return (i ^ 1) + 1; });
  expectReport(at("64"), {}, "data-race", "the write by thread (16, 0, 0)");
}

TEST_CASE("a named barrier orders a producer before a consumer") {
  expectOrdered(prologue(1) + R"(
    setp.ge.u32 %p1, %t, 32;
    @%p1 st.shared.b32 [%st], %r9; // !
    @%p1 bar.arrive 3, 64; @!%p1 bar.sync 3, 64; // needed
    @!%p1 ld.shared.b32 %out, [%st+128]; // !)",
                {.threads = 64}, [](uint32_t i) { return i < 32 ? i + 33 : 0; });
}

TEST_CASE("order passes through a chain of an elected lane and an mbarrier") {
  expectOrdered(prologue(2) + R"(
    st.shared.b32 [%st], %r9; // !
    elect.sync _|%p1, -1;
    @%p1 mbarrier.arrive.shared.b64 _, [%s+512];)" +
                    waitForPhase + R"(
    xor.b32 %r1, %st, 132;
    ld.shared.b32 %out, [%r1]; // !)",
                {.threads = 64}, [](uint32_t i) { return (i ^ 33) + 1; });
}

TEST_CASE("a flag orders what came before it, given a fence") {
  expectOrdered(prologue(1) + R"(
    setp.eq.u32 %p1, %t, 63;
    @%p1 st.shared.b32 [%s+4], 5; // !
    fence.acq_rel.cta; // needed
    @%p1 red.relaxed.cta.shared.add.u32 [%s], 1;
  wait:
    ld.relaxed.cta.shared.b32 %r1, [%s];
    setp.eq.u32 %p2, %r1, 0;
    @%p2 bra wait;
    fence.acq_rel.cta; // needed
    ld.shared.b32 %out, [%s+4]; // !)",
                {.threads = 64}, [](uint32_t) { return 5U; });
}

TEST_CASE("atomics race with plain accesses, and not with one another") {
  expectOrdered(prologue(1) + R"(
    red.shared.add.u32 [%s], 2; // !
    bar.sync 0; // needed
    ld.shared.b32 %out, [%s]; // !)",
                {.threads = 64}, [](uint32_t) { return 128U; });
}

TEST_CASE("neighbouring bytes, and equal values, do not race") {
  expectOutput(prologue(1) + R"(
    add.u32 %r1, %s, %t;
    st.shared.b8 [%r1], %t;
    st.shared.b32 [%s+256], 1000;
    ld.shared.u8 %r2, [%r1];
    ld.shared.b32 %r3, [%s+256];
    add.u32 %out, %r2, %r3;)",
               {.threads = 64}, [](uint32_t i) { return 1000 + i; });
  expectReport(prologue(1) + R"(
    @%p9 st.shared.v4.b32 [%s], {1, 2, 3, 4}; // !
    @!%p9 ld.shared.u8 %out, [%s+13]; // !)",
               {.threads = 2}, "data-race", "at byte 13");
}

TEST_CASE("a cluster's barrier orders distributed shared memory") {
  expectOrdered(prologue(1) + R"(
    xor.b32 %r1, %b, 1;
    mapa.shared::cluster.u32 %r1, %st, %r1;
    add.u32 %r2, %b, 10;
    st.shared::cluster.b32 [%r1], %r2; // !
    barrier.cluster.arrive; barrier.cluster.wait; // needed
    ld.shared.b32 %out, [%st]; // !
    barrier.cluster.arrive; barrier.cluster.wait;)",
                {.blocks = 2, .cluster = 2}, [](uint32_t i) { return 11 - i / 32; });
  expectReport(R"(
    mapa.shared::cluster.u32 %r1, %st, 0;
    setp.eq.u32 %p1, %b, 1;
    @%p1 st.shared::cluster.b32 [%r1], 0; // !)",
               {.blocks = 2, .cluster = 2}, "out-of-bounds", "which has exited");
}

TEST_CASE("cp.async finishes only when its group is waited for") {
  expectOrdered(R"(
    mad.wide.u32 %d1, %t, 4, %in;
    cp.async.ca.shared.global [%st], [%d1], 4;
    cp.async.commit_group;
    setp.ge.u32 %p1, %t, 8;
    cp.async.ca.shared.global [%st+128], [%d1+400], 4, %p1; // !
    cp.async.commit_group;
    cp.async.wait_group 1;
    ld.shared.b32 %r1, [%st];
    cp.async.wait_group 0; // needed
    ld.shared.b32 %r2, [%st+128]; // !
    add.u32 %out, %r1, %r2;)",
                {}, [](uint32_t i) { return i < 8 ? 2 * i + 100 : i; });
}

TEST_CASE("another thread's cp.async needs a barrier after its wait") {
  expectOrdered(R"(
    mad.wide.u32 %d1, %t, 4, %in;
    cp.async.ca.shared.global [%st], [%d1], 4; // !
    bar.sync 0;
    cp.async.wait_all;
    bar.sync 0; // needed
    xor.b32 %r1, %st, 128;
    ld.shared.b32 %out, [%r1]; // !)",
                {.threads = 64}, [](uint32_t i) { return i ^ 32; });
}

TEST_CASE("cp.async can arrive on an mbarrier") {
  expectOrdered(prologue(64) + R"(
    mad.wide.u32 %d1, %t, 4, %in;
    cp.async.ca.shared.global [%st], [%d1], 4; // !
    cp.async.mbarrier.arrive.noinc.shared.b64 [%s+512];)" +
                    waitForPhase + R"(
    xor.b32 %r1, %st, 128;
    ld.shared.b32 %out, [%r1]; // !)",
                {.threads = 64}, [](uint32_t i) { return i ^ 32; });
}

TEST_CASE("cp.async arrives on mbarriers in the order that it was asked to") {
  expectOrdered(prologue(64) + R"(
    @%p9 mbarrier.init.shared.b64 [%s+520], 64;
    bar.sync 0;
    mad.wide.u32 %d1, %t, 4, %in;
    cp.async.ca.shared.global [%st], [%d1], 4; // !
    cp.async.mbarrier.arrive.noinc.shared.b64 [%s+520];
    cp.async.mbarrier.arrive.noinc.shared.b64 [%s+512];)" +
                    waitForPhase + R"(
    mbarrier.test_wait.parity.shared.b64 %p1, [%s+520], 1;
    xor.b32 %r1, %st, 128;
    ld.shared.b32 %out, [%r1]; // !
    @%p1 mov.b32 %out, 99;)",
                {.threads = 64}, [](uint32_t i) { return i ^ 32; });
}

TEST_CASE("a multicast bulk copy completes on each block's mbarrier") {
  expectOrdered(prologue(1) +
                    R"(
    @%p9 mbarrier.arrive.expect_tx.shared.b64 _, [%s+512], 256;
    setp.eq.and.u32 %p1, %b, 1, %p9;
    @%p1 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster)"
                    R"( [%s], [%in], 256, [%s+512], 3; // !)" +
                    waitForPhase + R"(
    ld.shared.b32 %out, [%st]; // !
    barrier.cluster.arrive; barrier.cluster.wait;)",
                {.threads = 64, .blocks = 2, .cluster = 2}, [](uint32_t i) { return i % 64; });
}

TEST_CASE("a bulk store reads its source until it is waited for") {
  expectOrdered(prologue(1) + R"(
    st.shared.b32 [%st], %r9;
    fence.proxy.async; bar.sync 0;
    @%p9 cp.async.bulk.global.shared::cta.bulk_group [%fresh], [%s], 128; // !
    cp.async.bulk.commit_group;
    cp.async.bulk.wait_group 0; // needed
    bar.sync 0;
    st.shared.b32 [%st], 0; // !
    ld.global.b32 %out, [%fresh+124];)",
                {}, [](uint32_t) { return 32U; });
}

TEST_CASE("st.async completes on the other block's mbarrier") {
  expectOrdered(prologue(1) + R"(
    @%p9 mbarrier.arrive.expect_tx.shared.b64 _, [%s+512], 128;
    xor.b32 %r1, %b, 1;
    mapa.shared::cluster.u32 %r2, %st, %r1; mapa.shared::cluster.u32 %r3, %s, %r1;
    st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%r2], %b, [%r3+512]; // !)" +
                    waitForPhase + R"(
    ld.shared.b32 %out, [%st]; // !
    barrier.cluster.arrive; barrier.cluster.wait;)",
                {.blocks = 2, .cluster = 2}, [](uint32_t i) { return 1 - i / 32; });
}

TEST_CASE("a misused mbarrier is reported") {
  expectReport("mbarrier.arrive.shared.b64 _, [%s]; // !", {}, "uninitialized-read",
               "before it is initialised");
  expectReport(prologue(1) + "\nmbarrier.arrive.shared.b64 _, [%s+512], 2; // !", {},
               "invalid-argument", "an arrival too many");
  expectReport(prologue(1) + R"(
    @%p9 mbarrier.arrive.expect_tx.shared.b64 %d1, [%s+512], 64;
    wait: mbarrier.test_wait.parity.shared.b64 %p1, [%s+512], 0; @!%p1 bra wait; // !)",
               {.threads = 1}, "deadlock",
               "1 of its 1 arrival in phase 0, and expects 64 more bytes");
}

TEST_CASE("a read that runs before the first write races with it") {
  const std::string lastThread = "setp.eq.u32 %p1, %t, 63;\n";
  expectReport(lastThread + R"(
    @%p1 st.shared.b32 [%s], 5; // !
    ld.shared.b32 %out, [%s]; // !)",
               {.threads = 64}, "data-race", "races with an earlier read");
  expectReport(lastThread + R"(
    @%p1 mbarrier.init.shared.b64 [%s], 64; // !
    mbarrier.arrive.shared.b64 _, [%s]; // !)",
               {.threads = 64}, "data-race", "races with an earlier atomic read");
  expectReport(lastThread + R"(
    @%p1 st.shared.b32 [%s+4], 5;
    ld.shared.b32 %out, [%s]; // !)",
               {.threads = 64}, "uninitialized-read", "nothing has written");
}

TEST_CASE("a block must outlive the other blocks' accesses, whichever runs first") {
  const std::string visit = prologue(1) + R"(
    mapa.shared::cluster.u32 %r1, %st, 1;
    setp.eq.u32 %p1, %b, 0;
    barrier.cluster.arrive; barrier.cluster.wait;
    @%p1 ld.shared::cluster.b32 %out, [%r1]; // !
  )";
  expectOutput(visit + "barrier.cluster.arrive; barrier.cluster.wait;", {.blocks = 2, .cluster = 2},
               [](uint32_t) { return 0U; });
  for (uint64_t seed = 0; seed < 4; ++seed)
    expectReport(visit, {.blocks = 2, .cluster = 2, .options = {.seed = seed}}, "out-of-bounds",
                 "block (1, 0, 0), which");
}

}  // namespace cutec::sim::test
