/*!
[config]
build_options: -cl-std=CLC++
expect_build_fail: true
build_log_contains: declare it at program scope
!*/
int start = 3;

int next()
{
	static int number = start + 1;
	return number++;
}

kernel void k(global int *out) { *out = next(); }
