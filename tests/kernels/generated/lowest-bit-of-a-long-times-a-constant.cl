/*!
[config]
require_device_extensions: cl_khr_fp64
build_options: -w -cl-std=CL3.0

[test]
kernel_name: k1000341
global_size: 80 0 0
local_size: 40 0 0
arg_in: 0 buffer ulong[81] repeat 0
arg_in: 1 buffer uchar[32768] repeat 0
arg_out: 0 buffer ulong[81] \
  7806744054290996621 13577008718744815891 12997913928493609452 2654626937978607462 \
  17134476870830559392 353604229628839711 16288501604156305788 12859791428953783142 \
  14908026200119271427 12517825805991012144 15930847079961818852 541627520814245350 \
  5252290048794652773 488801541045964320 10728924398781430697 11617593948878856752 \
  14269039348757068672 1870908060785744636 9940807800051851052 10064118394226649600 \
  14115328841712167346 16742954012108237057 16964064140351069632 10973281714283122248 \
  6614693454250976997 15168023000454754593 2952652891301059356 8816841045570553792 \
  2692514395634458769 12849639584043226002 12468590523799393178 9733192298032832229 \
  6165879654974457388 12219714213111186826 10591385821465758793 12957026997011087105 \
  13927065333535838857 14654300999249305757 17297767095424209138 3462283073418225280 \
  13754836356114223071 17452039709262993732 9349477514755793546 11461390501550874844 \
  14664907813941629642 8652466425439394130 17357561438050825909 1752192575145442028 \
  6852986067608642787 15366232393786547274 7930889579741709130 1565203219883103569 \
  12348652918326040964 13232341072956238678 4194820823101191527 8176503206739064210 \
  17084220456706544841 10097427553893941471 11656114501114436211 4449402026093546210 \
  13364398041642243629 6265708741655045575 8477922751287602086 6227109884270080126 \
  729706123266295219 12770484144238009095 9326250629413710191 20841789742849782 \
  2068659423331557311 6096932433421787896 6907849926941835604 1182368706119436086 \
  12621254764466893818 3646804549184719731 11132102014291272059 15533757524695954859 \
  3689747618499081928 16769520192595451235 12765626425944394112 17643871627745572154 \
  0
!*/

