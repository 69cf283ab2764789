// $readmemh and $readmemb, which only the host runs.
namespace replay::machine {

#ifdef MACHINE_ON_HOST

/// Gives the place of each word of the array that a call loads.
class LoadedArray {
public:
    LoadedArray(Machine& m, const Call& call) : m_(m), call_(call), place_(place_of(call[0])) {
        for (u32 at = first_dimension + 3; at < call.count; at += 3)
            words_per_address *= most(call[at + 1].word(0), 1u);
        words_per_address = most(words_per_address, u64(1));
    }

    u64 words_per_address = 1;

    Place at(i64 address, u64 word_in_row) const {
        const u64 row_width = words_per_address * width();
        Place place = row(address, row_width);
        u64 position = 0;
        u64 step = 1;
        for (u32 at = first_dimension + (most(call_.count, first_dimension + 3) - first_dimension) / 3 * 3;
             (at -= 3) > first_dimension;) {
            const u32 count = most(call_[at + 1].word(0), 1u);
            position += step * (call_[at + 2].word(0) != 0 ? count - 1 - word_in_row % count : word_in_row % count);
            word_in_row /= count;
            step *= count;
        }
        place.start = i64(u64(place.start) + position * width());
        return place;
    }

    /// Whether it has an element there, or can make one.
    bool has(i64 address) const {
        if (call_.builtin == Builtin::load_entries) return true;
        return u64(address) - call_[first_dimension].low64() < call_[first_dimension + 1].word(0);
    }

    u32 width() const { return call_[6].word(0); }

private:
    static constexpr u32 first_dimension = 7;

    Place row(i64 address, u64 row_width) const {
        if (call_.builtin == Builtin::load_list)
            return element_place(List(m_, read_word(m_, place_), u32(row_width)), place_.variable, u64(address));
        const Value first = call_[first_dimension];
        const u32 second = call_[first_dimension + 1].word(0);
        if (call_.builtin == Builtin::load_entries) {
            std::vector<u32> words(most(words_of(first.word(0)), 1u));
            const Value key{words.data(), first.word(0)};
            key.set(u64(address));
            return entry_place(m_, place_, key, Kind(second), u32(row_width), true);
        }
        Place place = place_;
        const u64 bias = 0 - first.low64();
        narrow(place,
               {u32(bias), u32(bias >> 32), u32(row_width), u32(row_width >> 32), second, 1,
                call_[first_dimension + 2].word(0)},
               address);
        return place;
    }

    Machine& m_;
    const Call& call_;
    Place place_;
};

/// As in other simulators, a missing file leaves the array as it was. The run goes on, with a warning.
inline Outcome load_memory(Machine& m, const Call& call) {
    if (!has_host(m)) return pause_for_host(m);
    if (!prepare_text(m, call[1].width)) return Outcome::paused;
    if (call[2].word(0) == 0) put_letters(m, call[1]);
    const u32 name = plain_name(m, String(m, call[2].word(0) == 0 ? take_string(m) : call[1].word(0)));
    const std::string file = host_string(String(m, name));
    const auto tell = [&](Warning warning, const std::string& text) { return put(m, text.c_str()), warn(m, warning); };
    if (name == 0) return tell(Warning::plain, "the name of the memory file is empty, so nothing is loaded\n");

    std::string own;
    std::string_view text;
    if (const u32 written = find_written(m, name)) {
        const u32 size = m[written + written_word::size];
        if (size > kept_bytes) return put_lost_file(m, name), warn(m, Warning::fatal);
        for (u32 i = 0; i < size; ++i) own += char(byte_at(m, m[written + written_word::kept], i));
        text = own;
    } else if (const Outside outside = outside_file(m, name); outside.exists) {
        text = {outside.bytes, outside.size};
    } else {
        return tell(Warning::plain, "there is no memory file '" + file + "', so nothing is loaded\n");
    }

    const LoadedArray array(m, call);
    const MemoryLoad load{call[5].word(0) != 0 ? Radix::hexadecimal : Radix::binary, array.width(),
                          i64(call[3].low64()), i64(call[4].low64()), array.words_per_address};
    if (!array.has(load.first) || !array.has(load.last))
        return tell(Warning::plain,
                    "'" + file + "' is not loaded, as the start and end addresses must be within the memory\n");
    const auto store = [&](i64 address, u64 word_in_row, const MemoryWord& word) {
        const Bits bits = word.value(load.width);
        std::vector<u32> words(bits.words().begin(), bits.words().end());
        write(m, array.at(address, word_in_row), Value{words.data(), load.width});
    };
    try {
        std::string warnings;
        for (const std::string& warning : load_memory_text(text, file, load, store))
            warnings += "'" + file + "' " + warning + "\n";
        return tell(Warning::plain, warnings);
    } catch (const Error& error) {
        return tell(Warning::fatal, error.what() + std::string("\n"));
    }
}

#else

MACHINE Outcome load_memory(Machine& m, const Call&) { return pause_for_host(m); }

#endif

} // namespace replay::machine
