// What the compiler calls from the user's code, under the names that its thread sanitizer and its coverage have. It
// follows cpu_watch.inc or cpu_lockstep.inc.
using replay_rt::Access, replay_rt::on_access, replay_rt::on_branch;

replay_rt::Atomic::Atomic(const volatile void* at, size_t size) {
    on_access<Access::atomic>(at, size);
    is_atomic = true;
}
replay_rt::Atomic::~Atomic() { is_atomic = false; }

/// The table of addresses lies between the first two, and the static shared memory between the last two.
REPLAY_EXPORT char* const replay_bounds[] = {replay_rt::_DYNAMIC, replay_rt::__bss_start, replay_dynamic_bytes};

extern "C" {

void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() { on_branch(); } // The caller may store the result with no hook.
void __sanitizer_cov_trace_pc() { on_branch(); }
void __tsan_vptr_read(void**) {}
void __tsan_vptr_update(void** at, void*) { on_access<Access::write>(at, sizeof *at); }
void __tsan_read_range(void* at, size_t size) { on_access<Access::read>(at, size); }
void __tsan_write_range(void* at, size_t size) { on_access<Access::write>(at, size); }

#define REPLAY_HOOK(name, access, size)                                                                                \
    void __tsan_##name##size(void* at) { on_access<Access::access>(at, size); }
#define REPLAY_HOOKS_OF(size)                                                                                          \
    REPLAY_HOOK(read, read, size) REPLAY_HOOK(unaligned_read, read, size)                                              \
    REPLAY_HOOK(write, write, size) REPLAY_HOOK(unaligned_write, write, size)
REPLAY_HOOKS_OF(1) REPLAY_HOOKS_OF(2) REPLAY_HOOKS_OF(4) REPLAY_HOOKS_OF(8) REPLAY_HOOKS_OF(16)

void* replay_memset(void* to, int value, size_t size) {
    on_access<Access::write>(to, size);
    return __builtin_memset(to, value, size);
}
void* replay_memcpy(void* to, const void* from, size_t size) {
    on_access<Access::write>(to, size);
    on_access<Access::read>(from, size);
    return __builtin_memmove(to, from, size);
}
void* __tsan_memset(void* to, int value, size_t size) { return replay_memset(to, value, size); }
void* __tsan_memcpy(void* to, const void* from, size_t size) { return replay_memcpy(to, from, size); }
void* __tsan_memmove(void* to, const void* from, size_t size) { return replay_memcpy(to, from, size); }

// The compilers' own atomic functions, which a HIP source may call.
#define REPLAY_UPDATE(bits, T, name, result)                                                                           \
    T __tsan_atomic##bits##_##name(T* at, T value, int) {                                                              \
        const replay_rt::Atomic atomic(at, sizeof(T));                                                                 \
        const T old = *at;                                                                                             \
        *at = result;                                                                                                  \
        return old;                                                                                                    \
    }
#define REPLAY_UPDATES(bits, T)                                                                                        \
    REPLAY_UPDATE(bits, T, store, value) REPLAY_UPDATE(bits, T, exchange, value)                                       \
    REPLAY_UPDATE(bits, T, fetch_add, old + value) REPLAY_UPDATE(bits, T, fetch_sub, old - value)                      \
    REPLAY_UPDATE(bits, T, fetch_and, old & value) REPLAY_UPDATE(bits, T, fetch_or, old | value)                       \
    REPLAY_UPDATE(bits, T, fetch_xor, old ^ value)                                                                     \
    T __tsan_atomic##bits##_load(T* at, int) { return on_access<Access::read>(at, sizeof(T)), *at; }                   \
    T __tsan_atomic##bits##_compare_exchange_val(T* at, T expected, T value, int, int) {                               \
        return atomicCAS(at, expected, value);                                                                         \
    }                                                                                                                  \
    int __tsan_atomic##bits##_compare_exchange_strong(T* at, T* expected, T value, int, int) {                         \
        const T wanted = *expected;                                                                                    \
        return (*expected = atomicCAS(at, wanted, value)) == wanted;                                                   \
    }                                                                                                                  \
    int __tsan_atomic##bits##_compare_exchange_weak(T* at, T* expected, T value, int, int) {                           \
        return __tsan_atomic##bits##_compare_exchange_strong(at, expected, value, 0, 0);                               \
    }
REPLAY_UPDATES(32, unsigned) REPLAY_UPDATES(64, unsigned long)
void __tsan_atomic_thread_fence(int) {}
void __tsan_atomic_signal_fence(int) {}

}
