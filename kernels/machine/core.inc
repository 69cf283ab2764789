// The state of one call of the machine, and its memory. Whatever the bytecode and the image hold, nothing here reaches
// outside the machine's own words and the bits of its variables.
//
// The includer has defined `stride`, the distance between the words of a lane, and `Platform`.
namespace replay::machine {

MACHINE u32 words_of(u32 bits) { return u32((u64(bits) + 31) / 32); }
MACHINE u32 low_bits(u32 count) { return count >= 32 ? ~0u : (1u << count) - 1; }
template <typename Number>
MACHINE Number least(Number a, Number b) {
    return a < b ? a : b;
}
template <typename Number>
MACHINE Number most(Number a, Number b) {
    return a < b ? b : a;
}

/// A value in a frame.
struct Value {
    u32* first;
    u32 width;

    MACHINE u32& operator[](u32 index) const { return first[u64(index) * stride]; }
    MACHINE u32 words() const { return words_of(width); }
    /// 0 beyond its end.
    MACHINE u32 word(u32 index) const { return index < words() ? (*this)[index] : 0; }
    MACHINE u64 low64() const { return word(0) | u64(word(1)) << 32; }
    MACHINE bool is_negative() const { return width != 0 && ((*this)[(width - 1) / 32] >> (width - 1) % 32 & 1) != 0; }
    /// The 32 from any bit up.
    MACHINE u32 bits(u32 from) const { return u32((word(from / 32) | u64(word(from / 32 + 1)) << 32) >> from % 32); }
    MACHINE void trim() const {
        if (width % 32 != 0) (*this)[width / 32] &= low_bits(width % 32);
    }
    /// Truncates, or extends with zeros.
    MACHINE void set(u64 number) const {
        for (u32 i = 0; i < words(); ++i) (*this)[i] = i < 2 ? u32(number >> 32 * i) : 0;
        trim();
    }
    /// Up to 32, which must lie within it.
    MACHINE void set_bits(u32 from, u32 count, u32 bits) const {
        const u64 mask = u64(low_bits(count)) << from % 32;
        const u64 data = u64(bits) << from % 32 & mask;
        (*this)[from / 32] = ((*this)[from / 32] & ~u32(mask)) | u32(data);
        if (mask >> 32 != 0) (*this)[from / 32 + 1] = ((*this)[from / 32 + 1] & ~u32(mask >> 32)) | u32(data >> 32);
    }
};

/// The words of a small block, such as a thread.
struct Record {
    u32* first;

    MACHINE u32& operator[](u32 index) const { return first[u64(index) * stride]; }
};

struct Machine {
    Platform& platform;
    u32* image;
    const u32* words;
    const Tables& tables;
    u32* memory;
    u64 dense_words; ///< A copy, of a type that no store of a word can change.

    u32 thread = 0;
    u32 pc = 0;
    bool has_changed = false; ///< Whether logic has something new to see.
    bool is_full = false;     ///< Whether the ring has passed its limit.
    bool has_failed = false;
    u64 free_pages = 0; ///< The pool has at least so many.
    u32 page_number = none;
    u32* page = nullptr;
    u32 nowhere = 0;

    MACHINE Machine(Platform& platform, u32* image, const u32* words)
        : platform(platform), image(image), words(words), tables(*reinterpret_cast<const Tables*>(words)),
          memory(image + u64(tables.memory) * stride), dense_words(tables.dense_words) {}

    template <typename Row>
    MACHINE const Row* table(u32 start) const {
        return reinterpret_cast<const Row*>(words + start);
    }
    MACHINE const PlacedVariable& variable(u32 number) const { return table<PlacedVariable>(tables.variables)[number]; }

    /// A word whose address is known to be low.
    MACHINE u32& own(u32 address) const { return memory[u64(address) * stride]; }
    MACHINE u64 own64(u32 address) const { return own(address) | u64(own(address + 1)) << 32; }
    MACHINE void set_own64(u32 address, u64 value) const {
        own(address) = u32(value);
        own(address + 1) = u32(value >> 32);
    }

    /// Any word. One that does not exist reads as 0 and keeps nothing.
    MACHINE u32& operator[](u32 address) { return address < dense_words ? own(address) : in_heap(address); }

    MACHINE_RARE u32& in_heap(u32 address) {
        return address >> page_shift == page_number && page != nullptr ? page[(address % page_words) * stride]
                                                                       : in_other_page(address);
    }

    MACHINE_APART u32& in_other_page(u32 address) {
        if (address >> page_shift != page_number) {
            page = address < 2 * heap_limit ? platform.heap_page(address >> page_shift) : nullptr;
            page_number = address >> page_shift;
            free_pages = 0;
        }
        return page == nullptr ? nowhere = 0 : page[(address % page_words) * stride];
    }

    /// Null unless so many words lie in one piece there.
    MACHINE u32* run_of(u32 address, u32 count) {
        if (address < dense_words) return u64(address) + count <= dense_words ? &own(address) : nullptr;
        if (u64(address % page_words) + count > page_words) return nullptr;
        u32* const first = &in_heap(address);
        return first == &nowhere ? nullptr : first;
    }
};

/// No thread runs after this.
MACHINE_APART void fail(Machine& m, Fault fault) {
    if (m.has_failed) return;
    m.has_failed = true;
    m.own(word::ending) = u32(Ending::halt) + 1;
    m.own(word::cause) = machine_cause | u32(fault) << fault_shift | m.pc % most_instructions;
}

/// No Record has more.
constexpr u32 most_record_words = 16;

/// If there is no such block, the instance fails, and the free lists take what is written.
MACHINE_APART Record record_in_heap(Machine& m, u32 address, u32 count) {
    if (u32* const first = m.run_of(address, count)) return {first};
    static_assert(word::free_lists + most_record_words <= word::library);
    return fail(m, Fault::damaged), Record{&m.own(word::free_lists)};
}

/// It checks the address once, where `m[address]` would for each word.
template <u32 count>
MACHINE Record record_at(Machine& m, u32 address) {
    static_assert(count <= most_record_words);
    return u64(address) + count <= m.dense_words ? Record{&m.own(address)} : record_in_heap(m, address, count);
}

} // namespace replay::machine
