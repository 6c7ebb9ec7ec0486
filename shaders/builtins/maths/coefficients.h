// Written by coefficients.py.

#if WIDTH == 32

#define LN_2_HIGH 0x1.62e4p-1f
#define LN_2_LOW 0x1.7f7d1cp-20f
#define LOG10_2_HIGH 0x1.3442p-2f
#define LOG10_2_LOW -0x1.95ec1p-19f
#define LN_10 0x1.26bb1cp+1f
#define LOG2_E_HIGH 0x1.715476p+0f
#define LOG2_E_LOW 0x1.4ae0cp-26f
#define LOG2_10_HIGH 0x1.a934fp+1f
#define LOG2_10_LOW 0x1.2f346ep-24f
#define LOG10_E_HIGH 0x1.bcb7b2p-2f
#define LOG10_E_LOW -0x1.5b235ep-27f
#define TWO_THIRDS_HIGH 0x1.555556p-1f
#define TWO_THIRDS_LOW -0x1.555556p-26f
#define HALF_PI_HIGH 0x1.921fb6p+0f
#define HALF_PI_MIDDLE -0x1.777a5cp-25f
#define HALF_PI_LOW -0x1.ee59dap-50f
#define TWO_OVER_PI 0x1.45f306p-1f
#define HALF_LN_TWO_PI_HIGH 0x1.d67f1cp-1f
#define HALF_LN_TWO_PI_LOW 0x1.0c97d6p-26f
#define QUARTER_PI_DIGITS 0xc90fdaa2

// The binary digits of 2 / pi, with the point after the first word.
static constant word TWO_OVER_PI_DIGITS[] = {
    0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab,
};

// exp(r) = 1 + r + r^2 P(r). Adds a relative error of 2^-28.0.
static real exp_polynomial(real x) {
    real sum = 0x1.685168p-10f;
    sum = mad(sum, x, 0x1.123bdap-7f);
    sum = mad(sum, x, 0x1.555b98p-5f);
    sum = mad(sum, x, 0x1.55548ep-3f);
    sum = mad(sum, x, 0x1.fffff8p-2f);
    return sum;
}

// tanh(r) = r + r^3 P(r^2). Adds a relative error of 2^-27.7.
static real tanh_polynomial(real x) {
    real sum = -0x1.75a99p-8f;
    sum = mad(sum, x, 0x1.521744p-6f);
    sum = mad(sum, x, -0x1.b8395ep-5f);
    sum = mad(sum, x, 0x1.110708p-3f);
    sum = mad(sum, x, -0x1.555532p-2f);
    return sum;
}

// 2 atanh(s) = 2s + s^3 P(s^2). Adds a relative error of 2^-30.2.
static real log_polynomial(real x) {
    real sum = 0x1.31e03cp-2f;
    sum = mad(sum, x, 0x1.995ed8p-2f);
    sum = mad(sum, x, 0x1.55557ap-1f);
    return sum;
}

// 2 atanh(s) = 2s + 2s^3/3 + s^5 P(s^2). Adds a relative error of 2^-36.7.
static real precise_log_polynomial(real x) {
    real sum = 0x1.dfbd08p-3f;
    sum = mad(sum, x, 0x1.2451d4p-2f);
    sum = mad(sum, x, 0x1.999a02p-2f);
    return sum;
}

// sin(r) = r + r^3 P(r^2). Adds a relative error of 2^-27.9.
static real sin_polynomial(real x) {
    real sum = -0x1.991ec4p-13f;
    sum = mad(sum, x, 0x1.1106ccp-7f);
    sum = mad(sum, x, -0x1.555544p-3f);
    return sum;
}

// cos(r) = 1 + r^2 P(r^2). Adds a relative error of 2^-33.1.
static real cos_polynomial(real x) {
    real sum = 0x1.99e0e8p-16f;
    sum = mad(sum, x, -0x1.6c0c1ap-10f);
    sum = mad(sum, x, 0x1.55554ap-5f);
    sum = mad(sum, x, -0x1p-1f);
    return sum;
}

