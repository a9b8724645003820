// Divergence, calls, scheduling and deadlocks.
#include <algorithm>

#include "harness.h"

namespace cutec::sim::test {

TEST_CASE("lanes join after a branch whose cold side is placed last") {
  expectOutput(R"(
    setp.lt.u32 %p1, %t, 5;
    @%p1 bra cold;
  join:
    activemask.b32 %out;
    bra end;
  cold:
    add.u32 %r1, %t, 1;
    bra join;
  end:)",
               {}, [](uint32_t) { return ~0U; });
}

TEST_CASE("lanes join after a loop whose exit is placed first") {
  expectOutput(R"(
    mov.u32 %r1, 0;
    bra loop;
  done:
    activemask.b32 %r2;
    add.u32 %out, %r1, %r2;
    bra end;
  loop:
    add.u32 %r1, %r1, 1;
    mul.lo.u32 %r3, %t, 100;
    setp.gt.u32 %p1, %r1, %r3;
    @%p1 bra done;
    bra loop;
  end:)",
               {}, [](uint32_t i) { return 100 * i; });
}

TEST_CASE("an indexed branch sends each lane to its own label") {
  expectOutput(R"(
    rem.u32 %r1, %t, 3;
  table: .branchtargets zero, one, two;
    brx.idx %r1, table;
  two: add.u32 %out, %out, 10;
  one: add.u32 %out, %out, 10;
  zero:)",
               {}, [](uint32_t i) { return i % 3 * 10; });
}

TEST_CASE("a scope has its own registers and labels") {
  expectOutput(R"(
    { .reg.b32 x; mov.b32 x, 1; bra skip; mov.b32 x, 2; skip: add.u32 %out, %out, x; }
    { .reg .b32 x; mov.b32 x, 0x10U; { .reg .b32 x; mov.b32 x, 3; } bra skip; trap;
      skip: add.u32 %out, %out, x; })",
               {}, [](uint32_t) { return 17U; });
}

TEST_CASE("a guarded call runs the function with its own registers and locals") {
  const Result result = simulate(R"(
    mov.u32 %r1, 7;
    setp.lt.u32 %p1, %t, 3;
    { .param .b32 a; .param .b32 r;
      st.param.b32 [a], %t;
      @%p1 call (r), twice, (a);
      @%p1 ld.param.b32 %out, [r]; }
    add.u32 %out, %out, %r1;)",
                                 {.threads = 4}, R"(
    .const .align 4 .b32 factors[2] = {5, 2};
    .func (.param .b32 result) twice(.param .b32 x) {
      .reg .b32 %r<3>; .reg .pred %p1; .local .align 4 .b8 depot[4];
      ld.param.b32 %r1, [x]; st.local.b32 [depot], %r1; st.param.b32 [result], 100;
      setp.eq.u32 %p1, %r1, 0; @%p1 ret;
      ld.local.b32 %r1, [depot]; ld.const.b32 %r2, [factors+4]; mul.lo.u32 %r1, %r1, %r2;
      st.param.b32 [result], %r1; ret;
    })");
  CHECK(result.out == Words{107, 9, 11, 7});
}

TEST_CASE("lanes shuffle from two sides of a branch") {
  expectOutput(R"(
    setp.lt.u32 %p1, %t, 16;
    @%p1 bra low;
    add.u32 %r1, %t, 100;
    shfl.sync.bfly.b32 %out, %r1, 16, 31, -1;
    bra end;
  low:
    shfl.sync.bfly.b32 %r2, %t, 16, 31, -1;
    mov.b32 %out, %r2;
  end:)",
               {}, [](uint32_t i) { return i < 16 ? i + 116 : i - 16; });
}

TEST_CASE("a lock makes progress among the lanes of a warp, and orders what it guards") {
  expectOutput(R"(
    st.shared.b32 [%st], 0;
    bar.sync 0;
  retry:
    atom.acquire.cta.shared.cas.b32 %r1, [%s], 0, 1;
    setp.ne.u32 %p1, %r1, 0;
    @%p1 bra retry;
    ld.shared.b32 %r2, [%s+4];
    add.u32 %r2, %r2, 1;
    st.shared.b32 [%s+4], %r2;
    st.release.cta.shared.b32 [%s], 0;
    bar.sync 0;
    ld.shared.b32 %out, [%s+4];)",
               {.threads = 64}, [](uint32_t) { return 64U; });
}

const std::string gridBarrier = R"(
    setp.eq.u32 %p1, %t, 0;
    @%p1 red.global.add.u32 [%zeros], 1;
  wait:
    ld.acquire.gpu.global.b32 %out, [%zeros]; // !
    setp.lt.u32 %p2, %out, %nctaid.x;
    @%p2 bra wait;)";

TEST_CASE("blocks that wait for one another make progress") {
  expectOutput(gridBarrier, {.threads = 64, .blocks = 200}, [](uint32_t) { return 200U; });
}

TEST_CASE("a block may wait for any block before it, however many there are") {
  expectOutput(R"(
  wait:
    ld.volatile.global.b32 %out, [%zeros];
    setp.ne.u32 %p1, %out, %b;
    bar.red.or.pred %p1, 0, %p1;
    @%p1 bra wait;
    add.u32 %r1, %b, 1;
    st.volatile.global.b32 [%zeros], %r1;)",
               {.threads = 64, .blocks = 70, .options = {.multiprocessors = 1}},
               [](uint32_t i) { return i / 64; });
}

