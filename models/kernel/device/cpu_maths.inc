// CUDA's maths on the CPU. What the C library has comes from there, and the fast intrinsics are its exact functions.
namespace replay_rt {
template <typename To, typename From> inline To bits_as(From from) {
    To to;
    __builtin_memcpy(&to, &from, sizeof to);
    return to;
}
/// The compiler may not fuse the operation that made this with the next.
template <typename T> inline T rounded(T value) {
    asm("" : "+x"(value));
    return value;
}
template <typename T> inline T least(T a, T b) { return a < b || b != b || (a == b && __builtin_signbit(a)) ? a : b; }
template <typename T> inline T most(T a, T b) { return a > b || b != b || (a == b && __builtin_signbit(b)) ? a : b; }
} // namespace replay_rt

// Integers and mixed types are computed as double, as in <cmath>.
#define REPLAY_OVERLOADS_1(name)                                                                                       \
    inline float name(float x) { return name##f(x); }                                                                  \
    template <typename T, typename = decltype(T() % 1)> double name(T x) { return name(double(x)); }
#define REPLAY_OVERLOADS_2(name)                                                                                       \
    inline float name(float x, float y) { return name##f(x, y); }                                                      \
    template <typename T, typename U, typename = decltype(double(T()) + double(U()))> double name(T x, U y) {          \
        return name(double(x), double(y));                                                                             \
    }
#define REPLAY_LIBRARY_1(name) extern "C" { float name##f(float); double name(double); } REPLAY_OVERLOADS_1(name)
#define REPLAY_LIBRARY_2(name) extern "C" { float name##f(float, float); double name(double, double); } REPLAY_OVERLOADS_2(name)
#define REPLAY_OWN_1(name, result)                                                                                     \
    inline double name(double x) { return result; }                                                                    \
    inline float name##f(float x) { return name(double(x)); }                                                          \
    REPLAY_OVERLOADS_1(name)

REPLAY_LIBRARY_1(acos) REPLAY_LIBRARY_1(acosh) REPLAY_LIBRARY_1(asin) REPLAY_LIBRARY_1(asinh) REPLAY_LIBRARY_1(atan)
REPLAY_LIBRARY_1(atanh) REPLAY_LIBRARY_1(cbrt) REPLAY_LIBRARY_1(ceil) REPLAY_LIBRARY_1(cos) REPLAY_LIBRARY_1(cosh)
REPLAY_LIBRARY_1(erf) REPLAY_LIBRARY_1(erfc) REPLAY_LIBRARY_1(exp) REPLAY_LIBRARY_1(exp10) REPLAY_LIBRARY_1(exp2)
REPLAY_LIBRARY_1(expm1) REPLAY_LIBRARY_1(fabs) REPLAY_LIBRARY_1(floor) REPLAY_LIBRARY_1(lgamma) REPLAY_LIBRARY_1(log)
REPLAY_LIBRARY_1(log10) REPLAY_LIBRARY_1(log1p) REPLAY_LIBRARY_1(log2) REPLAY_LIBRARY_1(logb) REPLAY_LIBRARY_1(nearbyint)
REPLAY_LIBRARY_1(rint) REPLAY_LIBRARY_1(round) REPLAY_LIBRARY_1(sin) REPLAY_LIBRARY_1(sinh) REPLAY_LIBRARY_1(sqrt)
REPLAY_LIBRARY_1(tan) REPLAY_LIBRARY_1(tanh) REPLAY_LIBRARY_1(tgamma) REPLAY_LIBRARY_1(trunc)
REPLAY_LIBRARY_2(atan2) REPLAY_LIBRARY_2(copysign) REPLAY_LIBRARY_2(fdim) REPLAY_LIBRARY_2(fmod) REPLAY_LIBRARY_2(hypot)
REPLAY_LIBRARY_2(nextafter) REPLAY_LIBRARY_2(pow) REPLAY_LIBRARY_2(remainder)

extern "C" {
float fmaf(float, float, float), ldexpf(float, int), scalbnf(float, int), frexpf(float, int*), modff(float, float*);
double fma(double, double, double), ldexp(double, int), scalbn(double, int), frexp(double, int*), modf(double, double*);
long lrintf(float), lrint(double), lroundf(float), lround(double), labs(long);
long long llrintf(float), llrint(double), llroundf(float), llround(double), llabs(long long);
int ilogbf(float), ilogb(double), abs(int);
void sincosf(float, float*, float*), sincos(double, double*, double*);
void *memcpy(void*, const void*, size_t), *memset(void*, int, size_t);
}
inline float fma(float a, float b, float c) { return fmaf(a, b, c); }
inline float pow(float x, int y) { return powf(x, y); }
inline float ldexp(float x, int exponent) { return ldexpf(x, exponent); }
inline float frexp(float x, int* exponent) { return frexpf(x, exponent); }
inline float modf(float x, float* whole) { return modff(x, whole); }
inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
inline long abs(long x) { return labs(x); }
inline long long abs(long long x) { return llabs(x); }
inline float abs(float x) { return fabsf(x); }
inline double abs(double x) { return fabs(x); }

REPLAY_OWN_1(rsqrt, 1 / sqrt(x))
REPLAY_OWN_1(rcbrt, 1 / cbrt(x))
REPLAY_OWN_1(normcdf, erfc(-x * 0.70710678118654752440) / 2)
REPLAY_OWN_1(sinpi, (x = remainder(x, 2.0), sin(3.14159265358979323846 * (fabs(x) > 0.5 ? copysign(1.0, x) - x : x))))
REPLAY_OWN_1(cospi, sinpi(0.5 - fabs(remainder(x, 2.0))))
inline void sincospi(double x, double* sine, double* cosine) { *sine = sinpi(x), *cosine = cospi(x); }
inline void sincospif(float x, float* sine, float* cosine) { *sine = sinpif(x), *cosine = cospif(x); }
inline double norm3d(double x, double y, double z) { return hypot(hypot(x, y), z); }
inline float norm3df(float x, float y, float z) { return norm3d(x, y, z); }
inline float rnorm3df(float x, float y, float z) { return 1 / norm3d(x, y, z); }
inline float rhypotf(float x, float y) { return 1 / hypot(double(x), double(y)); }

inline float fminf(float a, float b) { return replay_rt::least(a, b); }
inline float fmaxf(float a, float b) { return replay_rt::most(a, b); }
inline double fmin(double a, double b) { return replay_rt::least(a, b); }
inline double fmax(double a, double b) { return replay_rt::most(a, b); }
REPLAY_OVERLOADS_2(fmin) REPLAY_OVERLOADS_2(fmax)
#define REPLAY_EXTREMES(T, U, least, most)                                                                             \
    inline decltype((T)0 + (U)0) min(T a, U b) { return least; }                                                         \
    inline decltype((T)0 + (U)0) max(T a, U b) { return most; }
#define REPLAY_EXTREMES_OF(T, U, least, most)                                                                          \
    REPLAY_EXTREMES(T, T, least, most) REPLAY_EXTREMES(T, U, least, most)                                              \
    REPLAY_EXTREMES(U, T, least, most) REPLAY_EXTREMES(U, U, least, most)
REPLAY_EXTREMES_OF(int, unsigned, a < b ? a : b, a > b ? a : b)
REPLAY_EXTREMES_OF(long, unsigned long, a < b ? a : b, a > b ? a : b)
REPLAY_EXTREMES_OF(long long, unsigned long long, a < b ? a : b, a > b ? a : b)
REPLAY_EXTREMES_OF(float, double, fmin(a, b), fmax(a, b))

template <typename T> bool isnan(T x) { return __builtin_isnan(x); }
template <typename T> bool isinf(T x) { return __builtin_isinf(x); }
template <typename T> bool isfinite(T x) { return __builtin_isfinite(x); }
template <typename T> bool signbit(T x) { return __builtin_signbit(x); }

inline float __expf(float x) { return expf(x); }
inline float __exp10f(float x) { return exp10f(x); }
inline float __logf(float x) { return logf(x); }
inline float __log2f(float x) { return log2f(x); }
inline float __log10f(float x) { return log10f(x); }
inline float __sinf(float x) { return sinf(x); }
inline float __cosf(float x) { return cosf(x); }
inline float __tanf(float x) { return tanf(x); }
inline float __powf(float x, float y) { return powf(x, y); }
inline void __sincosf(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
inline float __fdividef(float x, float y) { return x / y; }
inline float fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return x > 0 ? (x < 1 ? x : 1) : 0; }

#define REPLAY_ROUNDED(letter, T)                                                                                      \
    inline T __##letter##add_rn(T a, T b) { return replay_rt::rounded(replay_rt::rounded(a) + replay_rt::rounded(b)); } \
    inline T __##letter##sub_rn(T a, T b) { return __##letter##add_rn(a, -b); }                                        \
    inline T __##letter##mul_rn(T a, T b) { return replay_rt::rounded(a * b); }                                        \
    inline T __##letter##div_rn(T a, T b) { return a / replay_rt::rounded(b); }                                        \
    inline T __##letter##rcp_rn(T a) { return 1 / a; }                                                                 \
    inline T __##letter##sqrt_rn(T a) { return sqrt(a); }
REPLAY_ROUNDED(f, float) REPLAY_ROUNDED(d, double)
inline float __frsqrt_rn(float x) { return rsqrtf(x); }
inline float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
inline double __fma_rn(double a, double b, double c) { return fma(a, b, c); }

// These saturate, as a GPU's do.
#define REPLAY_TO_WHOLE(name, From, To, rounding, lowest, highest)                                                     \
    inline To name(From x) { return x != x ? 0 : (x = rounding(x)) <= lowest ? lowest : x >= From(highest) ? highest : (To)x; }
#define REPLAY_CONVERSIONS(From, name, To, lowest, highest)                                                            \
    REPLAY_TO_WHOLE(__##From##2##name##_rn, From, To, rint, lowest, highest)                                           \
    REPLAY_TO_WHOLE(__##From##2##name##_rz, From, To, trunc, lowest, highest)                                          \
    REPLAY_TO_WHOLE(__##From##2##name##_rd, From, To, floor, lowest, highest)                                          \
    REPLAY_TO_WHOLE(__##From##2##name##_ru, From, To, ceil, lowest, highest)                                           \
    inline From __##name##2##From##_rn(To x) { return x; }
REPLAY_CONVERSIONS(float, int, int, -__INT_MAX__ - 1, __INT_MAX__) REPLAY_CONVERSIONS(float, uint, unsigned, 0, ~0u)
REPLAY_CONVERSIONS(double, int, int, -__INT_MAX__ - 1, __INT_MAX__) REPLAY_CONVERSIONS(double, uint, unsigned, 0, ~0u)
REPLAY_CONVERSIONS(float, ll, long long, -__LONG_LONG_MAX__ - 1, __LONG_LONG_MAX__)
REPLAY_CONVERSIONS(double, ll, long long, -__LONG_LONG_MAX__ - 1, __LONG_LONG_MAX__)
inline float __double2float_rn(double x) { return x; }

inline int __float_as_int(float x) { return replay_rt::bits_as<int>(x); }
inline unsigned __float_as_uint(float x) { return replay_rt::bits_as<unsigned>(x); }
inline float __int_as_float(int x) { return replay_rt::bits_as<float>(x); }
inline float __uint_as_float(unsigned x) { return replay_rt::bits_as<float>(x); }
inline long long __double_as_longlong(double x) { return replay_rt::bits_as<long long>(x); }
inline double __longlong_as_double(long long x) { return replay_rt::bits_as<double>(x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int high, int low) { return __longlong_as_double((unsigned long long)high << 32 | unsigned(low)); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned long long __brevll(unsigned long long x) {
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    return __builtin_bswap64((x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f));
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }
inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
inline int __mul24(int a, int b) { return (long long)(a << 8 >> 8) * (b << 8 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long long)high << 32 | low) << shift % 32 >> 32;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
    return ((unsigned long long)high << 32 | low) >> shift % 32;
}
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choice) {
    unsigned result = 0;
    for (int i = 0; i < 4; ++i) result |= (((unsigned long long)high << 32 | low) >> 8 * (choice >> 4 * i & 7) & 255) << 8 * i;
    return result;
}
