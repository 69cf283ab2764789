// What device code takes from the standard headers and the runtime's, on every platform. A declaration of the user's that
// names anything in std which this file does not is taken for host code.
#define REPLAY_KERNELS 1
// Sources hide their kernels from other compilers behind these.
#if REPLAY_IS_HIP && !defined(__HIPCC__)
#define __HIPCC__ 1
#elif !REPLAY_IS_HIP && !defined(__CUDACC__)
#define __CUDACC__ 1
#endif
// And they choose between a function's host and device code by these.
#if REPLAY_IS_HIP && !defined(__HIP_DEVICE_COMPILE__)
#define __HIP_DEVICE_COMPILE__ 1
#elif !REPLAY_IS_HIP && !defined(__CUDA_ARCH__)
#define __CUDA_ARCH__ 700
#endif
#define REPLAY_BOTH __host__ __device__

#ifndef hipThreadIdx_x // Not every hipRTC has them.
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#endif
#ifndef __HIP__
#define HIP_DYNAMIC_SHARED(T, name) REPLAY_DYNAMIC_SHARED(T, name);
#if REPLAY_IS_HIP
// HIP's vectors have arithmetic, and CUDA's have none.
#define REPLAY_EACH_2(V, each) V{each(x), each(y)}
#define REPLAY_EACH_3(V, each) V{each(x), each(y), each(z)}
#define REPLAY_EACH_4(V, each) V{each(x), each(y), each(z), each(w)}
#define REPLAY_PAIR(member) apply(a.member, b.member)
#define REPLAY_SAME(member) b
#define REPLAY_OPERATOR(T, size, sign)                                                                                 \
    template <int = 0> __device__ T##size operator sign(const T##size& a, const T##size& b) {                          \
        const auto apply = [](T x, T y) { return x sign y; };                                                          \
        return REPLAY_EACH_##size(T##size, REPLAY_PAIR);                                                               \
    }                                                                                                                  \
    template <int = 0> __device__ T##size operator sign(const T##size& a, T b) { return a sign REPLAY_EACH_##size(T##size, REPLAY_SAME); } \
    template <int = 0> __device__ T##size operator sign(T b, const T##size& a) { return REPLAY_EACH_##size(T##size, REPLAY_SAME) sign a; } \
    template <typename B> __device__ T##size& operator sign##=(T##size& a, const B& b) { return a = a sign b; }
#define REPLAY_OPERATORS(T, size)                                                                                      \
    REPLAY_OPERATOR(T, size, +) REPLAY_OPERATOR(T, size, -) REPLAY_OPERATOR(T, size, *) REPLAY_OPERATOR(T, size, /)    \
    template <int = 0> __device__ T##size operator-(const T##size& a) { return a * T(-1); }
#define REPLAY_ARITHMETIC(T) REPLAY_OPERATORS(T, 2) REPLAY_OPERATORS(T, 3) REPLAY_OPERATORS(T, 4)
REPLAY_ARITHMETIC(float) REPLAY_ARITHMETIC(double) REPLAY_ARITHMETIC(int)
#endif
#endif

#if defined(__CUDACC_RTC__) && REPLAY_HAS_LIBRARIES
// Under NVRTC, the toolkit's headers declare them so.
typedef long long int64_t;
typedef unsigned long long uint64_t;
#define INT64_C(value) value##ll
#define UINT64_C(value) value##ull
#else
#ifdef __HIP__ // hipRTC has its own, which are not Linux's.
#define int64_t replay_int64_t
#define uint64_t replay_uint64_t
#endif
typedef long int64_t;
typedef unsigned long uint64_t;
#define INT64_C(value) value##l
#define UINT64_C(value) value##ul
#endif

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t, ushort;
typedef int int32_t;
typedef unsigned uint32_t, uint;
typedef int64_t intptr_t;
typedef uint64_t uintptr_t;
typedef long ptrdiff_t;
typedef unsigned long ulong;

#undef NULL
#define NULL 0
#undef INFINITY
#undef NAN
#ifdef __CUDACC_RTC__
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#else
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#endif
#define HUGE_VALF INFINITY
#define HUGE_VAL double(INFINITY)
#define M_E 2.7182818284590452354
#define M_LN2 0.69314718055994530942
#define M_LN10 2.30258509299404568402
#define M_LOG2E 1.4426950408889634074
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.78539816339744830962
#define M_1_PI 0.31830988618379067154
#define M_2_PI 0.63661977236758134308
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.70710678118654752440
#define CUDART_PI M_PI
#define CUDART_PI_F 3.141592654f
#define CUDART_INF_F INFINITY
#define CUDART_NAN_F NAN
#define FLT_MIN 1.17549435082228750797e-38f
#define FLT_MAX 3.40282346638528859812e+38f
#define FLT_EPSILON 1.1920928955078125e-7f
#define DBL_MIN 2.22507385850720138309e-308
#define DBL_MAX 1.79769313486231570815e+308
#define DBL_EPSILON 2.22044604925031308085e-16
#ifndef INT_MAX
#define CHAR_BIT 8
#define INT_MAX 2147483647
#define INT_MIN (-INT_MAX - 1)
#define UINT_MAX 4294967295u
#endif
#define LLONG_MAX 9223372036854775807ll
#define ULLONG_MAX 18446744073709551615ull
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX UINT_MAX
#define INT64_MAX INT64_C(9223372036854775807)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX UINT64_C(18446744073709551615)
#define UINT32_C(value) value##u

