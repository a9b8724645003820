// Prints Blackwell's descriptors and layouts as CuTe's C++ headers make them. The output is a
// `.cute` program, whose calls into compare.cute check the library against each.
#include <cstdint>

// On the host, a pointer's value stands for its address in shared memory.
#define CUTE_CVTA_GENERIC_TO_SHARED_ACTIVATED 1
inline uintptr_t __cvta_generic_to_shared(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

#include <cute/tensor.hpp>
#include <cutlass/detail/sm100_blockscaled_layout.hpp>
#include <iostream>
#include <sstream>
#include <string>

using namespace cute;

namespace {

using UMMA::Major;
using UMMA::ScaleIn;
using E2M1InByte = detail::float_e2m1_unpacksmem_t;
constexpr Major K = Major::K, MN = Major::MN;

template <class T>
constexpr const char* typeName = nullptr;
#define NAME(type, name) \
  template <>            \
  constexpr const char* typeName<type> = "cutlass." #name
NAME(half_t, Float16);
NAME(bfloat16_t, BFloat16);
NAME(tfloat32_t, TFloat32);
NAME(float, Float32);
NAME(int8_t, Int8);
NAME(uint8_t, Uint8);
NAME(float_e4m3_t, Float8E4M3FN);
NAME(float_e5m2_t, Float8E5M2);
NAME(float_e2m3_t, Float6E2M3FN);
NAME(float_e3m2_t, Float6E3M2FN);
NAME(float_e2m1_t, Float4E2M1FN);
NAME(E2M1InByte, Float4E2M1FN);
NAME(float_ue8m0_t, Float8E8M0FNU);
NAME(float_ue4m3_t, Float8E4M3FN);

template <class T>
std::string text(const T& value) {
  std::ostringstream out;
  if constexpr (is_layout<T>::value) {
    out << "(" << value.shape() << ", " << value.stride() << ")";
  } else {
    out << value;
  }
  std::string result = out.str();
  if constexpr (is_layout<T>::value || is_tuple<T>::value) std::erase(result, '_');
  return result;
}
std::string text(Major major) { return major == K ? "K" : "MN"; }

std::string call(const std::string& function, const auto&... arguments) {
  std::string list;
  ((list += (list.empty() ? "" : ", ") + text(arguments)), ...);
  return function + "(" + list + ")";
}

void fact(const std::string& function, const auto&... arguments) {
  std::cout << call(function, arguments...) << '\n';
}

// The arguments that follow an operation's types.
template <int M, int N, int Depth, int Blocks>
std::string form(const char* source, auto... majors) {
  return "*" + call("form", Shape<Int<M>, Int<N>, Int<Depth>>{}, Blocks, source, majors...);
}

// Instruction descriptors. Each field takes every value, in one of four shapes.

template <int M, int N, int Blocks, Major A, Major B, bool NegatesA, bool NegatesB>
struct Variant {
  static constexpr ScaleIn signA = ScaleIn{NegatesA}, signB = ScaleIn{NegatesB};

  template <class TA, class TB, class TC, int Depth>
  static void plain(const std::string& op, auto... types) {
    constexpr bool negates = !std::is_integral_v<TC>;
    const auto descriptor =
        UMMA::make_instr_desc<TA, TB, TC, M, N, A, B, negates ? signA : ScaleIn::One,
                              negates ? signB : ScaleIn::One>();
    fact("instruction", call(op, types..., form<M, N, Depth, Blocks>("SMEM", A, B)),
         NegatesA && negates, NegatesB && negates, descriptor.desc_);
  }

  template <class TA, class TB, class Scale, int Depth>
  static void scaled(const std::string& op, auto... types) {
    constexpr int rows = 128 * Blocks;
    constexpr Major a = Depth == 32 ? A : K, b = Depth == 32 ? B : K;
    const std::string rest = Depth == 32 ? form<rows, N, Depth, Blocks>("SMEM", a, b)
                                         : form<rows, N, Depth, Blocks>("SMEM");
    auto descriptor =
        UMMA::make_instr_desc_block_scaled<TA, TB, float, Scale, rows, N, a, b, signA, signB>();
    descriptor.k_size_ = Depth == 96;
    for (uint32_t byte = 0; byte < 4; ++byte)
      fact("instruction", call(op, types..., rest), NegatesA, NegatesB,
           UMMA::make_runtime_instr_desc_block_scaled(descriptor, byte << 30, (3 - byte) << 30) >>
               32,
           byte, 3 - byte);
  }

  template <class TA, class... TBs>
  static void narrow() {
    (plain<TA, TBs, float, 32>("MmaF8F6F4Op", typeName<TA>, typeName<TBs>, typeName<float>), ...);
    plain<TA, TA, half_t, 32>("MmaF8F6F4Op", typeName<TA>, typeName<TA>, typeName<half_t>);
    (scaled<TA, TBs, float_ue8m0_t, 32>("MmaMXF8F6F4Op", typeName<TA>, typeName<TBs>), ...);
  }
  template <class... Types>
  static void narrowPairs() {
    (narrow<Types, Types...>(), ...);
  }

  template <int Depth>
  static void packed(const std::string& prefix) {
    using T = float_e2m1_t;
    scaled<T, T, float_ue8m0_t, Depth>(prefix + "MmaMXF4Op");
    scaled<T, T, float_ue8m0_t, Depth>(prefix + "MmaMXF4NVF4Op", typeName<float_ue8m0_t>);
    scaled<T, T, float_ue4m3_t, Depth>(prefix + "MmaMXF4NVF4Op", typeName<float_ue4m3_t>);
  }

  static void all() {
    plain<half_t, half_t, half_t, 16>("MmaF16BF16Op", typeName<half_t>, typeName<half_t>);
    plain<half_t, half_t, float, 16>("MmaF16BF16Op", typeName<half_t>, typeName<float>);
    plain<bfloat16_t, bfloat16_t, float, 16>("MmaF16BF16Op", typeName<bfloat16_t>, typeName<float>);
    plain<tfloat32_t, tfloat32_t, float, 8>("MmaTF32Op");
    plain<int8_t, int8_t, int32_t, 32>("MmaI8Op", typeName<int8_t>);
    plain<uint8_t, uint8_t, int32_t, 32>("MmaI8Op", typeName<uint8_t>);
    narrowPairs<float_e4m3_t, float_e5m2_t, float_e2m3_t, float_e3m2_t, E2M1InByte>();
    packed<64>("");
    packed<96>("SM103");
  }
};

// Shared-memory descriptors, for a tile of 2 by 4 instructions.

template <class T, Major major, class Atom, int Rows, class Order>
void sharedTile(const char* kind) {
  constexpr uintptr_t address = 0x12400;
  constexpr auto shape = Shape<Shape<Int<Rows>, Int<256 / sizeof_bits_v<T>>>, _2, _4>{};
  const auto tensor = make_tensor(make_smem_ptr<T>(reinterpret_cast<void*>(address)),
                                  UMMA::tile_to_mma_shape(Atom{}, shape, Order{}));
  const auto descriptors = make_tensor<UMMA::smem_desc<major>>(tensor);
  std::string list;
  for (int i = 0; i < size(descriptors); ++i) list += text(descriptors(i).desc_) + ", ";
  fact("shared", "SmemLayoutAtomKind." + text(major) + "_" + kind, typeName<T>, major, shape,
       Order{}, address, "[" + list + "]");
}

#define SHARED(T, major, kind, rows, ...) \
  sharedTile<T, major, UMMA::Layout_##major##_##kind##_Atom<T>, rows, Step<__VA_ARGS__>>(#kind)

void sharedDescriptors() {
  SHARED(half_t, K, INTER, 64, _1, _2);
  SHARED(int8_t, K, INTER, 24, _2, _1);
  SHARED(tfloat32_t, K, SW32, 128, _2, _1);
  SHARED(half_t, K, SW64, 8, _1, _2);
  SHARED(half_t, K, SW128, 128, _1, _2);
  SHARED(float_e2m1_t, K, SW128, 64, _2, _1);
  SHARED(half_t, MN, INTER, 64, _2, _1);
  SHARED(int8_t, MN, INTER, 32, _1, _2);
  SHARED(half_t, MN, SW32, 64, _1, _2);
  SHARED(int8_t, MN, SW64, 128, _2, _1);
  SHARED(half_t, MN, SW128, 128, _2, _1);
  SHARED(int8_t, MN, SW128, 256, _1, _2);
  SHARED(tfloat32_t, MN, SW128_32B, 64, _2, _1);
  SHARED(tfloat32_t, MN, SW128_32B, 128, _1, _2);
}

// The thread-value layouts of MMAs, and their fragments in tensor memory.

template <class Op>
void mmaLayouts(const std::string& op) {
  using Traits = MMA_Traits<Op>;
  fact("mma", op, typename Traits::ALayout{}, typename Traits::BLayout{},
       typename Traits::CLayout{});
}

template <class Fragment, class Shape>
void fragment(const std::string& op, const char* operand) {
  fact("fragment", op, operand, Shape{}, Fragment::make(Shape{}).layout());
}

template <template <class, class, class, int, int, Major, Major, auto...> class Op, class T,
          class Sum, int M, int N, int Blocks, bool InTmem>
void tcgen05Mma(const std::string& name, auto... types) {
  using Instruction = Op<T, T, Sum, M, N, K, K>;
  using Traits = MMA_Traits<Instruction>;
  constexpr int depth = 256 / sizeof_bits_v<T>, rows = M / Blocks;
  const std::string op =
      call(name, types..., form<M, N, depth, Blocks>(InTmem ? "TMEM" : "SMEM", K, K));
  mmaLayouts<Instruction>(op);
  fragment<typename Traits::FrgTypeC, Shape<Shape<Int<rows>, Int<N>>, _2, _2>>(op, "'C'");
  if constexpr (InTmem)
    fragment<typename Traits::FrgTypeA, Shape<Shape<Int<rows>, Int<depth>>, _1, _4>>(op, "'A'");
}

template <int Vector, int Scales, int Rows, bool IsA>
void scaleFragment() {
  using Partition =
      Shape<Shape<Int<Rows>, Shape<Int<Vector>, Int<Scales>>>, _1, Shape<Int<4 / Scales>, _2>>;
  fact("scale_fragment", IsA ? "'a'" : "'b'", Vector, Partition{},
       UMMA::tmem_sf_frg<float_ue8m0_t, Vector, 1, IsA>::make(Partition{}).layout());
}

template <class Op>
void warpScaledMma(const std::string& name, auto... types) {
  const std::string op = call("warp." + name, types...);
  mmaLayouts<Op>(op);
  fact("scale_layouts", op, typename MMA_Traits<Op>::SFALayout{},
       typename MMA_Traits<Op>::SFBLayout{});
}

void mmas() {
  const char *f16 = typeName<half_t>, *f32 = typeName<float>;
  tcgen05Mma<SM100_MMA_F16BF16_SS, half_t, float, 64, 24, 1, false>("MmaF16BF16Op", f16, f32);
  tcgen05Mma<SM100_MMA_F16BF16_SS, half_t, half_t, 128, 64, 1, false>("MmaF16BF16Op", f16, f16);
  tcgen05Mma<SM100_MMA_F16BF16_TS, half_t, float, 64, 32, 1, true>("MmaF16BF16Op", f16, f32);
  tcgen05Mma<SM100_MMA_TF32_TS, tfloat32_t, float, 128, 16, 1, true>("MmaTF32Op");
  tcgen05Mma<SM100_MMA_F16BF16_2x1SM_SS, half_t, half_t, 128, 64, 2, false>("MmaF16BF16Op", f16,
                                                                            f16);
  tcgen05Mma<SM100_MMA_F16BF16_2x1SM_TS, half_t, float, 128, 96, 2, true>("MmaF16BF16Op", f16, f32);
  tcgen05Mma<SM100_MMA_S8_2x1SM_TS, int8_t, int32_t, 256, 32, 2, true>("MmaI8Op", typeName<int8_t>);
  scaleFragment<32, 1, 128, true>();
  scaleFragment<32, 2, 256, false>();
  scaleFragment<16, 4, 128, true>();
  scaleFragment<16, 4, 256, false>();

  using namespace SM120::BLOCKSCALED;
  using Fp4 = float_e2m1_t;
  using Fp8 = float_e4m3_t;
  const char* e8m0 = typeName<float_ue8m0_t>;
  warpScaledMma<SM120_16x8x32_TN_VS<Fp8, Fp8, float, float_ue8m0_t, 32>>("MmaMXF8Op", typeName<Fp8>,
                                                                         f32, e8m0);
  warpScaledMma<SM120_16x8x64_TN_VS<Fp4, Fp4, float, float_ue8m0_t, 32>>("MmaMXF4Op", typeName<Fp4>,
                                                                         f32, e8m0);
  warpScaledMma<SM120_16x8x64_TN_VS<Fp4, Fp4, float, float_ue4m3_t, 16>>(
      "MmaMXF4NVF4Op", typeName<Fp4>, f32, typeName<Fp8>);
}

// Scale factors in global and shared memory. CuTe DSL, and so the library, orders a tile's chunks
// along K first and C++ along N first, so a tile of two chunks along N has only one along K.

template <class Op, int Vector, int Depth, class T, class Scale>
void scaleStorage() {
  using Config = cutlass::detail::Sm1xxBlockScaledConfig<Vector>;
  const auto mma = make_tiled_mma(Op{});
  const auto tile = make_shape(tile_size<0>(mma), tile_size<1>(mma), Int<Depth>{});
  fact("scale_storage", typeName<T>, typeName<Scale>, Vector, tile,
       Config::tile_atom_to_shape_SFA(make_shape(300, 1, 520, 3)),
       Config::deduce_smem_layoutSFA(mma, tile), Config::deduce_smem_layoutSFB(mma, tile));
}

void scales() {
  using Fp4 = float_e2m1_t;
  using Fp8 = float_e4m3_t;
  using E8 = float_ue8m0_t;
  using E4 = float_ue4m3_t;
  scaleStorage<SM100_MMA_MXF4_SS<Fp4, Fp4, float, E4, 128, 64, 16, K, K>, 16, 256, Fp4, E4>();
  scaleStorage<SM100_MMA_MXF4_SS<Fp4, Fp4, float, E8, 128, 192, 32, K, K>, 32, 128, Fp4, E8>();
  scaleStorage<SM100_MMA_MXF4_2x1SM_SS<Fp4, Fp4, float, E8, 256, 128, 32, K, K>, 32, 256, Fp4,
               E8>();
  scaleStorage<SM100_MMA_MXF8F6F4_SS<Fp8, Fp8, float, E8, 128, 128, K, K>, 32, 256, Fp8, E8>();
  scaleStorage<SM100_MMA_MXF8F6F4_2x1SM_SS<Fp8, Fp8, float, E8, 256, 256, K, K>, 32, 128, Fp8,
               E8>();
}

// The layouts of copies, in bits.

template <class Op>
void tmemCopy(const std::string& op) {
  using Traits = Copy_Traits<Op>;
  fact("tmem_copy", op, typename Traits::SrcLayout{}, typename Traits::DstLayout{},
       typename Traits::ValID{});
}

#define MOVE(lanes, bits, name, n)                                                         \
  tmemCopy<SM100_TMEM_LOAD_##lanes##dp##bits##b##n##x>("Ld" #name "Op(" #n ")");           \
  tmemCopy<SM100_TMEM_STORE_##lanes##dp##bits##b##n##x>("St" #name "Op(" #n ")");          \
  tmemCopy<SM100_TMEM_LOAD_##lanes##dp##bits##b##n##x_16b>("Ld" #name "Op(" #n ", PACK)"); \
  tmemCopy<SM100_TMEM_STORE_##lanes##dp##bits##b##n##x_16b>("St" #name "Op(" #n ", UNPACK)")
#define MOVES_TO_32(...) \
  MOVE(__VA_ARGS__, 1);  \
  MOVE(__VA_ARGS__, 2);  \
  MOVE(__VA_ARGS__, 4);  \
  MOVE(__VA_ARGS__, 8);  \
  MOVE(__VA_ARGS__, 16); \
  MOVE(__VA_ARGS__, 32)
#define MOVES_TO_64(...)    \
  MOVES_TO_32(__VA_ARGS__); \
  MOVE(__VA_ARGS__, 64)
#define MOVES_TO_128(...)   \
  MOVES_TO_64(__VA_ARGS__); \
  MOVE(__VA_ARGS__, 128)
#define FROM_SHARED(shape, name)                            \
  tmemCopy<SM100_UTCCP_##shape##_1cta>("Cp" #name "Op(1)"); \
  tmemCopy<SM100_UTCCP_##shape##_2cta>("Cp" #name "Op(2)")

template <class Op>
void matrixCopy(const char* op, auto... arguments) {
  fact("copy", call("warp." + text(op), arguments...), typename Copy_Traits<Op>::SrcLayout{},
       typename Copy_Traits<Op>::DstLayout{});
}

void copies() {
  MOVES_TO_32(16, 256, 16x256b);
  MOVES_TO_64(16, 128, 16x128b);
  MOVES_TO_128(16, 64, 16x64b);
  MOVES_TO_128(16, 32, 16x32bx2);
  MOVES_TO_128(32, 32, 32x32b);
  FROM_SHARED(128dp256bit, 128x256b);
  FROM_SHARED(128dp128bit, 128x128b);
  FROM_SHARED(4x32dp128bit, 4x32x128b);
  FROM_SHARED(2x64dp128bitlw0213, 2x64x128b0213);
  FROM_SHARED(2x64dp128bitlw0123, 2x64x128b0123);
  matrixCopy<SM100_SU4_DU8x16_x1_LDSM_N>("LdMatrix8x16x8bOp", "False", 1, 4);
  matrixCopy<SM100_SU6_DU8x16_x2_LDSM_N>("LdMatrix8x16x8bOp", "False", 2, 6);
  matrixCopy<SM100_SU4_DU8x16_x4_LDSM_N>("LdMatrix8x16x8bOp", "False", 4, 4);
  matrixCopy<SM100_U8x8_LDSM_T>("LdMatrix16x8x8bOp", "True", 2);
  matrixCopy<SM100_U8x16_LDSM_T>("LdMatrix16x8x8bOp", "True", 4);
  matrixCopy<SM100_U8x4_STSM_T>("StMatrix16x8x8bOp", "True", 1);
  matrixCopy<SM100_U8x8_STSM_T>("StMatrix16x8x8bOp", "True", 2);
  matrixCopy<SM100_U8x16_STSM_T>("StMatrix16x8x8bOp", "True", 4);
}

}  // namespace

int main() {
  std::cout << "import cutlass\n"
               "from compare import *\n"
               "from cutlass.cute.nvgpu import warp\n"
               "from cutlass.cute.nvgpu.tcgen05 import *\n";
  Variant<64, 8, 1, K, K, false, false>::all();
  Variant<128, 208, 1, K, MN, true, false>::all();
  Variant<128, 96, 2, MN, K, false, true>::all();
  Variant<256, 256, 2, MN, MN, true, true>::all();
  sharedDescriptors();
  mmas();
  scales();
  copies();
  fact("finish");
}
