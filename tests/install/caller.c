// Prints what the C interface does with tests/python/interfaces.cute and choices.cute.
#include <cuda.h>
#include <cutec/module.h>
#include <stdio.h>

static cutec_module* module;

static cutec_value tensor(const float* values, size_t rank, const int64_t* shape) {
  CUdeviceptr address;
  cuMemAlloc(&address, 4 * sizeof(float));
  cuMemcpyHtoD(address, values, 4 * sizeof(float));
  return (cutec_value){CUTEC_TENSOR, CUTEC_FLOAT32, .data = (void*)address, rank, shape};
}

// Prints the failure, or the first value of an argument or of the result.
static void call(const char* name, const cutec_value* arguments, size_t count, size_t shown) {
  const cutec_function* function;
  cutec_value result;
  cutec_status status = cutec_module_find(module, name, &function);
  if (!status) status = cutec_call(function, arguments, count, NULL, &result);
  if (status) {
    printf("%d %s\n", status, cutec_last_error());
  } else if (function->result_count) {
    printf("%d\n", (int)result.integer);
  } else {
    float value;
    cuMemcpyDtoH(&value, (CUdeviceptr)arguments[shown].data, sizeof value);
    printf("%g\n", value);
  }
}

int main(void) {
  if (cutec_module_open("absent.module", &module)) puts(cutec_last_error());
  if (cutec_module_load("text", 4, &module) == CUTEC_INVALID_MODULE) puts(cutec_last_error());
  if (cutec_module_open("interfaces.module", &module)) return 1;
  const cutec_function* halve;
  if (cutec_module_find(module, "halve", &halve)) return 1;
  for (size_t i = 0; i < halve->parameter_count; ++i) printf("%s ", halve->parameters[i].name);
  size_t count = 0;
  while (cutec_module_function(module, count)) ++count;
  printf("%zu\n", count);

  const float values[] = {2, 3, 4, 5};
  const int64_t two[] = {2, 2}, one[] = {1}, four[] = {4};
  cutec_value affine[8] = {tensor(values, 2, two), tensor(values, 1, two), tensor(values, 2, two),
                           tensor(values, 1, two)};
  call("affine", affine, 4, 3);
  affine[4] = affine[1];
  affine[6] = (cutec_value){CUTEC_NAME, .name = "square"};
  call("affine", affine, 7, 3);
  affine[6].name = "cube";
  call("affine", affine, 7, 3);
  call("affine", affine, 8, 3);
  call("affine", affine, 3, 0);
  affine[0].dtype = CUTEC_INT32;
  call("affine", affine, 4, 3);

  const cutec_value window[] = {tensor(values, 1, one), {CUTEC_NONE}, tensor(values, 1, four),
                                tensor(values, 1, one)};
  call("halve", window, 4, 3);
  call("scratch_size", &(cutec_value){CUTEC_INTEGER, .integer = -5}, 1, 0);
  call("scratch_size", &(cutec_value){CUTEC_INTEGER, .integer = -5000000000}, 1, 0);
  call("scratch_size", &(cutec_value){CUTEC_REAL, .real = 1}, 1, 0);
  call("other", NULL, 0, 0);
  cutec_module_close(module);

  if (cutec_module_open("choices.module", &module)) return 1;
  const cutec_value numbers[] = {{CUTEC_INTEGER, .integer = 0}, {CUTEC_INTEGER, .integer = 1}};
  call("gain", &numbers[1], 1, 0);
  call("level", &numbers[0], 1, 0);
  call("percent", &numbers[1], 1, 0);
  call("percent", &(cutec_value){CUTEC_REAL, .real = 0.5}, 1, 0);
  call("percent", &numbers[0], 1, 0);
  call("mixed", &numbers[0], 1, 0);
  call("optional", &(cutec_value){CUTEC_NONE}, 1, 0);
  call("optional", NULL, 0, 0);
  cutec_module_close(module);
}
