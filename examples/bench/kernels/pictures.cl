// Filters on square pictures. Coordinates are clamped to the edge.

#define PIXEL(dx, dy) in[clamp(y + (dy), 0, n - 1) * n + clamp(x + (dx), 0, n - 1)]

constant float BINOMIAL[5] = {1, 4, 6, 4, 1};

kernel void blur(global uchar4 *out, global const uchar4 *in, int n)
{
    int x = get_global_id(0), y = get_global_id(1);
    float4 sum = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
            sum += BINOMIAL[dy + 2] * BINOMIAL[dx + 2] * convert_float4(PIXEL(dx, dy));
    out[y * n + x] = convert_uchar4_sat_rte(sum * (1.0f / 256));
}

kernel void sobel(global uchar *out, global const uchar *in, int n)
{
    int x = get_global_id(0), y = get_global_id(1);
    int across = PIXEL(1, -1) + 2 * PIXEL(1, 0) + PIXEL(1, 1) - PIXEL(-1, -1) - 2 * PIXEL(-1, 0) - PIXEL(-1, 1);
    int down = PIXEL(-1, 1) + 2 * PIXEL(0, 1) + PIXEL(1, 1) - PIXEL(-1, -1) - 2 * PIXEL(0, -1) - PIXEL(1, -1);
    out[y * n + x] = convert_uchar_sat((abs(across) + abs(down)) / 2);
}

// A selection sort, stopped at the middle of the nine values.
kernel void median(global uchar *out, global const uchar *in, int n)
{
    int x = get_global_id(0), y = get_global_id(1);
    uchar v[9];
    for (int i = 0; i < 9; i++)
        v[i] = PIXEL(i % 3 - 1, i / 3 - 1);
    for (int i = 0; i < 5; i++) {
        for (int j = i + 1; j < 9; j++) {
            uchar low = min(v[i], v[j]);
            v[j] = max(v[i], v[j]);
            v[i] = low;
        }
    }
    out[y * n + x] = v[4];
}

#ifdef __IMAGE_SUPPORT__
kernel void to_image(write_only image2d_t out, global const uchar4 *in)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, convert_float4(in[at.y * get_image_width(out) + at.x]) / 255);
}

constant sampler_t LINEAR = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

// Doubles the size.
kernel void enlarge(global uchar4 *out, read_only image2d_t in)
{
    int x = get_global_id(0), y = get_global_id(1);
    float4 colour = read_imagef(in, LINEAR, ((float2)(x, y) + 0.5f) * 0.5f);
    out[y * get_global_size(0) + x] = convert_uchar4_sat_rte(colour * 255);
}
#endif
