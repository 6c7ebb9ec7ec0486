// The double-precision maths functions.

#define WIDTH 64
#include "maths/all.h"
