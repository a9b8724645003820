// Bounds, alignment and definedness.
#include "harness.h"

namespace cutec::sim::test {

TEST_CASE("each state space has bounds") {
  const std::string code = "out-of-bounds";
  expectReport("ld.global.b32 %r1, [%in+1024]; // !", {}, code,
               "byte 1024 of an allocation of 1024");
  expectReport("st.global.b8 [%in+-1], 0; // !", {}, code, "at byte -1 of");
  expectReport("ld.global.v4.b32 {%r1, %r2, %r3, %r4}, [%in+1016]; // !", {}, code, "16 bytes");
  expectReport("mov.b64 %d1, 0;\nld.b32 %r1, [%d1]; // !", {}, code,
               "0x0, which is in no allocation");
  expectReport("st.shared.b32 [%st+1000], 0; // !", {}, code, "thread (6, 0, 0)");
  expectReport("ld.shared.b32 %r1, [%s-4]; // !", {}, code, "byte -4 of a block's 1024 bytes");
  expectReport(".local .b32 x[2];\nst.local.b32 [x+8], 0; // !", {}, code, "local memory");
  expectReport("ld.param.b32 %r1, [p3+8]; // !", {}, code, "byte 32 of its 32 bytes");
  expectReport("mapa.shared::cluster.u32 %r1, %s, 1;\nst.shared::cluster.b32 [%r1], 0; // !", {},
               code, "shared");
}

TEST_CASE("an access is aligned to its whole size") {
  expectReport("ld.global.v2.b32 {%r1, %r2}, [%in+4]; // !", {}, "misaligned", "multiple of 8");
  expectReport("st.shared.b16 [%s+1], 0; // !", {}, "misaligned", "multiple of 2");
  expectReport("cp.async.cg.shared.global [%s], [%in+8], 16; // !", {}, "misaligned",
               "multiple of 16");
}

TEST_CASE("a generic address reaches every space") {
  expectOutput(R"(
    .local .b32 x;
    cvta.local.u64 %d1, x;
    st.b32 [%d1], 1000;
    cvt.u64.u32 %d2, %st;
    cvta.shared.u64 %d2, %d2;
    st.b32 [%d2], %t;
    ld.local.b32 %r1, [x];
    ld.shared.b32 %r2, [%st];
    ld.b32 %r3, [%in+400];
    isspacep.shared %p1, %d2; isspacep.global %p2, %d1;
    add.u32 %out, %r1, %r2;
    @%p1 add.u32 %out, %out, %r3;
    @%p2 trap;)",
               {.blocks = 2, .cluster = 2}, [](uint32_t i) { return 1100 + i % 32; });
}

TEST_CASE("an undefined value is reported where it matters") {
  const std::string code = "uninitialized-read";
  const std::string read = "ld.shared.b32 %r1, [%st]; // !\n";
  expectReport(read + "add.u32 %out, %r1, 1;", {}, code, "a store to global memory");
  const std::string branch = read + "setp.eq.u32 %p1, %r1, 0;\n@%p1 bra end;";
  expectReport(branch + " // !\nst.shared.b32 [%st], 0; end:", {}, code, "a branch");
  expectReport(branch + "mov.b32 %out, 1; end:", {}, code, "a store to global memory");
  expectReport(read + "and.b32 %r1, %r1, 4; add.u32 %r1, %r1, %s;\nst.shared.b32 [%r1], 0; // !",
               {}, code, "an address");
  expectReport(read + "mul.f32 %out, %r1, 0f00000000;", {}, code, "global");
  expectReport(read + "shfl.sync.idx.b32 %out, %r1, 3, 31, -1;", {}, code, "global");
  expectReport("ld.global.b32 %out, [%fresh]; // !", {}, code, "global");
  expectReport("red.global.add.u32 [%fresh], 1; // !", {}, code, "global");
  expectReport("mov.b32 %out, %r7;", {}, code, "a value that nothing has written");
  expectReport("shfl.sync.down.b32 %out, %t, 1, 31, -1; // !", {.threads = 5}, code,
               "thread (4, 0, 0)");
  expectReport("st.shared.b16 [%st], 1;\n" + read + "shr.u32 %out, %r1, 15;", {}, code, "global");
}

TEST_CASE("padding that is masked draws no report") {
  const std::string halfWritten = "st.shared.b16 [%st], 7; ld.shared.b32 %r1, [%st];\n";
  for (const char* mask : {
           "and.b32 %out, %r1, 0xffff;",
           "add.u32 %r1, %r1, 0; shl.b32 %r1, %r1, 16; shr.u32 %out, %r1, 16;",
           "mov.b32 {%h1, %h2}, %r1; cvt.u32.u16 %out, %h1;",
           "prmt.b32 %out, %r1, 0, 0x4410;",
           "bfe.u32 %out, %r1, 0, 16;",
           "add.f16x2 %r1, %r1, 0; cvt.u32.u16 %out, %r1;",
           "setp.lt.u32 %p1, %t, 99; ex2.approx.f32 %r1, %r1; selp.b32 %out, 7, %r1, %p1;",
           "setp.eq.u32 %p1, %r1, 0; setp.gt.u32 %p2, %t, 99; and.pred %p1, %p1, %p2; @!%p1 "
           "mov.b32 %out, 7;",
           "st.shared.b32 [%st+512], %r1; ld.shared.u16 %out, [%st+512];",
           "div.u32 %r2, 1, %r5; mov.b32 %out, 7;",
       }) {
    INFO(mask);
    expectOutput(halfWritten + mask, {}, [](uint32_t) { return 7U; });
  }
}

TEST_CASE("division by zero is reported in the lanes that divide") {
  expectReport("sub.u32 %r1, %t, 9;\nrem.s32 %out, 1, %r1; // !", {}, "division-by-zero",
               "thread (9, 0, 0)");
  expectOutput("setp.ne.u32 %p1, %t, 0; @%p1 div.u32 %out, 64, %t;", {},
               [](uint32_t i) { return i ? 64 / i : 0; });
}

}  // namespace cutec::sim::test
