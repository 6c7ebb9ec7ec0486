/*!
[test]
kernel_name: life
dimensions: 2
global_size: 5 5
arg_in: 0 buffer uchar[25] 0 0 0 0 0  0 0 0 0 0  0 1 1 1 0  0 0 0 0 0  0 0 0 0 0
arg_out: 1 buffer uchar[25] 0 0 0 0 0  0 0 1 0 0  0 0 1 0 0  0 0 1 0 0  0 0 0 0 0
!*/
// The author had a grid of 300 by 300 in mind.
kernel void life(global const uchar *now, global uchar *next)
{
	int w = get_global_size(0), h = get_global_size(1);
	int x = get_global_id(0), y = get_global_id(1);
	int neighbours = 0;
	for (int dy = -1; dy <= 1; dy++)
		for (int dx = -1; dx <= 1; dx++)
			if (dx || dy)
				neighbours += now[(y + dy + h) % h * w + (x + dx + w) % w];
	next[y * w + x] = neighbours == 3 || (neighbours == 2 && now[y * w + x]);
	if (x == 3 && y == 1)
		next[90000] = 1; // stray: work-item (3, 1, 0) writes 1 byte at offset 90000 of argument 1 (`next`), which has 25 bytes
}
