/*!
[config]
expect_build_fail: true
build_log_contains: function `größe` at <source>:11: undefined function `核`
!*/

int 核(void);

int größe(void)
{
	return 核();
}

kernel void k(global int *out)
{
	*out = größe();
}