// tan(r) = r + r^3 P(r^2). Adds a relative error of 2^-25.2.
static real tan_polynomial(real x) {
    real sum = 0x1.3c4d3ep-7f;
    sum = mad(sum, x, 0x1.5cd5aep-9f);
    sum = mad(sum, x, 0x1.9509ccp-6f);
    sum = mad(sum, x, 0x1.b4dbccp-5f);
    sum = mad(sum, x, 0x1.11333cp-3f);
    sum = mad(sum, x, 0x1.5554c2p-2f);
    return sum;
}

// sinh(r) = r + r^3 P(r^2). Adds a relative error of 2^-25.2.
static real sinh_polynomial(real x) {
    real sum = 0x1.ab631p-13f;
    sum = mad(sum, x, 0x1.10f6ap-7f);
    sum = mad(sum, x, 0x1.55559cp-3f);
    return sum;
}

// asin(r) = r + r^3 P(r^2). Adds a relative error of 2^-25.1.
static real asin_polynomial(real x) {
    real sum = 0x1.a2cf3ap-5f;
    sum = mad(sum, x, 0x1.303664p-6f);
    sum = mad(sum, x, 0x1.7e5b8p-5f);
    sum = mad(sum, x, 0x1.32980ap-4f);
    sum = mad(sum, x, 0x1.555726p-3f);
    return sum;
}

// atan(r) = r + r^3 P(r^2). Adds a relative error of 2^-25.7.
static real atan_polynomial(real x) {
    real sum = 0x1.7bafep-9f;
    sum = mad(sum, x, -0x1.0a9736p-6f);
    sum = mad(sum, x, 0x1.60b174p-5f);
    sum = mad(sum, x, -0x1.34c87p-4f);
    sum = mad(sum, x, 0x1.b49da6p-4f);
    sum = mad(sum, x, -0x1.23022cp-3f);
    sum = mad(sum, x, 0x1.9977dep-3f);
    sum = mad(sum, x, -0x1.5554d6p-2f);
    return sum;
}

// erf(r) = r + r P(r^2). Adds a relative error of 2^-24.4.
static real erf_polynomial(real x) {
    real sum = -0x1.281aacp-11f;
    sum = mad(sum, x, 0x1.4289b2p-8f);
    sum = mad(sum, x, -0x1.b5b168p-6f);
    sum = mad(sum, x, 0x1.ce0a6ap-4f);
    sum = mad(sum, x, -0x1.81267cp-2f);
    sum = mad(sum, x, 0x1.06eba2p-3f);
    return sum;
}

// erf(1 + u) = 1 - 2^P(u). Adds a relative error of 2^-25.3.
static real erf_tail_polynomial(real x) {
    real sum = -0x1.b8021ep-10f;
    sum = mad(sum, x, 0x1.ac6fc4p-7f);
    sum = mad(sum, x, -0x1.e5489cp-5f);
    sum = mad(sum, x, -0x1.376c86p+0f);
    sum = mad(sum, x, -0x1.e752d4p+1f);
    sum = mad(sum, x, -0x1.558eaep+1f);
    return sum;
}

// erfc(x) = exp(-x^2) P(t) / (x + 3), where t = (x - 3) / (x + 3). Adds a relative error of 2^-23.6.
static real erfc_polynomial(real x) {
    real sum = 0x1.86db8ep-9f;
    sum = mad(sum, x, -0x1.9494fcp-10f);
    sum = mad(sum, x, -0x1.b7f64p-6f);
    sum = mad(sum, x, 0x1.e9dbaep-4f);
    sum = mad(sum, x, -0x1.3de99ap-2f);
    sum = mad(sum, x, 0x1.2e31ep-1f);
    sum = mad(sum, x, -0x1.c44c4ep-1f);
    sum = mad(sum, x, 0x1.12f21ep+0f);
    return sum;
}

// 1 / gamma(1 + f) = 1 + f P(f). Adds a relative error of 2^-28.3.
static real gamma_polynomial(real x) {
    real sum = -0x1.1614b6p-10f;
    sum = mad(sum, x, 0x1.d165cep-8f);
    sum = mad(sum, x, -0x1.3c4022p-7f);
    sum = mad(sum, x, -0x1.59853cp-5f);
    sum = mad(sum, x, 0x1.5513e6p-3f);
    sum = mad(sum, x, -0x1.581832p-5f);
    sum = mad(sum, x, -0x1.4fcf44p-1f);
    sum = mad(sum, x, 0x1.2788dp-1f);
    return sum;
}

// lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x. Adds a relative error of 2^-29.3.
static real stirling_polynomial(real x) {
    real sum = -0x1.6a1b3cp-9f;
    sum = mad(sum, x, 0x1.555546p-4f);
    return sum;
}

#endif

#if WIDTH == 64

#define LN_2_HIGH 0x1.62e42fefa38p-1
#define LN_2_LOW 0x1.ef35793c7673p-45
#define LOG10_2_HIGH 0x1.34413509f78p-2
#define LOG10_2_LOW 0x1.fef311f12b358p-46
#define LN_10 0x1.26bb1bbb55516p+1
#define LOG2_E_HIGH 0x1.71547652b82fep+0
#define LOG2_E_LOW 0x1.777d0ffda0d24p-56
#define LOG2_10_HIGH 0x1.a934f0979a371p+1
#define LOG2_10_LOW 0x1.7f2495fb7fa6dp-53
#define LOG10_E_HIGH 0x1.bcb7b1526e50ep-2
#define LOG10_E_LOW 0x1.95355baaafad3p-57
#define TWO_THIRDS_HIGH 0x1.5555555555555p-1
#define TWO_THIRDS_LOW 0x1.5555555555555p-55
#define HALF_PI_HIGH 0x1.921fb54442d18p+0
#define HALF_PI_MIDDLE 0x1.1a62633145c07p-54
#define HALF_PI_LOW -0x1.f1976b7ed8fbcp-110
#define TWO_OVER_PI 0x1.45f306dc9c883p-1
#define HALF_LN_TWO_PI_HIGH 0x1.d67f1c864beb5p-1
#define HALF_LN_TWO_PI_LOW -0x1.65b5a1b7ff5dfp-55
#define QUARTER_PI_DIGITS 0xc90fdaa22168c235

// The binary digits of 2 / pi, with the point after the first word.
static constant word TWO_OVER_PI_DIGITS[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
};

// exp(r) = 1 + r + r^2 P(r). Adds a relative error of 2^-57.6.
static real exp_polynomial(real x) {
    real sum = 0x1.adfd8401e73dp-26;
    sum = mad(sum, x, 0x1.28b0ac705a4dp-22);
    sum = mad(sum, x, 0x1.71ded4ca0ef5ap-19);
    sum = mad(sum, x, 0x1.a019960993714p-16);
    sum = mad(sum, x, 0x1.a01a014ee7b4bp-13);
    sum = mad(sum, x, 0x1.6c16c185ec874p-10);
    sum = mad(sum, x, 0x1.1111111120dd7p-7);
    sum = mad(sum, x, 0x1.555555554fe5fp-5);
    sum = mad(sum, x, 0x1.5555555555516p-3);
    sum = mad(sum, x, 0x1.000000000000cp-1);
    return sum;
}

// tanh(r) = r + r^3 P(r^2). Adds a relative error of 2^-56.4.
static real tanh_polynomial(real x) {
    real sum = -0x1.0dbaffa2f9556p-16;
    sum = mad(sum, x, 0x1.439b05c8ff1cfp-14);
    sum = mad(sum, x, -0x1.df59a4aefad8ep-13);
    sum = mad(sum, x, 0x1.33668dc23d51ep-11);
    sum = mad(sum, x, -0x1.7d68b3cd6277ap-10);
    sum = mad(sum, x, 0x1.d6cf295a5d355p-9);
    sum = mad(sum, x, -0x1.226e16323b31p-7);
    sum = mad(sum, x, 0x1.664f477ad90d2p-6);
    sum = mad(sum, x, -0x1.ba1ba1b503f4ap-5);
    sum = mad(sum, x, 0x1.111111110ac3fp-3);
    sum = mad(sum, x, -0x1.55555555554fep-2);
    return sum;
}

// 2 atanh(s) = 2s + s^3 P(s^2). Adds a relative error of 2^-59.4.
static real log_polynomial(real x) {
    real sum = 0x1.2f0d55470728ep-3;
    sum = mad(sum, x, 0x1.39a0dec3b57d7p-3);
    sum = mad(sum, x, 0x1.7466485abee29p-3);
    sum = mad(sum, x, 0x1.c71c51d52a896p-3);
    sum = mad(sum, x, 0x1.249249423c5aap-2);
    sum = mad(sum, x, 0x1.999999997f72ep-2);
    sum = mad(sum, x, 0x1.5555555555594p-1);
    return sum;
}

