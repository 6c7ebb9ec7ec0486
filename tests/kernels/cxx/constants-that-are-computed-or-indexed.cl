/*!
[config]
build_options: -cl-std=CLC++

[test]
kernel_name: computed
arg_out: 0 buffer int[4] 8 4 5 6

[test]
kernel_name: indexed
arg_in: 1 int 1
arg_out: 0 buffer int[3] 2 20 200
!*/
int twice(int x) { return 2 * x; }

struct Box {
	int value;
	Box(int value) constant : value(value) {}
};
struct Pair { int first, second; };

constant int called = twice(4);
constant float root = sqrt(16.f);
constant Box box(5);
constant Pair pair = {1, twice(3)};

kernel void computed(global int *out)
{
	out[0] = called;
	out[1] = root;
	out[2] = box.value;
	out[3] = pair.second;
}

constexpr float ones[] = {1, 2, 3};
struct Tables { static constexpr int tens[] = {10, 20, 30}; };

int hundreds(int at)
{
	static constexpr int table[] = {100, 200, 300};
	return table[at];
}

kernel void indexed(global int *out, int at)
{
	out[0] = ones[at];
	out[1] = Tables::tens[at];
	out[2] = hundreds(at);
}
