/*!
[config]
require_device_extensions: cl_khr_fp64
build_options: -w -cl-std=CL1.2

[test]
kernel_name: k1021030
global_size: 80 0 0
local_size: 40 0 0
arg_in: 0 buffer ulong[81] repeat 0
arg_in: 1 buffer uchar[32768] repeat 0
arg_out: 0 buffer ulong[81] \
  11207989137491995913 1943688203311860234 8080831617791687785 6214615088083568522 \
  14222347176361566196 9809125413211438811 10535257104503007751 13992899270656847251 \
  9821452504739270503 1011052529654506277 13966065982092336 333685681209186390 \
  7344958719464576104 6912251239063032558 18003211033969345034 5328126450952996362 \
  2534565800387331931 11759914965121131158 5517681494957377595 11239897723081408931 \
  7283223474286525800 3472078082567339261 841813274636487998 10831841879928281625 \
  506548696791683458 5201744666689083342 13091265272127427292 9429088195652733604 \
  9437272135822626654 5066002867412187527 4302460315051761567 11769093049361839290 \
  18020657096843880833 11901955267038286693 6480411246634607680 9138018357556298261 \
  357790346584577442 16561777547274266359 17220409632184092594 12392478899499767150 \
  12744855774211999986 17405670696013571968 6706602374755862228 17840286168895250372 \
  2411407986973097011 17847123861650960939 4277380987449826517 18310903298009250736 \
  11640576684949704401 17789705027865453073 7991948689132556552 11067145150748768515 \
  11865410718219088694 15674244808935081678 6931619162669867785 16579223610148802166 \
  9612559581354055912 9783931910621646244 17529770966793658473 12245779547640771807 \
  7836851764665546321 14172013751974560021 4564480847097872009 16147582918739013079 \
  10897905895730750252 13151012149636450603 9019608586295674044 9990471209053284208 \
  7157959578551188869 1038436743037444230 3355852802407103840 6471070810748084342 \
  13657324450998043837 15805250324856491871 9630005644228591715 1614886807526031903 \
  18209858507976307171 8506390672503781785 2676960616292746148 8171126094658976973 \
  0
!*/

