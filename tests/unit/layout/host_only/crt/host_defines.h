// CuTe's headers include CUDA's runtime API, which expects these markers from nvcc's own headers.
#pragma once

#define __host__
#define __device__
#define __forceinline__ inline
#define __device_builtin__
#define __cudart_builtin__
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_align__(n) __align__(n)
#define CUDARTAPI
#define CUDART_CB
