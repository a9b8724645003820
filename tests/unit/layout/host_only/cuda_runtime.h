// The real header needs nvcc's. On the host, CuTe uses only these parts of it.
#pragma once

#include <cuda_runtime_api.h>
#include <vector_functions.h>
