/*!
[test]
kernel_name: k
arg_out: 0 buffer ulong[3] 1 0x7fffffff 16
!*/

/* A driver that passes the stored constant straight to the load must not extend its sign. */
kernel void k(global ulong *out)
{
	*(global ulong2 *)out = (ulong2)(1, 0x7fffffff);
	out[2] = popcount((ulong)((global ushort *)out)[4]);
}
