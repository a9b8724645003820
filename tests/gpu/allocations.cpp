// After its first launch, a generated function or an operator allocates nothing.
#include "check.h"
#include "hopper_gemm.h"
#include "runtime/operators/operator.h"
#include "saxpy.h"

static long allocations = 0;

// `new` ends up in these too.
#define COUNT(name, original, parameters, arguments) \
  extern "C" void* original parameters;              \
  extern "C" void* name parameters noexcept {        \
    ++allocations;                                   \
    return original arguments;                       \
  }
COUNT(malloc, __libc_malloc, (size_t bytes), (bytes))
COUNT(calloc, __libc_calloc, (size_t count, size_t bytes), (count, bytes))
COUNT(realloc, __libc_realloc, (void* old, size_t bytes), (old, bytes))
COUNT(aligned_alloc, __libc_memalign, (size_t alignment, size_t bytes), (alignment, bytes))

// Each call has a new size and new addresses.
template <class Call>
static void checkWarmCalls(Call call) {
  const long atFirst = allocations;
  CHECK_OK(call(64, CUdeviceptr{1} << 40));
  CHECK(allocations > atFirst);
  for (const int64_t size : {64, 128, 1000, 4096}) {
    const long before = allocations;
    const cutec::Status status = call(size, static_cast<CUdeviceptr>(size) << 40);
    const long made = allocations - before;
    CHECK_OK(status);
    CHECK(made == 0);
  }
}

int main() {
  checkWarmCalls([](int64_t n, CUdeviceptr x) { return saxpy::saxpy(2, {x, {n}}, {2 * x, {n}}); });
  checkWarmCalls([](int64_t n, CUdeviceptr x) {
    return hopper_gemm::gemm({x, {n, n}}, {2 * x, {n, n}}, {3 * x, {n, n}});
  });

  std::shared_ptr<const cutec::ops::Operator> chosen;
  checkWarmCalls([&](int64_t n, CUdeviceptr x) {
    cutec::ops::GemmArguments args;
    uint64_t address = 0;
    for (cutec::ops::Operand* operand : {&args.A, &args.B, &args.out})
      CUTEC_TRY(cutec::ops::TensorWrapper::make(address += x, cutec::DType::BF16, std::array{n, n},
                                                {}, operand->tensor));
    if (!chosen) chosen = cutec::ops::getOperators(args).at(0);
    return chosen->run(args);
  });
  return check::result();
}