// 2 atanh(s) = 2s + 2s^3/3 + s^5 P(s^2). Adds a relative error of 2^-66.2.
static real precise_log_polynomial(real x) {
    real sum = 0x1.0e5ad9b219212p-3;
    sum = mad(sum, x, 0x1.0f7d1a0468b6ep-3);
    sum = mad(sum, x, 0x1.3b1f0db477fb2p-3);
    sum = mad(sum, x, 0x1.745ce915184a7p-3);
    sum = mad(sum, x, 0x1.c71c72300a8a1p-3);
    sum = mad(sum, x, 0x1.2492492455aa3p-2);
    sum = mad(sum, x, 0x1.9999999999b46p-2);
    return sum;
}

// sin(r) = r + r^3 P(r^2). Adds a relative error of 2^-57.8.
static real sin_polynomial(real x) {
    real sum = 0x1.5d7f178947a56p-33;
    sum = mad(sum, x, -0x1.ae5e22bf98ef2p-26);
    sum = mad(sum, x, 0x1.71de35232cb83p-19);
    sum = mad(sum, x, -0x1.a01a019bb219dp-13);
    sum = mad(sum, x, 0x1.111111110f58ep-7);
    sum = mad(sum, x, -0x1.5555555555547p-3);
    return sum;
}

// cos(r) = 1 + r^2 P(r^2). Adds a relative error of 2^-63.9.
static real cos_polynomial(real x) {
    real sum = -0x1.8f970e81c19c1p-37;
    sum = mad(sum, x, 0x1.1ee9bee91256cp-29);
    sum = mad(sum, x, -0x1.27e4f7c86dd58p-22);
    sum = mad(sum, x, 0x1.a01a019c57e4dp-16);
    sum = mad(sum, x, -0x1.6c16c16c14debp-10);
    sum = mad(sum, x, 0x1.555555555554ap-5);
    sum = mad(sum, x, -0x1p-1);
    return sum;
}

// tan(r) = r + r^3 P(r^2). Adds a relative error of 2^-55.4.
static real tan_polynomial(real x) {
    real sum = 0x1.714c149c9d15cp-16;
    sum = mad(sum, x, -0x1.a0ff1699bfd3p-15);
    sum = mad(sum, x, 0x1.9d374529b049ep-14);
    sum = mad(sum, x, -0x1.31317b17adb76p-15);
    sum = mad(sum, x, 0x1.2d65db9f07abcp-13);
    sum = mad(sum, x, 0x1.caede93b5406dp-13);
    sum = mad(sum, x, 0x1.38a05b0eaaa3dp-11);
    sum = mad(sum, x, 0x1.7d47490ea4226p-10);
    sum = mad(sum, x, 0x1.d6dae38816825p-9);
    sum = mad(sum, x, 0x1.226e061c378edp-7);
    sum = mad(sum, x, 0x1.664f4a1a9be92p-6);
    sum = mad(sum, x, 0x1.ba1ba1b1f6951p-5);
    sum = mad(sum, x, 0x1.111111111b992p-3);
    sum = mad(sum, x, 0x1.55555555554bcp-2);
    return sum;
}

// sinh(r) = r + r^3 P(r^2). Adds a relative error of 2^-53.0.
static real sinh_polynomial(real x) {
    real sum = 0x1.67022a884e306p-33;
    sum = mad(sum, x, 0x1.ae5468e894adap-26);
    sum = mad(sum, x, 0x1.71de4f98aa7e8p-19);
    sum = mad(sum, x, 0x1.a01a018361165p-13);
    sum = mad(sum, x, 0x1.1111111122f17p-7);
    sum = mad(sum, x, 0x1.5555555555467p-3);
    return sum;
}

