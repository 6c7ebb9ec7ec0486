// Takes the place of FluidX3D's src/setup.cpp. In a periodic box, a flow along x whose speed is a sine of y keeps its shape
// and decays as exp(-viscosity k² t). Prints the largest error of any cell's velocity, as a part of the final amplitude.

#include "setup.hpp"

#include <cmath>
#include <cstdio>

void main_setup()
{
    const uint side = 64, steps = 500;
    const double viscosity = 0.1, amplitude = 0.05, k = 2 * M_PI / side;
    LBM lbm(side, side, 16u, float(viscosity));
    auto shape = [&](ulong cell) { return std::sin(k * (cell / side % side)); };
    for (ulong cell = 0; cell < lbm.get_N(); cell++)
        lbm.u.x[cell] = float(amplitude * shape(cell));

    lbm.run(steps);
    lbm.u.read_from_device();

    const double left = amplitude * std::exp(-viscosity * k * k * steps);
    double worst = 0;
    for (ulong cell = 0; cell < lbm.get_N(); cell++) {
        double error = std::hypot(lbm.u.x[cell] - left * shape(cell), double(lbm.u.y[cell]), double(lbm.u.z[cell]));
        worst = std::isnan(error) ? INFINITY : std::fmax(worst, error);
    }
    std::printf("\nresult: %g\n", worst / left);
}