/* Generated. NVIDIA's driver miscompiles the scaling of an index that is the lowest bit of a long. */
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
	uint f0;
	char f1[1];
} S1000341_0;
typedef struct {
	S1000341_0 f0;
	S1000341_0 f1[4];
} S1000341_1;
typedef struct {
	Blob f0;
	S1000341_1 f1;
	long f2;
} S1000341_2;
constant S1000341_1 table1000341_0 = {{(uint)0x13}, {{(uint)0x7fffffff, {(char)0xff}}, {(uint)0x7fffffff, {(char)0x1}}, {(uint)0xffffffff, {(char)0x3c}}, {(uint)0x80000000, {(char)0xff}}}};
#define global1000341_0 ((global Blob *)(scratch + 0))
#define local1000341_0 ((local S1000341_0 *)(shared + 0))
constant S1000341_0 table1000341_1[4] = {{(uint)0xe, {(char)0xe1}}, {(uint)0x0, {(char)0x7f}}, {(uint)0xe, {(char)0x9c}}, {(uint)0x80000000}};
#define global1000341_1 ((global S1000341_2 *)(scratch + 8192))
#define local1000341_1 ((local ushort3 *)(shared + 8192))
kernel void k1000341(global ulong *out, global uchar *all_scratch) {
	local ulong16 shared_words[16384 / sizeof(ulong16)];
	local uchar *shared = (local uchar *)shared_words;
	global uchar *scratch = all_scratch + get_group_id(0) * 16384;
	global uint *total = (global uint *)&out[80];
	uint me = get_local_id(0);
	ulong hash = 0;
	uint i0 = 0, i1 = 0, i2 = 0, i3 = 0, i4 = 0;
	int fuel = 6;
	uint x = get_global_id(0) * 0x9e3779b9u + 12345;
	#ifdef global1000341_0
	{
		Blob first = {{((ulong)(((long)(table1000341_0.f1[0].f1[0])))), ((ulong)(x)), ((ulong)(((ulong)0x8000000000000000) ^ ((ulong)0x8000000000000000))), ((ulong)(((ulong)0x9) ^ ~((ulong)(x))))}};
		global1000341_0[me] = first;
	}
	#endif
	#ifdef local1000341_0
	{
		S1000341_0 first = {((uint)(((uint)(((global any_uchar *)&global1000341_0[me])[26])) ^ ~(global1000341_0[me].of_uint[7]))), {((char)((((table1000341_0.f0.f0) + me & 2) != 0) ? ((char)(x)) : (table1000341_0.f1[2].f1[0])))}};
		local1000341_0[me] = first;
	}
	#endif
	#ifdef global1000341_1
	{
		S1000341_2 first = {{{(sub_sat(((ulong)0xe7766e0e1293ff53), ((ulong)(((global any_char *)&global1000341_0[me])[28])))), ((ulong)0x5), ((ulong)((ulong)((ulong)(table1000341_1[1].f0)) - (ulong)((ulong)0x8000000000000000))), (convert_ulong_sat(((short2)(global1000341_0[me].of_uint[1])).s0))}}, {{((uint)(((uint)(local1000341_0[me].f1[0])) | (global1000341_0[me].of_uint[3])))}, {{(rotate((table1000341_1[0].f0), (local1000341_0[me].f0))), {((char)(((char)(table1000341_0.f1[0].f0)) >> ((char)(x))))}}, {(table1000341_1[3].f0), {((char)(convert_int_rtp((float)((short)0xa8ba) * ((char)(x)) + 0.5f)))}}, {(((uint)0x80000000)), {((char)(x))}}, {(as_uint(local1000341_0[me].f0)), {((char)((local1000341_0[me].f1[0]) ^ ((char)0x7)))}}}}, (as_long((long)(table1000341_1[1].f1[0])))};
		global1000341_1[me] = first;
	}
	#endif
	#ifdef local1000341_1
	{
		ushort3 first = ((ushort3)(((ushort)(global1000341_0[me].of_uint[1])), ((ushort2)(global1000341_1[me].f1.f0.f1[0]))));
		local1000341_1[me] = first;
	}
	#endif
	S1000341_1 v7[1][2] = {{{{((uint)((uint)(global1000341_1[me].f1.f0.f0) + (uint)((uint)0x7fffffff))), {((char)(((char)0x7f) / (char)98))}}, {{((uint)(global1000341_1[me].f2))}, {((uint)(((global any_ushort *)&global1000341_0[me])[2])), {((char)((global1000341_1[me].f0.of_ushort[15]) < ((ushort)convert_ushort_sat(local1000341_0[me].f0))))}}, {(sub_sat((convert_uint(((global any_long2 *)&global1000341_0[me])[1].s0)), ((uint)(((global any_uchar *)&global1000341_0[me])[29])))), {((char)(global1000341_0[me].of_ulong[1]))}}, {((uint)0x7), {(table1000341_0.f0.f1[0])}}}}, {{((uint)(convert_int((double)((short)(global1000341_1[me].f1.f0.f0)) * ((char)(x)) + 0.5f))), {((char)(x))}}}}};
	Blob v8[4] = {{{((ulong)(((short)(x)))), (convert_ulong_sat(((uint4)(table1000341_0.f0.f1[0])).s2)), ((ulong)((me % 3 == 0) ? ((ulong)0xffffffffffffffff) : ((ulong)0x0))), (as_ulong((ulong)(local1000341_0[me].f1[0])))}}};
	private S1000341_1 *p9[2] = {((((ulong)0x0) < ((ulong)(table1000341_0.f0.f0))) ? (private S1000341_1 *)&v7[((uint)0x80000000) % 1u][(x) % 2u] : (private S1000341_1 *)&v7[0][0]), (private S1000341_1 *)&v7[0][((uint)0xe) % 2u]};
	generic S1000341_2 *p10 = ((((long)0x30b03834516f1a85) > ((long)(local1000341_0[me].f0))) ? (generic S1000341_2 *)&global1000341_1[me] : (generic S1000341_2 *)&global1000341_1[me]);
	((private any_uint *)&v8[1])[((uint)(((char)convert_char_sat(global1000341_1[me].f1.f0.f0)))) % 8u] ^= (((uint)(global1000341_1[me].f2)));
	x ^= ((uint)((uint)((uint)(((uint)((x) | (x))) ^ ~((uint)((uint)((uint)(global1000341_1[me].f2)) * (uint)((uint)0x75b179a5))))) + (uint)((uint)((hadd(((long)(v7[0][0].f1[0].f0)), ((long)(global1000341_1[me].f1.f0.f1[0]))))))));
	(*p9[((uint)(((private any_long *)&v8[2])[3])) % 2u]).f0 = table1000341_1[((uint)0xb0a5ad82) % 4u];
	switch (((rotate(((ulong)(convert_int_rtp((double)((short)0x559c) * ((char)convert_char_sat(global1000341_0[me].of_ulong[1])) + 0.5f))), ((ulong)(((uchar)0x80) >= ((uchar)(table1000341_0.f1[2].f1[0])))))) + me) % 6) {
		default:;
		l1:;
		if ((!(((long)((*p9[0]).f1[2].f0)) > ((*p10).f2)))) break;
		if ((p9[((uint)0x0) % 2u] == (private S1000341_1 *)&(*p9[1]))) break;
		v7[((uint)(global1000341_1[me].f2)) % 1u][((uint)(((((uint)(v7[0][1].f1[3].f1[0])) + me & 1) != 0) ? ((uint)(((global any_uchar *)&global1000341_0[me])[17])) : ((uint)(table1000341_1[2].f1[0])))) % 2u].f1[1].f0 ^= ((uint)(local1000341_0[me].f1[0]));
		x = ((uint)(local1000341_0[me].f1[((uint)((uint)((uint)(table1000341_0.f0.f1[0])) << (uint)((uint)convert_uint_sat((*p10).f0.of_ushort[8])))) % 1u]));
		l0:;
		(*p9[((uint)0x7fffffff) % 2u]).f1[1].f1[0] = ((char)(((char)(x)) % -((((char)((((uint)((uint)(x) << (uint)(table1000341_1[2].f0))) + me & 1) != 0)) & (char)63) + (char)2)));
		p10 = (generic S1000341_2 *)&global1000341_1[me];
		vstore2((as_uchar2(as_uchar2((uchar2)(((int)(local1000341_0[me].f1[0])))) * as_uchar2((uchar2)(((uchar)0x0), ((uchar)0x1))))), 0, (global1000341_0[me].of_uchar + 1 * (((uint)(v7[0][1].f1[1].f1[0])) % 31u)));
		break;
		case 0:;
		x = ((uint)((clz(((short)((uint)((short)(table1000341_0.f1[2].f1[0])) * (uint)((short)(v7[0][1].f0.f1[0])))))) * ((char)((p9[((uint)convert_uint_sat(table1000341_1[2].f1[0])) % 2u] == (private S1000341_1 *)&v7[0][((uint)0x1) % 2u]) ? ((char)(((char)0x80) % (((convert_char(((generic any_ulong2 *)&(*p10).f0)[1].s0)) & (char)63) + (char)2))) : ((char)(table1000341_1[3].f0)))) - ((short)0x7fff)));
		x += (add_sat((((private any_uint *)&v8[((uint)0xb) % 4u])[(local1000341_0[me].f0) % 8u]), ((uint)((uint)((uint)(local1000341_0[me].f1[0])) * (uint)((uint)(((uint)0x3) % (((v7[0][0].f1[3].f0) & (uint)63) + (uint)2)))))));
		(*p9[((uint)0x7fffffff) % 2u]).f0.f0 += ((uint)(((uint)(((((uint)((convert_uint(((global any_short2 *)&global1000341_0[me])[5].s1)) ^ (((global any_uint *)&global1000341_1[me].f0)[6]))) + me & 8) != 0) ? (v7[0][1].f0.f0) : (((generic any_uint *)&(*p10).f0)[2]))) / (uint)65));
		break;
		case 2:;
		x = ((uint)((uint)((uint)(((global any_long *)&global1000341_0[me])[3])) + (uint)((uint)0x13)));
		((private any_char2 *)&v8[((uint)(((short)(x)) * ((char)0xff) - ((short)(table1000341_0.f1[3].f1[0])))) % 4u])[7].s01 = (as_char2(as_uchar2(as_char2(vload2(0, (private uchar *)(v8[0].of_uchar + 1 * (27))))) - as_uchar2((char2)((convert_ulong(((uchar3)(x)).s0))))));
		break;
		case 4:;
		local1000341_0[me].f0 = ((uint)((hadd(((uint)((uint)((uint)0x82083385) + (uint)((uint)0x13))), ((uint)0x9f800d41))) >> ((uint)(((uint)(convert_int_rte((double)((short)((*p10).f1.f1[2].f0)) * ((char)0xc) + 0.5f))) ^ ((uint)(convert_int((float)((short)0x8000) * ((char)(x)) + 0.5f)))))));
		if ((p10 == (((((uint)0x1) + me & 1) != 0) ? (generic S1000341_2 *)&global1000341_1[me] : (generic S1000341_2 *)&(*p10)))) break;
		break;
	}
	hash = hash * 1000003 + x;
	for (int h0 = 0; h0 < 8; h0++) {
		hash = hash * 1000003 + global1000341_0[me].of_uint[h0];
	}
	hash = hash * 1000003 + local1000341_0[me].f0;
	for (int h0 = 0; h0 < 1; h0++) {
		hash = hash * 1000003 + local1000341_0[me].f1[h0];
	}
	for (int h0 = 0; h0 < 8; h0++) {
		hash = hash * 1000003 + global1000341_1[me].f0.of_uint[h0];
	}
	hash = hash * 1000003 + global1000341_1[me].f1.f0.f0;
	for (int h0 = 0; h0 < 1; h0++) {
		hash = hash * 1000003 + global1000341_1[me].f1.f0.f1[h0];
	}
	for (int h0 = 0; h0 < 4; h0++) {
		hash = hash * 1000003 + global1000341_1[me].f1.f1[h0].f0;
		for (int h1 = 0; h1 < 1; h1++) {
			hash = hash * 1000003 + global1000341_1[me].f1.f1[h0].f1[h1];
		}
	}
	hash = hash * 1000003 + global1000341_1[me].f2;
	hash = hash * 1000003 + local1000341_1[me].s0;
	hash = hash * 1000003 + local1000341_1[me].s1;
	hash = hash * 1000003 + local1000341_1[me].s2;
	for (int h0 = 0; h0 < 1; h0++) {
		for (int h1 = 0; h1 < 2; h1++) {
			hash = hash * 1000003 + v7[h0][h1].f0.f0;
			for (int h2 = 0; h2 < 1; h2++) {
				hash = hash * 1000003 + v7[h0][h1].f0.f1[h2];
			}
			for (int h2 = 0; h2 < 4; h2++) {
				hash = hash * 1000003 + v7[h0][h1].f1[h2].f0;
				for (int h3 = 0; h3 < 1; h3++) {
					hash = hash * 1000003 + v7[h0][h1].f1[h2].f1[h3];
				}
			}
		}
	}
	for (int h0 = 0; h0 < 4; h0++) {
		for (int h1 = 0; h1 < 8; h1++) {
			hash = hash * 1000003 + v8[h0].of_uint[h1];
		}
	}
	out[get_global_id(0)] = hash;
}
