// The machine's platform in a lane of compiled code, whose sparse memories are as in kernels/page_tables.hpp.
namespace replay::machine {

struct LanePages {
    u32* state;
    const u32* rom;
    const u32* words;

    MACHINE const Tables& tables() const { return *reinterpret_cast<const Tables*>(words); }
    MACHINE const PlacedPages& pages(u32 memory) const {
        return reinterpret_cast<const PlacedPages*>(words + tables().pages)[memory];
    }
    MACHINE u32& at(u64 offset) const { return state[offset * stride]; }

    MACHINE u64 free_slots() const {
        const u32 next = at(tables().next_free);
        const u32 limit = at(tables().next_free + 1);
        return next < limit ? (limit - next) / page_words : 0;
    }

    /// Where the page is in the pool, counted from PlacedPages::data. 0 if it is not there.
    MACHINE u32 slot(const PlacedPages& place, u32 page) const {
        return at(u64(place.tables) + at(place.directory + (page >> page_shift)) + page % page_words);
    }

    /// The same, unless the pool is full.
    MACHINE u32 take_slot(const PlacedPages& place, u32 page) const {
        if (const u32 known = slot(place, page); known != 0 || free_slots() < 2) return known;
        u32& next = at(tables().next_free);
        u32& leaf = at(place.directory + (page >> page_shift));
        if (leaf == 0) leaf = (next += page_words) - page_words - place.tables;
        return at(u64(place.tables) + leaf + page % page_words) = (next += page_words) - page_words - place.data;
    }

    /// As Fill, but with anything in the bits that hold no value.
    MACHINE u32 under(const PlacedPages& place, u64 word) const {
        const u32 page = u32(word / place.page_words);
        const u32 shared = rom[rom[place.shared_directory + (page >> page_shift)] + page % page_words];
        if (shared != 0 || at(place.fills) == 0) return rom[shared + word % place.page_words];
        const u32 fill = place.fills + (page < at(place.fills + 1) ? 6 : 2);
        u64 x = (at(fill + 2) | u64(at(fill + 3)) << 32) + word;
        x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ull;
        x = (x ^ x >> 27) * 0x94d049bb133111ebull;
        return (u32(x ^ x >> 31) & at(fill + 1)) | at(fill);
    }
};

class LanePlatform final LANE_PLATFORM_BASE {
public:
    MACHINE LanePlatform(u32* state, const kernels::Launch* launch, u32 first, const u32* words, kernels::EmitEntry emit)
        : lane_{state, launch->rom, words}, launch_(launch), first_(first), emit_(emit) {}

    MACHINE u32* heap_page(u32 number) LANE_OVERRIDE {
        const PlacedPages& place = lane_.pages(lane_.tables().heap);
        const u32 slot = lane_.take_slot(place, number);
        return slot == 0 ? nullptr : &lane_.at(u64(place.data) + slot);
    }

    MACHINE u32 read_sparse(u32 memory, u64 word) LANE_OVERRIDE {
        const PlacedPages& place = lane_.pages(memory);
        return lane_.at(u64(place.data) + lane_.slot(place, u32(word / place.page_words)) + word % place.page_words) ^
               lane_.under(place, word);
    }

    MACHINE void write_sparse(u32 memory, u64 word, u32 data, u32 mask) LANE_OVERRIDE {
        const PlacedPages& place = lane_.pages(memory);
        const u32 slot = lane_.take_slot(place, u32(word / place.page_words));
        u32& own = lane_.at(u64(place.data) + slot + word % place.page_words);
        if (slot != 0) own = (own & ~mask) | ((data ^ lane_.under(place, word)) & mask);
    }

    MACHINE bool clear_sparse(u32 /*memory*/) LANE_OVERRIDE { return false; }
    MACHINE u64 free_pages() LANE_OVERRIDE { return lane_.free_slots(); }

    MACHINE bool emit(u32 site, const u32* entry) LANE_OVERRIDE {
        const PlacedSite& placed = reinterpret_cast<const PlacedSite*>(lane_.words + lane_.tables().sites)[site];
        return LANE_EMIT(lane_.state, launch_, first_, site, placed.count_offset, placed.key, entry);
    }

    MACHINE const u32* logged(u64 position, u32 count) LANE_OVERRIDE {
        if (lane_.tables().calls_window == none) return nullptr;
        const u32* const window = launch_->inputs + launch_->inputs[lane_.tables().calls_window];
        const u32 block = u32(position >> window_word::block_shift);
        const u32* const link = window + window_word::directory + window_word::link_words * (block & window[window_word::block_mask]);
        const u32 within = u32(position) % (1u << window_word::block_shift);
        const bool is_there = link[window_word::block] == block && u64(within) + count <= link[window_word::count];
        return is_there ? window + link[window_word::offset] + within : nullptr;
    }

#ifndef MACHINE_ON_HOST
    static constexpr bool notes_writes = false;
    MACHINE void note_write(u32, u32, i64, u32) {}
#endif

private:
    LanePages lane_;
    const kernels::Launch* launch_;
    u32 first_;
    kernels::EmitEntry emit_;
};

} // namespace replay::machine
