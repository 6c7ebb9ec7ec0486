/*!
[config]
build_options: -w -cl-std=CL1.2

[test]
kernel_name: k1002212
global_size: 80 0 0
local_size: 40 0 0
arg_in: 0 buffer ulong[81] repeat 0
arg_in: 1 buffer uchar[32768] repeat 0
arg_out: 0 buffer ulong[81] \
  12552577395620792335 4760887914007447419 8973257362621303480 8904811485627362749 \
  17269218315126243396 1985529885557931204 11535846636316224147 4222978846858071483 \
  9642420725085635893 14339764472681344012 8496611883498458550 9151384607872558108 \
  11080960086629521943 14799130132745853569 14171230505148909883 17565877123639155450 \
  4679310687247912751 2915409799090968757 7387091008902255920 17582494266166471053 \
  17744841353709362258 2975576770374477230 14538346509593910345 10840563794424148995 \
  3655775548307654995 2131754953817157735 682339036297591973 11860559135178476270 \
  9409068593299341572 2880113620545282375 8795348017362408618 18374943433199579590 \
  17713500407807640303 3774907460646374876 7851386037631911291 18420888555709402988 \
  17463004927599403448 12267729137040140722 11120578681979859989 14414162834030527572 \
  7223428466675382389 17078893418067678179 17099821320555076005 13455584584771081645 \
  15943325508269028768 1437830672401601253 8102146402137380796 4210385679346699595 \
  17103371266357174979 13029459748561819274 7921932532185522584 5703015702477985486 \
  15201010841464711202 1541889469104993122 16193830853355853222 8925985562291333045 \
  3199838513175919656 7561654634161368001 16574415614919276133 14145229784876706863 \
  15056440094798859086 6226695830834492582 299776622890511315 3326201165034135041 \
  8092315182655239646 2097223213514846543 3607141758102549404 15823100781123560006 \
  17727069303788725503 4780182090922088158 5260960871110129927 2962375019587881198 \
  202527254179555928 13206565281090367196 9477733684699797232 14602644831157025671 \
  9369970436376090830 17403611990983031897 13152755023531281424 7825350291199510542 \
  3040292486
!*/

