#include "codegen/device.h"