/* Generated. NVIDIA's driver has joined the shorts of a packed long wrongly. */
typedef union __attribute__((aligned(32))) {
	ulong of_ulong[4];
	uint of_uint[8];
	ushort of_ushort[16];
	uchar of_uchar[32];
} Blob;
typedef struct {
	uint3 f0;
	ushort4 f1;
} S1021030_0;
typedef struct __attribute__((packed)) {
	ulong f0;
	int f1;
	int f2;
	ulong f3;
	short f4;
} S1021030_1;
typedef struct {
	S1021030_0 f0;
	S1021030_1 f1[4];
} S1021030_2;
constant S1021030_1 table1021030_0 = {(ulong)0x7fffffffffffffff, (int)0x7fffffff, (int)0x80000000, (ulong)0x7fffffffffffffff, (short)0x7fff};
#define global1021030_0 ((global uint *)(scratch + 0))
#define local1021030_0 ((local S1021030_1 *)(shared + 0))
constant S1021030_2 table1021030_1 = {{(uint3)((uint)0x50d23a24, (uint)0x0, (uint)0x7fffffff), (ushort4)((ushort)0x7fff, (ushort)0x0, (ushort)0x7fff, (ushort)0x8000)}};
#define global1021030_1 ((global S1021030_2 *)(scratch + 8192))
#define local1021030_1 ((local int *)(shared + 8192))
int helper1021030_0(uint me, global uint *total, global uchar *scratch, local uchar *shared, private uint *a0) {
	uint i0 = 0, i1 = 0, i2 = 0, i3 = 0, i4 = 0;
	int fuel = 6;
	uint x = get_global_id(0) * 0x9e3779b9u + 12345;
	int v8 = ((int)(((long)0x1)));
	Blob v9 = {{(sub_sat(((ulong)(x)), (table1021030_1.f1[3].f3))), ((ulong)(global1021030_0[me])), (min(((ulong)convert_ulong_sat(local1021030_0[me].f2)), ((ulong)0x0))), ((ulong)0x11)}};
	global uint *p10 = (((((uint)0x80000000) + me & 4) != 0) ? (global uint *)&global1021030_0[me] : (global uint *)&global1021030_0[me]);
	global1021030_1[me].f1[((uint)(((uint)(local1021030_1[me])) ^ ~((uint)(v8)))) % 4u].f3 += (convert_ulong_sat(global1021030_1[me].f0.f1.s0));
	global1021030_0[me] ^= (as_uint(as_int((uint)(local1021030_0[me].f3))));
	v8 ^= (as_int((uint)0x80000000));
	return v8;
}
kernel void k1021030(global ulong *out, global uchar *all_scratch) {
	local ulong16 shared_words[16384 / sizeof(ulong16)];
	local uchar *shared = (local uchar *)shared_words;
	global uchar *scratch = all_scratch + get_group_id(0) * 16384;
	global uint *total = (global uint *)&out[80];
	uint me = get_local_id(0);
	ulong hash = 0;
	uint i0 = 0, i1 = 0, i2 = 0, i3 = 0, i4 = 0;
	int fuel = 6;
	uint x = get_global_id(0) * 0x9e3779b9u + 12345;
	#ifdef global1021030_0
	{
		uint first = (as_uint((int)(table1021030_0.f0)));
		global1021030_0[me] = first;
	}
	#endif
	#ifdef local1021030_0
	{
		S1021030_1 first = {((ulong)(((ulong)convert_ulong_sat(global1021030_0[me])) & ((ulong)(table1021030_0.f4)))), ((int)((((short)0x62c4) > (table1021030_0.f4)) ? (table1021030_0.f1) : ((int)convert_int_sat(x)))), ((int)(x)), ((ulong)(x)), ((short)((table1021030_0.f4) >> ((short)(x))))};
		local1021030_0[me] = first;
	}
	#endif
	#ifdef global1021030_1
	{
		S1021030_2 first = {{((uint3)(x)), ((ushort4)(local1021030_0[me].f1))}, {{((ulong)((((ushort)0x0) <= ((ushort)(x))) ? ((ulong)0x12) : ((ulong)(table1021030_0.f1))))}, {((ulong)((table1021030_0.f0) | (local1021030_0[me].f3))), ((int)(((int)(table1021030_1.f1[2].f4)) & ((int)(table1021030_0.f3)))), (sub_sat(((int)(table1021030_0.f0)), (local1021030_0[me].f1))), (hadd((local1021030_0[me].f0), ((ulong)0xf))), ((short)(table1021030_1.f1[1].f3))}, {(table1021030_0.f3), (((int)(local1021030_0[me].f3))), ((int)(local1021030_0[me].f3)), ((ulong)(x)), ((short)(((int)(global1021030_0[me]))))}, {((ulong)(((short)(x)))), ((int)((uint)((int)(local1021030_0[me].f4)) << (uint)((int)(global1021030_0[me])))), ((int)(convert_int_rtp((double)((short)(global1021030_0[me])) * ((char)(global1021030_0[me])) + 0.5f))), (as_ulong((ulong)(x))), ((short)(((uint)(table1021030_0.f2))))}}};
		global1021030_1[me] = first;
	}
	#endif
	#ifdef local1021030_1
	{
		int first = ((int)(((int)(local1021030_0[me].f3)) % -(int)22));
		local1021030_1[me] = first;
	}
	#endif
	Blob v7 = {{(sub_sat(((ulong)(x)), ((ulong)(table1021030_1.f1[0].f1)))), (convert_ulong(table1021030_1.f0.f0.s2)), ((ulong)0x1), (rotate(((ulong)(local1021030_1[me])), ((ulong)(global1021030_0[me]))))}};
	char v8[1] = {((char)(((char)(x)) ^ ((char)(local1021030_1[me]))))};
	constant S1021030_2 *p9 = (constant S1021030_2 *)&table1021030_1;
	local S1021030_1 *p10 = (local S1021030_1 *)&local1021030_0[me];
	vstore4(((convert_uchar4(((long3)(global1021030_0[me])).s1020)) & ((uchar4)(global1021030_0[me]))), 0, (v7.of_uchar + 1 * (((uint)(table1021030_0.f3)) % 29ul)));
	p10 = (local S1021030_1 *)(size_t)&(*p10);
	p9 = (constant S1021030_2 *)&(*p9);
	hash = hash * 1000003 + x;
	hash = hash * 1000003 + global1021030_0[me];
	hash = hash * 1000003 + local1021030_0[me].f0;
	hash = hash * 1000003 + local1021030_0[me].f1;
	hash = hash * 1000003 + local1021030_0[me].f2;
	hash = hash * 1000003 + local1021030_0[me].f3;
	hash = hash * 1000003 + local1021030_0[me].f4;
	hash = hash * 1000003 + global1021030_1[me].f0.f0.s0;
	hash = hash * 1000003 + global1021030_1[me].f0.f0.s1;
	hash = hash * 1000003 + global1021030_1[me].f0.f0.s2;
	hash = hash * 1000003 + global1021030_1[me].f0.f1.s0;
	hash = hash * 1000003 + global1021030_1[me].f0.f1.s1;
	hash = hash * 1000003 + global1021030_1[me].f0.f1.s2;
	hash = hash * 1000003 + global1021030_1[me].f0.f1.s3;
	for (int h0 = 0; h0 < 4; h0++) {
		hash = hash * 1000003 + global1021030_1[me].f1[h0].f0;
		hash = hash * 1000003 + global1021030_1[me].f1[h0].f1;
		hash = hash * 1000003 + global1021030_1[me].f1[h0].f2;
		hash = hash * 1000003 + global1021030_1[me].f1[h0].f3;
		hash = hash * 1000003 + global1021030_1[me].f1[h0].f4;
	}
	hash = hash * 1000003 + local1021030_1[me];
	for (int h0 = 0; h0 < 8; h0++) {
		hash = hash * 1000003 + v7.of_uint[h0];
	}
	for (int h0 = 0; h0 < 1; h0++) {
		hash = hash * 1000003 + v8[h0];
	}
	out[get_global_id(0)] = hash;
}