/* Generated. NVIDIA's driver miscompiles popcount of a widened short here. */
typedef union __attribute__((aligned(32))) {
	ulong of_ulong[4];
	uint of_uint[8];
	ushort of_ushort[16];
	uchar of_uchar[32];
} Blob;
typedef char __attribute__((may_alias)) any_char;
typedef char2 __attribute__((may_alias)) any_char2;
typedef char3 __attribute__((may_alias)) any_char3;
typedef char4 __attribute__((may_alias)) any_char4;
typedef char8 __attribute__((may_alias)) any_char8;
typedef char16 __attribute__((may_alias)) any_char16;
typedef uchar __attribute__((may_alias)) any_uchar;
typedef uchar2 __attribute__((may_alias)) any_uchar2;
typedef uchar3 __attribute__((may_alias)) any_uchar3;
typedef uchar4 __attribute__((may_alias)) any_uchar4;
typedef uchar8 __attribute__((may_alias)) any_uchar8;
typedef uchar16 __attribute__((may_alias)) any_uchar16;
typedef short __attribute__((may_alias)) any_short;
typedef short2 __attribute__((may_alias)) any_short2;
typedef short3 __attribute__((may_alias)) any_short3;
typedef short4 __attribute__((may_alias)) any_short4;
typedef short8 __attribute__((may_alias)) any_short8;
typedef short16 __attribute__((may_alias)) any_short16;
typedef ushort __attribute__((may_alias)) any_ushort;
typedef ushort2 __attribute__((may_alias)) any_ushort2;
typedef ushort3 __attribute__((may_alias)) any_ushort3;
typedef ushort4 __attribute__((may_alias)) any_ushort4;
typedef ushort8 __attribute__((may_alias)) any_ushort8;
typedef ushort16 __attribute__((may_alias)) any_ushort16;
typedef int __attribute__((may_alias)) any_int;
typedef int2 __attribute__((may_alias)) any_int2;
typedef int3 __attribute__((may_alias)) any_int3;
typedef int4 __attribute__((may_alias)) any_int4;
typedef int8 __attribute__((may_alias)) any_int8;
typedef int16 __attribute__((may_alias)) any_int16;
typedef uint __attribute__((may_alias)) any_uint;
typedef uint2 __attribute__((may_alias)) any_uint2;
typedef uint3 __attribute__((may_alias)) any_uint3;
typedef uint4 __attribute__((may_alias)) any_uint4;
typedef uint8 __attribute__((may_alias)) any_uint8;
typedef uint16 __attribute__((may_alias)) any_uint16;
typedef long __attribute__((may_alias)) any_long;
typedef long2 __attribute__((may_alias)) any_long2;
typedef long3 __attribute__((may_alias)) any_long3;
typedef long4 __attribute__((may_alias)) any_long4;
typedef long8 __attribute__((may_alias)) any_long8;
typedef long16 __attribute__((may_alias)) any_long16;
typedef ulong __attribute__((may_alias)) any_ulong;
typedef ulong2 __attribute__((may_alias)) any_ulong2;
typedef ulong3 __attribute__((may_alias)) any_ulong3;
typedef ulong4 __attribute__((may_alias)) any_ulong4;
typedef ulong8 __attribute__((may_alias)) any_ulong8;
typedef ulong16 __attribute__((may_alias)) any_ulong16;
typedef struct {
	ulong f0;
	uint f1;
} S1002212_0;
typedef struct {
	Blob f0[3];
	Blob f1;
	S1002212_0 f2[4];
	S1002212_0 f3;
	short f4;
} S1002212_1;
typedef struct {
	S1002212_0 f0[2][5];
	Blob f1;
	char f2[5];
} S1002212_2;
constant Blob table1002212_0 = {{(ulong)0x3, (ulong)0x8000000000000000, (ulong)0x7fffffffffffffff, (ulong)0x8000000000000000}};
#define global1002212_0 ((global ushort3 *)(scratch + 0))
#define local1002212_0 ((local Blob *)(shared + 0))
constant ulong table1002212_1 = (ulong)0x0;
#define global1002212_1 ((global uchar *)(scratch + 8192))
#define local1002212_1 ((local Blob *)(shared + 8192))
char3 helper1002212_0(uint me, global uint *total, global uchar *scratch, local uchar *shared, uint a0) {
	uint i0 = 0, i1 = 0, i2 = 0, i3 = 0, i4 = 0;
	int fuel = 6;
	uint x = get_global_id(0) * 0x9e3779b9u + 12345;
	char3 v8 = (((char3)convert_char_sat(a0)) >> ((char3)convert_char_sat(((constant any_uchar *)&table1002212_0)[8])));
	ulong v9 = (rhadd((table1002212_1), (convert_ulong(v8.s2))));
	private any_uint *p10[2] = {(private any_uint *)&a0, (private any_uint *)(size_t)&x};
	atomic_sub(total, ((uint)((uint)((uint)(((uint)(local1002212_0[me].of_ulong[3])) % (((x) & (uint)63) + (uint)2))) + (uint)(mul_hi(((uint)(((constant any_char *)&table1002212_0)[7])), (convert_uint(v8.s0)))))));
	i0 = 0;
	while (i0++ < 4 && (p10[(convert_uint_sat(global1002212_0[me].s0)) % 2u] == (private any_uint *)&a0)) {
		v9 = ((ulong)(((ulong)(((ulong)(((short)(table1002212_1)) * ((char)(a0)) - ((short)(local1002212_0[me].of_ulong[0])))) & (convert_ulong(global1002212_0[me].s0)))) ^ ~(convert_ulong((add_sat(((ulong2)(x)), (convert_ulong2(((local any_uint4 *)&local1002212_0[me])[0].s31)))).s1))));
		(*p10[((uint)(((*p10[0])) | (convert_uint(global1002212_0[me].s2)))) % 2u]) ^= (convert_uint(global1002212_0[me].s2));
		global1002212_0[me].s102 += ((ushort3)((((int)((uint)((int)(((local any_long *)&local1002212_0[me])[0])) << (uint)((int)(global1002212_1[me])))))));
	}
	global1002212_1[me] = ((uchar)((uint)((uchar)(((uchar)((p10[1] == (private any_uint *)&(*p10[1])) ? ((uchar)0xff) : ((uchar)0x1))) ^ ((uchar)(((uchar)((*p10[1]))) / ((((uchar)((*p10[1]))) & (uchar)63) + (uchar)2))))) + (uint)((uchar)((*p10[0])))));
	v8 ^= ((char3)(((char)(a0)), (clz(((char2)(table1002212_0.of_uint[6]))))));
	return v8;
}
kernel void k1002212(global ulong *out, global uchar *all_scratch) {
	local ulong16 shared_words[16384 / sizeof(ulong16)];
	local uchar *shared = (local uchar *)shared_words;
	global uchar *scratch = all_scratch + get_group_id(0) * 16384;
	global uint *total = (global uint *)&out[80];
	uint me = get_local_id(0);
	ulong hash = 0;
	uint i0 = 0, i1 = 0, i2 = 0, i3 = 0, i4 = 0;
	int fuel = 6;
	uint x = get_global_id(0) * 0x9e3779b9u + 12345;
	#ifdef global1002212_0
	{
		ushort3 first = ((ushort3)(((short)(x))));
		global1002212_0[me] = first;
	}
	#endif
	#ifdef local1002212_0
	{
		Blob first = {{((ulong)(((int)(((constant any_ushort *)&table1002212_0)[12])) > ((int)(x)))), ((ulong)((convert_ulong(global1002212_0[me].s1)) ^ ~((ulong)convert_ulong_sat(table1002212_0.of_uint[5])))), ((ulong)((convert_ulong(global1002212_0[me].s0)) % ((((ulong)(x)) & (ulong)63) + (ulong)2))), (rotate(((ulong)0x7fffffffffffffff), (convert_ulong(global1002212_0[me].s0))))}};
		local1002212_0[me] = first;
	}
	#endif
	#ifdef global1002212_1
	{
		uchar first = ((uchar)((((short)(local1002212_0[me].of_ushort[8])) > ((short)(x))) ? ((uchar)(((local any_uint *)&local1002212_0[me])[5])) : ((uchar)0x0)));
		global1002212_1[me] = first;
	}
	#endif
	#ifdef local1002212_1
	{
		Blob first = {{((ulong)((local1002212_0[me].of_ulong[3]) & ((ulong)(global1002212_1[me])))), ((ulong)(((x) < ((uint)(table1002212_1))) ? ((ulong)(table1002212_0.of_ushort[10])) : (convert_ulong(global1002212_0[me].s0)))), ((ulong)(x)), (convert_ulong(global1002212_0[me].s0))}};
		local1002212_1[me] = first;
	}
	#endif
	uint3 v7 = ((uint3)((((int)0x7f499da2) <= ((int)0x1)) ? ((uint3)((uint)0x1, (uint)0x9, (uint)0x0)) : ((uint3)(((local any_long *)&local1002212_0[me])[2]))));
	S1002212_0 v8[3] = {{(popcount((convert_ulong(global1002212_0[me].s0)))), (x)}, {((ulong)((ulong)(convert_ulong(v7.s0)) - (ulong)(table1002212_1)))}, {((ulong)(local1002212_1[me].of_uchar[10])), ((uint)((uint)((uint)0x0) << (uint)(convert_uint(global1002212_0[me].s0))))}};
	private S1002212_0 *p9 = (private S1002212_0 *)&v8[2];
	private any_uint3 *p10[2] = {(private any_uint3 *)&v7, (((((uint)0x7fffffff) + me & 1) != 0) ? (private any_uint3 *)&v7 : (private any_uint3 *)&v7)};
	{
		char3 result = helper1002212_0(me, total, scratch, shared, ((uint)((x) | (convert_uint(((constant any_long4 *)&table1002212_0)[0].s3)))));
		local1002212_0[me].of_uchar[31] ^= convert_uchar(result.s2);
	}
	switch (((sub_sat(((uint)(((uint)0xa71d4444) ^ ((uint)(local1002212_1[me].of_uchar[2])))), ((uint)convert_uint_sat(global1002212_1[me])))) + me) % 6) {
		case 2:;
		local1002212_0[me] = local1002212_0[me];
		x ^= ((uint)convert_uint_sat(v8[((uint)((uint)((uint)(table1002212_1)) + (uint)((uint)(table1002212_1)))) % 3u].f0));
		(*p9) = v8[((uint)(global1002212_1[me])) % 3u];
		break;
		case 0:;
		if ((((as_uint((uchar4)convert_uchar_sat(local1002212_1[me].of_uint[2]))) + me & 2) != 0)) break;
		if ((((uint)((uint)(((constant any_uint *)&table1002212_0)[4]) + (uint)(local1002212_1[me].of_uint[4]))) > (((uint)0x1)))) break;
		v7 ^= (as_uint3(max(((uint3)((convert_uint(((local any_uint2 *)&local1002212_0[me])[2].s1)))), (convert_uint3(((local any_ushort2 *)&local1002212_0[me])[5].s111)))));
		break;
		case 4:;
		if ((!(((x) + me & 8) != 0))) break;
		v7 ^= (bitselect((as_uint3(rhadd((convert_uint3(global1002212_0[me])), ((uint3)((uint)0x80000000, (uint)0xffffffff, (uint)0xffffffff))))), ((uint3)(global1002212_1[me])), ((uint3)((*p9).f0))));
		(*p10[((uint)(((short)0xffff))) % 2u]).s102 ^= ((uint3)(((uint)((hadd(((uint)0x4), (x))) >> ((uint)(global1002212_1[me])))), ((as_uint2(as_uint2((uint2)convert_uint_sat(global1002212_1[me])) + as_uint2((uint2)(x)))) | ((uint2)((p9 == (private S1002212_0 *)&(*p9)) ? ((uint2)(local1002212_0[me].of_ushort[6])) : ((uint2)(local1002212_1[me].of_ulong[1])))))));
		break;
		case 3:;
		v8[((uint)0x80000000) % 3u] = (*p9);
		if (((mul_hi((convert_ushort_sat(v7.s2)), ((ushort)((*p9).f0)))) >= ((ushort)(((local any_ulong *)&local1002212_1[me])[1])))) break;
		atomic_sub(total, ((uint)((as_uint((int)convert_int_sat(x))) / ((((uint)(((int)(x)))) & (uint)63) + (uint)2))));
		break;
	}
	((local any_short *)&local1002212_0[me])[(convert_uint(v7.s2)) % 16u] = ((short)((hadd(((short)((convert_long_sat(v7.s2)) < ((long)0xffffffffffffffff))), ((short)((convert_short(v7.s1)) <= ((short)(global1002212_1[me])))))) % -(((convert_short(((uint4)((((ulong)(table1002212_0.of_ushort[3])) < (table1002212_1)) ? ((uint4)(((local any_long *)&local1002212_1[me])[3])) : ((uint4)(table1002212_1)))).s0)) & (short)63) + (short)2)));
	p9 = (private S1002212_0 *)&v8[1];
	hash = hash * 1000003 + x;
	hash = hash * 1000003 + global1002212_0[me].s0;
	hash = hash * 1000003 + global1002212_0[me].s1;
	hash = hash * 1000003 + global1002212_0[me].s2;
	for (int h0 = 0; h0 < 8; h0++) {
		hash = hash * 1000003 + local1002212_0[me].of_uint[h0];
	}
	hash = hash * 1000003 + global1002212_1[me];
	for (int h0 = 0; h0 < 8; h0++) {
		hash = hash * 1000003 + local1002212_1[me].of_uint[h0];
	}
	hash = hash * 1000003 + v7.s0;
	hash = hash * 1000003 + v7.s1;
	hash = hash * 1000003 + v7.s2;
	for (int h0 = 0; h0 < 3; h0++) {
		hash = hash * 1000003 + v8[h0].f0;
		hash = hash * 1000003 + v8[h0].f1;
	}
	out[get_global_id(0)] = hash;
}
