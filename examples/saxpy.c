// Calls saxpy from a module file. With -lcutec_simulator -lstdc++ -lm for -lcuda, it needs no GPU.
//   cutec saxpy.cute --emit module
//   cc saxpy.c -I PREFIX/include -I CUDA/include -L PREFIX/lib -lcutec_module -lcuda
#include <cuda.h>
#include <cutec/module.h>
#include <stdio.h>

int main(void) {
  float values[] = {1, 2, 3, 4};
  const int64_t shape[] = {4};
  CUcontext context;
  CUdeviceptr x, y;
  if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
      cuMemAlloc(&x, sizeof values) || cuMemcpyHtoD(x, values, sizeof values) ||
      cuMemAlloc(&y, sizeof values) || cuMemcpyHtoD(y, values, sizeof values)) {
    fputs("cannot use the GPU\n", stderr);
    return 1;
  }

  const cutec_value arguments[] = {
      {.kind = CUTEC_REAL, .real = 2},
      {.kind = CUTEC_TENSOR, .dtype = CUTEC_FLOAT32, .data = (void*)x, .rank = 1, .shape = shape},
      {.kind = CUTEC_TENSOR, .dtype = CUTEC_FLOAT32, .data = (void*)y, .rank = 1, .shape = shape},
  };
  cutec_module* module;
  const cutec_function* saxpy;
  if (cutec_module_open("saxpy.module", &module) || cutec_module_find(module, "saxpy", &saxpy) ||
      cutec_call(saxpy, arguments, 3, NULL, NULL)) {
    fprintf(stderr, "%s\n", cutec_last_error());
    return 1;
  }

  if (cuMemcpyDtoH(values, y, sizeof values)) return 1;
  printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);
  cutec_module_close(module);
}
