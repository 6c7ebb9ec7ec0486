// One generation on a square torus whose side is a power of two.
kernel void generation(global uchar *next, global const uchar *board)
{
	uint x = get_global_id(0), y = get_global_id(1), n = get_global_size(0), around = 0;
	for (int dy = -1; dy <= 1; dy++)
		for (int dx = -1; dx <= 1; dx++)
			around += board[((y + dy) & (n - 1)) * n + ((x + dx) & (n - 1))];
	next[y * n + x] = around == 3 || (around == 4 && board[y * n + x]);
}
