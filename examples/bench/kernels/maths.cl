// The maths library at full accuracy, in T. Several rounds keep memory out of the figure.

#define ROUNDS 8
#define SUM_OF(name, expression)                        \
    kernel void name(global T *out, global const T *in) \
    {                                                   \
        T x = in[get_global_id(0)], sum = 0;            \
        for (int i = 0; i < ROUNDS; i++, x += (T)0.5f)  \
            sum += expression;                          \
        out[get_global_id(0)] = sum;                    \
    }

T normal_cdf(T x)
{
    return erfc(-x / sqrt((T)2)) / 2;
}

// Black and Scholes's price of a call at strike 3, with a rate of 1/16 and a volatility of 1/4.
T call_price(T spot, T years)
{
    T spread = sqrt(years) / 4;
    T d = (log(spot / 3) + years / 16) / spread + spread / 2;
    return spot * normal_cdf(d) - 3 * exp(-years / 16) * normal_cdf(d - spread);
}

SUM_OF(trigonometry, sin(x) + cos(3 * x) + atan(x))
SUM_OF(exponentials, exp(-x) + log(x + 1) + pow(x + 1, x / 4))
SUM_OF(roots, sqrt(x) + 3 / (x + 1) + rsqrt(x + 2))
SUM_OF(black_scholes, call_price(x + 1, x / 2 + 1))
