#include "saxpy.h"

cutec::Status addFromOtherUnit(const float* x, float* y, int count, CUstream stream) {
  return saxpy::saxpy(1, {x, {count}}, {y, {count}}, stream);
}
