// One generation of Conway's Life on a torus. A cell is a pixel, white if it is alive.
kernel void life(read_only image2d_t now, write_only image2d_t next)
{
	int2 size = get_image_dim(now), at = (int2)(get_global_id(0), get_global_id(1));
	float block = 0;
	for (int dy = -1; dy <= 1; dy++)
		for (int dx = -1; dx <= 1; dx++)
			block += read_imagef(now, (at + (int2)(dx, dy) + size) % size).x;
	float alive = block == 3 || (block == 4 && read_imagef(now, at).x == 1);
	write_imagef(next, at, (float4)(alive, alive, alive, 1));
}