// asin(r) = r + r^3 P(r^2). Adds a relative error of 2^-54.1.
static real asin_polynomial(real x) {
    real sum = 0x1.c5ae031c6dfa7p-5;
    sum = mad(sum, x, -0x1.f8d4e89561bcp-5);
    sum = mad(sum, x, 0x1.b941bd845ce6ap-5);
    sum = mad(sum, x, -0x1.6d0b13a60b0cp-7);
    sum = mad(sum, x, 0x1.f24adf549f002p-7);
    sum = mad(sum, x, 0x1.5850ee83907a6p-7);
    sum = mad(sum, x, 0x1.ce285c5fe2ff6p-7);
    sum = mad(sum, x, 0x1.1c19347111c35p-6);
    sum = mad(sum, x, 0x1.6e8ef0d01cfbfp-6);
    sum = mad(sum, x, 0x1.f1c6fb07dbc98p-6);
    sum = mad(sum, x, 0x1.6db6dbd12d4a5p-5);
    sum = mad(sum, x, 0x1.333333329e0fap-4);
    sum = mad(sum, x, 0x1.5555555555a3dp-3);
    return sum;
}

// atan(r) = r + r^3 P(r^2). Adds a relative error of 2^-54.9.
static real atan_polynomial(real x) {
    real sum = -0x1.50c141e35a9dep-16;
    sum = mad(sum, x, 0x1.cfface9f2fdfep-13);
    sum = mad(sum, x, -0x1.2f1a33ae7e8acp-10);
    sum = mad(sum, x, 0x1.f6a73b4bcca0cp-9);
    sum = mad(sum, x, -0x1.2bb1d6a0a8843p-7);
    sum = mad(sum, x, 0x1.15541e143a5aep-6);
    sum = mad(sum, x, -0x1.a6503e0b3938cp-6);
    sum = mad(sum, x, 0x1.16c4dff94aaabp-5);
    sum = mad(sum, x, -0x1.4f161e5fa6c0bp-5);
    sum = mad(sum, x, 0x1.7eceeea5eb232p-5);
    sum = mad(sum, x, -0x1.ad2b81889b8aap-5);
    sum = mad(sum, x, 0x1.e1763470373bfp-5);
    sum = mad(sum, x, -0x1.11086ddbb7e71p-4);
    sum = mad(sum, x, 0x1.3b12ac303b998p-4);
    sum = mad(sum, x, -0x1.745d01847cd36p-4);
    sum = mad(sum, x, 0x1.c71c709294a1cp-4);
    sum = mad(sum, x, -0x1.2492491f65ed2p-3);
    sum = mad(sum, x, 0x1.9999999982c77p-3);
    sum = mad(sum, x, -0x1.5555555555437p-2);
    return sum;
}

// erf(r) = r + r P(r^2). Adds a relative error of 2^-55.9.
static real erf_polynomial(real x) {
    real sum = -0x1.abe1004c263f1p-31;
    sum = mad(sum, x, 0x1.d7298f0290a9p-27);
    sum = mad(sum, x, -0x1.5c08c58c8dedp-23);
    sum = mad(sum, x, 0x1.b97ffcd589cc3p-20);
    sum = mad(sum, x, -0x1.f4ca4de40ff53p-17);
    sum = mad(sum, x, 0x1.f9a2ba5a675fap-14);
    sum = mad(sum, x, -0x1.c02db035571f1p-11);
    sum = mad(sum, x, 0x1.565bccf8bd912p-8);
    sum = mad(sum, x, -0x1.b82ce311f49a9p-6);
    sum = mad(sum, x, 0x1.ce2f21a040a5ep-4);
    sum = mad(sum, x, -0x1.812746b0379b4p-2);
    sum = mad(sum, x, 0x1.06eba8214db68p-3);
    return sum;
}

// erf(1 + u) = 1 - 2^P(u). Adds a relative error of 2^-53.6.
static real erf_tail_polynomial(real x) {
    real sum = 0x1.a91fbe5a86df1p-36;
    sum = mad(sum, x, -0x1.1562d947c3ab7p-31);
    sum = mad(sum, x, 0x1.31e94711d5707p-28);
    sum = mad(sum, x, -0x1.48607417746d2p-26);
    sum = mad(sum, x, 0x1.221cbdbe061efp-27);
    sum = mad(sum, x, 0x1.d3baca3ff3b7ep-22);
    sum = mad(sum, x, -0x1.b65dd9b8c4abdp-19);
    sum = mad(sum, x, 0x1.da88c54e9103p-17);
    sum = mad(sum, x, -0x1.4a51e0833972fp-15);
    sum = mad(sum, x, 0x1.3ed85ccca4c2dp-15);
    sum = mad(sum, x, 0x1.66fa93e476054p-12);
    sum = mad(sum, x, -0x1.7603a0d42c35ap-9);
    sum = mad(sum, x, 0x1.da5761c2fb6abp-7);
    sum = mad(sum, x, -0x1.eb313677c1529p-5);
    sum = mad(sum, x, -0x1.37627e9b6334ap+0);
    sum = mad(sum, x, -0x1.e75328fe78b42p+1);
    sum = mad(sum, x, -0x1.558eada6637f4p+1);
    return sum;
}