#define REPLAY_TEXT(text) #text
#define REPLAY_PLACE(line) __FILE__ ":" REPLAY_TEXT(line)
#undef assert
#ifdef REPLAY_NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : REPLAY_FAIL("the assertion '" #__VA_ARGS__ "' at " REPLAY_PLACE(__LINE__) " failed"))
#endif
// It would print again in each re-execution, and in no fixed order.
template <typename... Values> __device__ int replay_printf(Values...) { return 0; }
#define printf replay_printf

namespace std {

using ::size_t, ::ptrdiff_t, ::intptr_t, ::uintptr_t, ::printf, ::memcpy, ::memset;
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t;
using ::abs, ::acos, ::acosh, ::asin, ::asinh, ::atan, ::atan2, ::atanh, ::cbrt, ::ceil, ::copysign, ::cos, ::cosh;
using ::erf, ::erfc, ::exp, ::exp2, ::expm1, ::fabs, ::fdim, ::floor, ::fma, ::fmax, ::fmin, ::fmod, ::frexp, ::hypot;
using ::isfinite, ::isinf, ::isnan, ::ldexp, ::lgamma, ::llrint, ::llround, ::log, ::log10, ::log1p, ::log2, ::lrint;
using ::lround, ::modf, ::nearbyint, ::nextafter, ::pow, ::remainder, ::rint, ::round, ::signbit, ::sin, ::sinh, ::sqrt;
using ::tan, ::tanh, ::tgamma, ::trunc, ::cosf, ::expf, ::fabsf, ::floorf, ::fmaxf, ::fminf, ::logf, ::powf, ::sinf, ::sqrtf;

template <typename T> REPLAY_BOTH constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <typename T> REPLAY_BOTH constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }
template <typename T> REPLAY_BOTH constexpr const T& clamp(const T& x, const T& low, const T& high) {
    return x < low ? low : high < x ? high : x;
}
template <typename T> REPLAY_BOTH constexpr void swap(T& a, T& b) {
    const T kept = a;
    a = b;
    b = kept;
}

template <typename T, size_t count> struct array {
    T entries[count];
    REPLAY_BOTH constexpr T& operator[](size_t i) { return entries[i]; }
    REPLAY_BOTH constexpr const T& operator[](size_t i) const { return entries[i]; }
    REPLAY_BOTH constexpr size_t size() const { return count; }
    REPLAY_BOTH constexpr T* begin() { return entries; }
    REPLAY_BOTH constexpr T* end() { return entries + count; }
    REPLAY_BOTH constexpr const T* begin() const { return entries; }
    REPLAY_BOTH constexpr const T* end() const { return entries + count; }
};

template <bool, typename T = void> struct enable_if {};
template <typename T> struct enable_if<true, T> { typedef T type; };
template <bool, typename T, typename U> struct conditional { typedef U type; };
template <typename T, typename U> struct conditional<true, T, U> { typedef T type; };
template <typename, typename> struct is_same { static constexpr bool value = false; };
template <typename T> struct is_same<T, T> { static constexpr bool value = true; };
template <bool holds, typename T = void> using enable_if_t = typename enable_if<holds, T>::type;
template <bool holds, typename T, typename U> using conditional_t = typename conditional<holds, T, U>::type;
template <typename T, typename U> constexpr bool is_same_v = is_same<T, U>::value;
template <typename T> constexpr bool is_floating_point_v = is_same_v<const T, const float> || is_same_v<const T, const double>;
template <typename T> struct is_floating_point { static constexpr bool value = is_floating_point_v<T>; };

template <typename T> struct numeric_limits {
    static constexpr bool is_signed = T(-1) < 0;
    REPLAY_BOTH static constexpr T max() { return T(~0ull >> (64 - 8 * sizeof(T) + is_signed)); }
    REPLAY_BOTH static constexpr T min() { return is_signed ? -max() - 1 : 0; }
    REPLAY_BOTH static constexpr T lowest() { return min(); }
};
#define REPLAY_LIMITS(T, prefix)                                                                                       \
    template <> struct numeric_limits<T> {                                                                             \
        REPLAY_BOTH static constexpr T max() { return prefix##_MAX; }                                                  \
        REPLAY_BOTH static constexpr T min() { return prefix##_MIN; }                                                  \
        REPLAY_BOTH static constexpr T lowest() { return -prefix##_MAX; }                                              \
        REPLAY_BOTH static constexpr T epsilon() { return prefix##_EPSILON; }                                          \
        __device__ static T infinity() { return INFINITY; }                                                            \
        __device__ static T quiet_NaN() { return NAN; }                                                                \
    };
REPLAY_LIMITS(float, FLT) REPLAY_LIMITS(double, DBL)

} // namespace std
