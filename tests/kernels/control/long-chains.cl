/*!
[config]
name: long-chains

[test]
name: else_if
kernel_name: else_if
global_size: 8
arg_in: 1 buffer int[8] 0 31 32 79 80 81 199 500
arg_out: 0 buffer int[8] 0 93 96 237 240 243 597 -1

[test]
name: conditional
kernel_name: conditional
global_size: 8
arg_in: 1 buffer int[8] 0 31 32 79 80 81 199 500
arg_out: 0 buffer int[8] 0 93 96 237 240 243 597 -1

[test]
name: returns
kernel_name: returns
global_size: 8
arg_in: 1 buffer int[8] 0 31 32 79 80 81 199 500
arg_out: 0 buffer int[8] 0 93 96 237 240 243 597 -1

[test]
name: gotos
kernel_name: gotos
global_size: 8
arg_in: 1 buffer int[8] 0 31 32 79 80 81 199 500
arg_out: 0 buffer int[8] 0 93 96 237 240 243 597 -1

[test]
name: breaks
kernel_name: breaks
global_size: 8
arg_in: 1 buffer int[8] 0 31 32 79 80 81 199 500
arg_out: 0 buffer int[8] 0 93 96 237 240 243 597 -1

[test]
name: continues
kernel_name: continues
global_size: 8
arg_in: 1 buffer int[8] 0 31 32 79 80 81 199 500
arg_out: 0 buffer int[8] 0 93 96 237 240 243 597 -1

[test]
name: cases
kernel_name: cases
global_size: 8
arg_in: 1 buffer int[8] 0 31 32 79 80 81 199 500
arg_out: 0 buffer int[8] 0 93 96 237 240 243 597 -1

[test]
name: cases_leaving_a_loop
kernel_name: cases_leaving_a_loop
global_size: 8
arg_in: 1 buffer int[8] 0 31 32 79 80 81 199 500
arg_out: 0 buffer int[8] 0 93 96 237 240 243 597 -1

[test]
name: all_of
kernel_name: all_of
global_size: 8
arg_in: 1 buffer int[8] 0 31 32 79 80 81 199 500
arg_out: 0 buffer int[8] 1 32 33 80 81 82 200 200

[test]
name: any_of
kernel_name: any_of
global_size: 8
arg_in: 1 buffer int[8] 0 31 32 79 80 81 199 500
arg_out: 0 buffer int[8] 1 32 33 80 81 82 200 200

[test]
name: fall_through
kernel_name: fall_through
global_size: 8
arg_in: 1 buffer int[8] 0 31 32 79 80 81 199 500
arg_out: 0 buffer int[8] 1 32 33 80 81 82 200 200

[test]
name: rejoining
kernel_name: rejoining
global_size: 8
arg_in: 1 buffer int[8] 0 31 32 79 80 81 199 500
arg_out: 0 buffer int[8] 1 32 33 80 81 82 200 200
!*/

/*
 * Chains of 200 links, each of which would nest in the one before. lavapipe is wrong past 80 levels.
 * The keys are volatile, so that no branch becomes a selection.
 */
#define TEN(F, n) F((n)) F((n + 1)) F((n + 2)) F((n + 3)) F((n + 4)) F((n + 5)) F((n + 6)) F((n + 7)) F((n + 8)) F((n + 9))
#define FIFTY(F, n) TEN(F, n) TEN(F, n + 10) TEN(F, n + 20) TEN(F, n + 30) TEN(F, n + 40)
#define CHAIN(F) FIFTY(F, 0) FIFTY(F, 50) FIFTY(F, 100) FIFTY(F, 150)
#define KERNEL(name) kernel void name(global int *out, volatile global const int *keys)
#define KEY keys[get_global_id(0)]
#define OUT out[get_global_id(0)]

KERNEL(else_if)
{
#define ELSE_IF(n) if (KEY == n) OUT = 3 * n; else
	CHAIN(ELSE_IF) OUT = -1;
}

KERNEL(conditional)
{
#define CONDITIONAL(n) KEY == n ? 3 * n :
	OUT = CHAIN(CONDITIONAL) -1;
}

KERNEL(returns)
{
#define RETURN(n) if (KEY == n) { OUT = 3 * n; return; }
	CHAIN(RETURN)
	OUT = -1;
}

KERNEL(gotos)
{
	int found;

#define GOTO(n) found = 3 * n; if (KEY == n) goto done;
	CHAIN(GOTO)
	found = -1;
done:
	OUT = found;
}

KERNEL(breaks)
{
	OUT = -1;
	for (int trip = 0; trip < keys[1]; trip++) {
#define BREAK(n) if (KEY + trip == n + 1) { OUT = 3 * n; if (trip) break; }
		CHAIN(BREAK)
		if (trip)
			break;
	}
}

KERNEL(continues)
{
	OUT = 0;
	for (int trip = 28; trip < keys[1]; trip++) {
#define CONTINUE(n) if (KEY == n) { OUT += n; continue; }
		CHAIN(CONTINUE)
		OUT = -1;
	}
}

KERNEL(cases)
{
	switch (KEY) {
#define CASE(n) case n: OUT = 3 * n; break;
	CHAIN(CASE)
	default:
		OUT = -1;
	}
}

KERNEL(cases_leaving_a_loop)
{
	int found = -1;

	for (int trip = 28; trip < keys[1]; trip++) {
		switch (KEY) {
#define LEAVE(n) case n: found = 3 * n; if (n % 2 && trip == keys[1] - 2) goto done; OUT = n; break;
		CHAIN(LEAVE)
		}
	}
done:
	OUT = found;
}

KERNEL(all_of)
{
	int tested = 0;

#define AND(n) (tested++, KEY != n) &&
	(void)(CHAIN(AND) true);
	OUT = tested;
}

KERNEL(any_of)
{
	int tested = 0;

#define OR(n) (tested++, KEY == n) ||
	(void)(CHAIN(OR) false);
	OUT = tested;
}

KERNEL(fall_through)
{
	OUT = 0;
	switch (199 - min(KEY, 199)) {
#define FALL(n) case n: OUT++;
	CHAIN(FALL)
	}
}

/* Each link joins its arms again before the next. */
KERNEL(rejoining)
{
	OUT = 0;
#define REJOIN(n) OUT++; if (KEY % 2 == n % 2) { if (KEY == n) return; OUT += keys[0]; }
	CHAIN(REJOIN)
}
