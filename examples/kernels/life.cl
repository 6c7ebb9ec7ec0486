// One generation of Conway's Life on a torus. Each work-item stores one byte, so four of them share
// every 32-bit word.
kernel void life(global const uchar *now, global uchar *next, global int *width, global int *height)
{
    int w = *width, h = *height;
    int x = get_global_id(0), y = get_global_id(1);
    int neighbours = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (dx || dy)
                neighbours += now[(y + dy + h) % h * w + (x + dx + w) % w];
    next[y * w + x] = neighbours == 3 || (neighbours == 2 && now[y * w + x]);
}
