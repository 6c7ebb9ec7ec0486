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
