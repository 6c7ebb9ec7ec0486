// The maths functions, written once for a type `real` of WIDTH bits.
//
// `mad` may or may not round its product. `fma` always keeps it, and is slow on a device that does
// not fuse, so it appears only where the result depends on that.

#include "../encoding.h"
#include "real.h"

#include "coefficients.h"

#include "arithmetic.h"
#include "subnormal.h"
#include "exponential.h"
#include "logarithm.h"

#include "error_function.h"
#include "gamma.h"
#include "hyperbolic.h"
#include "inverse_trigonometric.h"
#include "power.h"
#include "representation.h"
#include "trigonometric.h"
