// The single-precision maths functions. Half precision is computed with them too.

#define WIDTH 32
#include "maths/all.h"