TEST_CASE("a loop that gives up polling is no deadlock") {
  expectOutput(R"(
  again:
    ld.volatile.global.b32 %r1, [%zeros];
    add.u32 %out, %out, 1;
    setp.lt.u32 %p1, %out, 5000;
    @%p1 bra again;)",
               {.threads = 1}, [](uint32_t) { return 5000U; });
}

TEST_CASE("a seed gives another order, and the same one each time") {
  auto tickets = [](uint64_t seed) {
    return simulate("atom.global.add.u32 %out, [%zeros], 1;",
                    {.threads = 128, .blocks = 8, .options = {.seed = seed}})
        .out;
  };
  CHECK(std::ranges::is_sorted(tickets(0)));
  CHECK(tickets(1) == tickets(1));
  CHECK(tickets(1) != tickets(0));
  CHECK(tickets(1) != tickets(2));
}

TEST_CASE("the report is that of the first block that fails") {
  for (int attempt = 0; attempt < 20; ++attempt)
    expectReport("setp.ge.u32 %p1, %b, 37;\n@%p1 trap; // !", {.blocks = 500}, "trap",
                 "of block (37, 0, 0)");
}

TEST_CASE("deadlocks say who waits for what") {
  expectReport(gridBarrier, {.threads = 1, .blocks = 40, .options = {.multiprocessors = 1}},
               "deadlock", "8 blocks cannot start");
  expectReport(R"(
    setp.lt.u32 %p1, %t, 64;
    @%p1 bar.sync 1, 96; // !
    @!%p1 bar.sync 2, 64; // !)",
               {.threads = 96}, "deadlock",
               "64 threads in warps 0-1 of block (0, 0, 0) wait here: barrier 1 has 64 of its 96");
  expectReport(R"(
    setp.lt.u32 %p1, %t, 8;
    @%p1 bar.warp.sync -1; // !
    bar.sync 0; // !)",
               {}, "deadlock", "lanes 0xffffff00 have not arrived");
  expectReport(R"(
    setp.eq.u32 %p1, %b, 0;
    @%p1 barrier.cluster.arrive;
    barrier.cluster.wait; // !)",
               {.blocks = 2, .cluster = 2}, "deadlock", "has 32 of its 64 threads");
  expectReport("stuck: bra stuck; // !", {.threads = 1}, "deadlock",
               "nothing that this loop tests");
}

TEST_CASE("a barrier does not wait for threads that have exited") {
  expectOutput(R"(
    st.shared.b32 [%st], %t;
    setp.ge.u32 %p1, %t, 20;
    @%p1 exit;
    bar.sync 0;
    ld.shared.b32 %out, [%st+160];)",
               {.threads = 96}, [](uint32_t i) { return i < 20 ? i + 40 : 0; });
}

TEST_CASE("what the simulator lacks is named, once a thread reaches it") {
  expectReport("frob.b32 %r1; // !", {}, "unsupported", "`frob.b32`");
  expectReport("add.frob.u32 %r1, 1, 2; // !", {}, "unsupported", "`.frob`");
  expectReport("add.u32 %r1, 1, 2, 3; // !", {}, "unsupported", "4 operands");
  expectReport("mov.u32 %r1, %frob; // !", {}, "unsupported", "`%frob`");
  expectReport("call.uni frob, (); // !", {}, "unsupported", "no function `frob`");
  expectReport("add.u32 %r1, 1 2; // !", {}, "unsupported", "expected `;`, not `2`");
  expectOutput("bra end; frob.b32 %r1; end:", {}, [](uint32_t) { return 0U; });
}

TEST_CASE("launches beyond the device's limits are refused") {
  auto problem = [](const Shape& shape) {
    const Result result = simulate("", shape);
    return result.report ? result.report->code + ": " + result.report->message : "";
  };
  CHECK(problem({.threads = 1024, .blocks = 8, .cluster = 8, .sharedBytes = 49152}).empty());
  CHECK(problem({.threads = 1025}).starts_with("launch-limit: a block of (1025, 1, 1)"));
  CHECK(problem({.sharedBytes = 49153}).ends_with("allows 49152"));
  CHECK(problem({.sharedBytes = 102400, .options = {.sm = 86}}).ends_with("sm_86 has 101376"));
  CHECK(problem({.blocks = 16, .cluster = 16}).ends_with("limit of 8 on sm_90"));
  CHECK(
      problem({.blocks = 2, .cluster = 2, .options = {.sm = 80}}).ends_with("limit of 1 on sm_80"));
  CHECK(problem({.blocks = 3, .cluster = 2}).ends_with("clusters of (2, 1, 1)"));
  CHECK(problem({.threads = 1024, .blocks = 265, .cooperative = true})
            .ends_with("holds 264 at once"));
}

TEST_CASE("a loop that works for ever stops at the step limit") {
  const std::string loop = R"(
    setp.lt.u32 %p1, %t, 32;
    @%p1 bra again;
    bar.sync 1; // !
  again:
    add.u32 %out, %out, 2; setp.ne.u32 %p2, %out, END;
    @%p2 bra again; // !)";
  auto until = [&](const char* end) { return std::string(loop).replace(loop.find("END"), 3, end); };
  expectReport(until("3"), {.threads = 64, .options = {.stepLimit = 100'000}}, "step-limit",
               "32 threads in warp 0");
  expectOutput(until("100000"), {.threads = 64, .options = {.stepLimit = 0}},
               [](uint32_t) { return 100'000U; });
}

}  // namespace cutec::sim::test
