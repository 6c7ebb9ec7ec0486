/*!
[config]
build_options: -cl-std=CLC++2021 -Werror

[test]
kernel_name: k
arg_in: 1 int 3
arg_out: 0 buffer int[8] 202100 12 24 120 9 30 1065353216 7
!*/
namespace shapes {
inline namespace v1 {
inline constexpr int sides = 4;

template <class T> struct Square {
	T side;
	T perimeter() const { return sides * side; }
	Square operator+(const Square &other) const { return {side + other.side}; }
};
}
}

template <int N> constexpr int factorial()
{
	if constexpr (N == 0)
		return 1;
	else
		return N * factorial<N - 1>();
}

template <class... T> auto sum(T... terms) { return (terms + ...); }

// A function of a built-in's name, which leaves the built-in visible.
int max(int a, int b, int c) { return max(max(a, b), c); }

struct Scope {
	int &count;
	Scope(int &count) : count(count) { count += 10; }
	~Scope() { count *= 3; }
};

kernel void k(global int *out, int n)
{
	shapes::Square<float> square{float(n)};
	out[0] = __OPENCL_CPP_VERSION__;
	out[1] = square.perimeter();
	out[2] = (square + square).perimeter();
	out[3] = factorial<5>();
	auto add = [&](auto x) { return sum(x, n, 1L); };
	out[4] = add(5);
	int count = 0;
	{
		Scope scope(count);
	}
	out[5] = count;
	out[6] = as_int(exp(float(n - 3))) + as_int2(0L).x;
	out[7] = max(n, 7, 2);
}
