/*!
[config]
build_options: -cl-std=CLC++

[test]
kernel_name: take
arg_out: 0 buffer int[4] 100 10 22 2

[test]
name: a later kernel sees what the first left
kernel_name: take_again
arg_out: 0 buffer int[4] 100 11 23 2
!*/
int constructed = 0;
int seed = 5;

struct Counter {
	int next;
	Counter(int start) : next(2 * start) { constructed++; }
	~Counter() { next = 0; }
	int take() { return next++; }
};

Counter first(seed);
Counter second(first.next + 1);
Counter *chosen = seed > 1 ? &second : &first;

void report(global int *out)
{
	out[0] = __OPENCL_CPP_VERSION__;
	out[1] = first.take();
	out[2] = chosen->take();
	out[3] = constructed;
}

kernel void take(global int *out) { report(out); }
kernel void take_again(global int *out) { report(out); }
