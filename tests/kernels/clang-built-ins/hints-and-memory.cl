/*!
[test]
kernel_name: k
arg_in: 0 buffer int[1] 0
arg_out: 0 buffer int[1] 0
arg_in: 1 buffer uchar[16] 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15
arg_in: 2 int 5
!*/

#if __has_builtin(__builtin_malloc) || __has_builtin(__builtin_alloca) || __has_builtin(__sync_fetch_and_add) || \
	__has_builtin(memcpy) || __has_builtin(no_such_name) || !__has_builtin(__builtin_astype)
#error __has_builtin is wrong
#endif

struct pair {
	char first;
	int second;
};

/* Yields the line of a check that fails. */
#define CHECK(condition) if (!(condition)) *failed = __LINE__

kernel void k(global int *failed, global uchar *bytes, int five)
{
	uchar own[8] = { 0, 1, 2, 3, 4, 5, 6, 7 };

	CHECK(__has_builtin(__builtin_expect) && !__has_builtin(__builtin_longjmp));
	CHECK(__builtin_LINE() == __LINE__ && __builtin_COLUMN() > 1);
	CHECK(sizeof(*__builtin_FILE()) == 1 && sizeof(*__builtin_FUNCTION()) == 1);
#if __has_builtin(__builtin_FILE_NAME)
	CHECK(sizeof(*__builtin_FILE_NAME()) == 1);
#endif
	CHECK(__builtin_choose_expr(1, five, 0) == 5 && __builtin_classify_type(five) == 1);
	CHECK(__builtin_constant_p(3) && !__builtin_constant_p(five));
	CHECK(__builtin_offsetof(struct pair, second) == 4 && __builtin_types_compatible_p(uint, unsigned));
	__builtin_assume(five > 0);
	__builtin_prefetch(bytes);
	if (five < 0)
		__builtin_unreachable();
	CHECK(__builtin_annotation(five, "text") == 5 && __builtin_unpredictable(five) == 5);
	CHECK(__builtin_expect(five, 0) == 5 && __builtin_expect_with_probability(five, 0, 0.5f) == 5);
	CHECK(__builtin_align_up(five, 4) == 8 && __builtin_align_down(five, 4) == 4 && !__builtin_is_aligned(five, 2));
	CHECK(*__builtin_align_up(bytes + five, 4) == 8 && *__builtin_align_down(bytes + five, 4) == 4);
	__builtin_memmove(bytes + 1, bytes, five);
	CHECK(bytes[1] == 0 && bytes[5] == 4 && bytes[6] == 6);
	__builtin_memmove(own, own + 2, five);
	CHECK(own[0] == 2 && own[4] == 6 && own[5] == 5);
	__builtin_memmove(own + 1, own, 4);
	CHECK(own[1] == 2 && own[4] == 5);
	__builtin_memset(bytes + 8, five, five);
	__builtin_memcpy(own, bytes + 9, five);
	CHECK(own[0] == 5 && own[3] == 5 && own[4] == 13);
	__builtin_nontemporal_store(42, bytes);
	CHECK(__builtin_nontemporal_load(bytes) == 42);
}