// erfc(x) = exp(-x^2) P(t) / (x + 3), where t = (x - 3) / (x + 3). Adds a relative error of 2^-52.6.
static real erfc_polynomial(real x) {
    real sum = 0x1.6835b65df4487p-26;
    sum = mad(sum, x, 0x1.7bc704b28e241p-25);
    sum = mad(sum, x, -0x1.92324fa1914fbp-23);
    sum = mad(sum, x, -0x1.b79be7ec4818ap-22);
    sum = mad(sum, x, 0x1.01a6b58c51f24p-20);
    sum = mad(sum, x, 0x1.73a5ddfb38bebp-19);
    sum = mad(sum, x, -0x1.3d6522d610b8cp-18);
    sum = mad(sum, x, -0x1.25263c94fb1b4p-16);
    sum = mad(sum, x, 0x1.fde4cf626f99dp-16);
    sum = mad(sum, x, 0x1.c32635e440bfap-14);
    sum = mad(sum, x, -0x1.2238abcfc3bfbp-12);
    sum = mad(sum, x, -0x1.1f78e77cdf0f8p-11);
    sum = mad(sum, x, 0x1.8dae38faeb10dp-9);
    sum = mad(sum, x, -0x1.3dd3e6bac8379p-10);
    sum = mad(sum, x, -0x1.b78993d45b877p-6);
    sum = mad(sum, x, 0x1.e995f11b045c8p-4);
    sum = mad(sum, x, -0x1.3deb21415edb7p-2);
    sum = mad(sum, x, 0x1.2e326945de38fp-1);
    sum = mad(sum, x, -0x1.c44c471baa364p-1);
    sum = mad(sum, x, 0x1.12f21ddd9f5e1p+0);
    return sum;
}

// 1 / gamma(1 + f) = 1 + f P(f). Adds a relative error of 2^-56.2.
static real gamma_polynomial(real x) {
    real sum = -0x1.af61e362a2b53p-23;
    sum = mad(sum, x, 0x1.3186c34925c34p-20);
    sum = mad(sum, x, -0x1.5028a7b6e4337p-20);
    sum = mad(sum, x, -0x1.51d693b3842b7p-16);
    sum = mad(sum, x, 0x1.0c8aa835acdfcp-13);
    sum = mad(sum, x, -0x1.c364cdbb7462ap-13);
    sum = mad(sum, x, -0x1.3171136a68521p-10);
    sum = mad(sum, x, 0x1.d919c4ffea8d6p-8);
    sum = mad(sum, x, -0x1.3b4af2837b028p-7);
    sum = mad(sum, x, -0x1.59af103bef987p-5);
    sum = mad(sum, x, 0x1.5512320b43981p-3);
    sum = mad(sum, x, -0x1.5815e8fa28a8bp-5);
    sum = mad(sum, x, -0x1.4fcf4026afa2bp-1);
    sum = mad(sum, x, 0x1.2788cfc6fb61cp-1);
    return sum;
}

// lgamma(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(1 / x^2) / x. Adds a relative error of 2^-58.6.
static real stirling_polynomial(real x) {
    real sum = -0x1.ac0c4c929c19cp-10;
    sum = mad(sum, x, 0x1.b6883e8f6574bp-11);
    sum = mad(sum, x, -0x1.380cf3da887b3p-11);
    sum = mad(sum, x, 0x1.a019fa0fae01ep-11);
    sum = mad(sum, x, -0x1.6c16c16b25907p-9);
    sum = mad(sum, x, 0x1.5555555555544p-4);
    return sum;
}

#endif
