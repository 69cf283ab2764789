// The engine's own kernels, and what tells it the types of the user's.
namespace replay_rt {

typedef unsigned long long u64;

#define REPLAY_EACH_WORD(i, words)                                                                                     \
    for (u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x, step = u64(gridDim.x) * blockDim.x; i < words; i += step)

/// The last word may be used only in part.
__global__ void fill(unsigned* to, u64 words, u64 pattern, unsigned last_mask) {
    REPLAY_EACH_WORD(i, words) to[i] = unsigned(pattern >> i % 2 * 32) & (i + 1 == words ? last_mask : ~0u);
}

__global__ void copy(unsigned* __restrict__ to, const unsigned* __restrict__ from, u64 words) {
    REPLAY_EACH_WORD(i, words) to[i] = from[i];
}

/// Adds to two sums, so the order of the threads does not matter.
__global__ void digest(unsigned* sums, const unsigned* from, u64 words, u64 salt) {
    unsigned low = 0, high = 0;
    REPLAY_EACH_WORD(i, words) {
        u64 x = (i << 32 | from[i]) + salt;
        x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ull;
        x = (x ^ x >> 27) * 0x94d049bb133111ebull;
        x ^= x >> 31;
        low += unsigned(x);
        high += unsigned(x >> 32);
    }
    atomicAdd(sums, low);
    atomicAdd(sums + 1, high);
}

__global__ void mark(Mark* to, Mark value) { *to = value; }

template <typename T, bool = __is_enum(T)> struct Type { static constexpr unsigned value = 0; };
template <typename T> struct Type<T, true> { static constexpr unsigned value = signed_type | sizeof(T); };
template <typename T> struct Type<T*, false> { static constexpr unsigned value = pointer_type | 8 | Type<T>::value << 16; };
template <typename T> struct Type<const T, false> : Type<T> {};
#define REPLAY_TYPE(T, kind) template <> struct Type<T, false> { static constexpr unsigned value = kind | sizeof(T); };
#define REPLAY_WHOLE_TYPES(T) REPLAY_TYPE(signed T, signed_type) REPLAY_TYPE(unsigned T, unsigned_type)
REPLAY_WHOLE_TYPES(char) REPLAY_WHOLE_TYPES(short) REPLAY_WHOLE_TYPES(int) REPLAY_WHOLE_TYPES(long)
REPLAY_WHOLE_TYPES(long long) REPLAY_TYPE(char, signed_type) REPLAY_TYPE(bool, unsigned_type)
REPLAY_TYPE(float, real_type) REPLAY_TYPE(double, real_type)

template <unsigned index, typename... Types> struct Nth { typedef int type; };
template <typename First, typename... Rest> struct Nth<0, First, Rest...> { typedef First type; };
template <unsigned index, typename First, typename... Rest> struct Nth<index, First, Rest...> : Nth<index - 1, Rest...> {};

template <typename... Types> struct Parameters {
    static constexpr unsigned count = sizeof...(Types);
    template <unsigned index> using At = typename Nth<index, Types...>::type;
};
template <typename... Types> __host__ __device__ Parameters<Types...> parameters_of(void (*)(Types...));

/// A number of the model's file. It becomes whatever its place takes, and notes what that was.
struct Leaf {
    enum Kind { whole, real, raw };
    unsigned* type;
    Kind kind;
    u64 bits;

    template <typename T, std::enable_if_t<Type<T>::value % 256 != 0, int> = 0> __device__ operator T() const {
        *type = Type<T>::value;
        if constexpr ((Type<T>::value & 0xff00) == real_type) {
            if (kind != raw) return kind == real ? T(__longlong_as_double(bits)) : T((long long)bits);
            return sizeof(T) == 4 ? T(__uint_as_float(unsigned(bits))) : T(__longlong_as_double(bits));
        } else {
            return (T)bits;
        }
    }
};

template <typename T> struct Box { T value; };

/// Writes a value's size, leaves room for the types that its leaves have noted, and then writes its bytes.
template <unsigned most, typename T> __device__ unsigned* put(unsigned* out, unsigned leaves, const Box<T>& box) {
    static_assert(sizeof(T) <= most, "this value is larger than a GPU allows");
    *out = sizeof(T);
    for (unsigned i = 0; i < sizeof(T); ++i) ((char*)(out + 1 + leaves))[i] = ((const char*)&box)[i];
    return out + 1 + leaves + (sizeof(T) + 3) / 4;
}

} // namespace replay_rt
