// The engine's own kernels, and what tells it the types of the user's. Whatever is named after the user's source
// starts with replay_, since any other name may be a macro by then.
namespace replay_rt {

typedef unsigned long long u64;

#define REPLAY_EACH_WORD(i, words)                                                                                     \
    for (u64 i = u64(blockIdx.x) * blockDim.x + threadIdx.x, step = u64(gridDim.x) * blockDim.x; i < words; i += step)

/// The last word may be used only in part.
__global__ void replay_fill(unsigned* to, u64 words, u64 pattern, unsigned last_mask) {
    REPLAY_EACH_WORD(i, words) to[i] = unsigned(pattern >> i % 2 * 32) & (i + 1 == words ? last_mask : ~0u);
}

__global__ void replay_copy(unsigned* __restrict__ to, const unsigned* __restrict__ from, u64 words) {
    REPLAY_EACH_WORD(i, words) to[i] = from[i];
}

/// Adds to two sums, so the order of the threads does not matter.
__global__ void replay_digest(unsigned* sums, const unsigned* from, u64 words, u64 salt) {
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

/// Looks for two neighbouring words that are an address from `first` to `last`.
__global__ void replay_find(unsigned* found, const unsigned* from, u64 words, u64 first, u64 last) {
    bool is_there = false;
    REPLAY_EACH_WORD(i, words - 1) is_there |= (u64(from[i + 1]) << 32 | from[i]) - first <= last - first;
    if (is_there) *found = 1;
}

__global__ void replay_mark(Mark* to, Mark value) { *to = value; }

template <typename T> struct Entry;
template <typename T, bool = __is_enum(T)> struct Type { static constexpr unsigned value = 0; };
template <typename T> struct Type<T, true> { static constexpr unsigned value = signed_type | sizeof(T); };
template <typename T> struct Type<T*, false> { static constexpr unsigned value = pointer_type | 8 | Entry<T>::value << 16; };
template <typename T> struct Type<const T, false> : Type<T> {};
#define REPLAY_TYPE(T, kind) template <> struct Type<T, false> { static constexpr unsigned value = kind | sizeof(T); };
#define REPLAY_WHOLE_TYPES(T) REPLAY_TYPE(signed T, signed_type) REPLAY_TYPE(unsigned T, unsigned_type)
REPLAY_WHOLE_TYPES(char) REPLAY_WHOLE_TYPES(short) REPLAY_WHOLE_TYPES(int) REPLAY_WHOLE_TYPES(long)
REPLAY_WHOLE_TYPES(long long) REPLAY_TYPE(char, signed_type) REPLAY_TYPE(bool, unsigned_type)
REPLAY_TYPE(float, real_type) REPLAY_TYPE(double, real_type)

/// The type of the numbers that a T is made of, or 0 for a struct.
template <typename T> struct Numbers : Type<T> {};
template <typename T, size_t count> struct Numbers<T[count]> : Numbers<T> {};
#define REPLAY_NUMBERS(name, T)                                                                                        \
    template <> struct Numbers<name##1> : Type<T> {}; template <> struct Numbers<name##2> : Type<T> {};                \
    template <> struct Numbers<name##3> : Type<T> {}; template <> struct Numbers<name##4> : Type<T> {};
REPLAY_NUMBERS(float, float) REPLAY_NUMBERS(double, double) REPLAY_NUMBERS(short, short) REPLAY_NUMBERS(int, int)
REPLAY_NUMBERS(long, long) REPLAY_NUMBERS(longlong, long long) REPLAY_NUMBERS(ushort, unsigned short)
REPLAY_NUMBERS(uint, unsigned) REPLAY_NUMBERS(ulong, unsigned long) REPLAY_NUMBERS(ulonglong, u64)
template <typename T> struct Entry : Numbers<T> {};
template <typename T> struct Entry<const T> : Numbers<T> {};
template <typename T> struct Entry<volatile T> : Numbers<T> {};
template <typename T> struct Entry<const volatile T> : Numbers<T> {};

template <typename T, unsigned type> constexpr bool replay_holds = REPLAY_SUITS(Entry<T>::value, type);

template <unsigned index, typename... Types> struct Nth { typedef int type; };
template <typename First, typename... Rest> struct Nth<0, First, Rest...> { typedef First type; };
template <unsigned index, typename First, typename... Rest> struct Nth<index, First, Rest...> : Nth<index - 1, Rest...> {};

template <typename... Types> struct Parameters {
    static constexpr unsigned replay_count = sizeof...(Types);
    template <unsigned index> using replay_at = typename Nth<index, Types...>::type;
};
template <typename... Types> __host__ __device__ Parameters<Types...> replay_parameters(void (*)(Types...));

/// A number of the model's file. It becomes whatever its place takes, and notes what that was.
struct replay_leaf {
    enum Kind { replay_whole, replay_real, replay_raw };
    unsigned* type;
    Kind kind;
    u64 bits;

    template <typename T, std::enable_if_t<Type<T>::value % 256 != 0, int> = 0> __device__ operator T() const {
        *type = Type<T>::value;
        if constexpr ((Type<T>::value & 0xff00) == real_type) {
            if (kind != replay_raw) return kind == replay_real ? T(__longlong_as_double(bits)) : T((long long)bits);
            return sizeof(T) == 4 ? T(__uint_as_float(unsigned(bits))) : T(__longlong_as_double(bits));
        } else {
            return (T)bits;
        }
    }
};

template <typename T> struct replay_box { T value; };

/// Goes wherever a leaf does, in a list that is only tried.
struct replay_any {
    template <typename T, std::enable_if_t<Type<T>::value % 256 != 0, int> = 0> __host__ __device__ operator T() const;
};
/// Each list has a specialisation, which applies if it would take one more value.
template <unsigned list, typename T, typename = void> constexpr bool replay_is_short = false;

/// Writes a value's size, leaves room for the types that its leaves have noted, and then writes its bytes.
template <unsigned most, typename T> __device__ unsigned* replay_put(unsigned* out, unsigned leaves, const replay_box<T>& box) {
    static_assert(sizeof(T) <= most, "this value is larger than a GPU allows");
    *out = sizeof(T);
    for (unsigned i = 0; i < sizeof(T); ++i) ((char*)(out + 1 + leaves))[i] = ((const char*)&box)[i];
    return out + 1 + leaves + (sizeof(T) + 3) / 4;
}

} // namespace replay_rt
