// Talking to host code. All words that cross, in either direction, form one stream, and the image has its position.
// With a LiveHost the stream grows. Otherwise the log has it: replies are read from there, and what the design sends
// must be what it sent then.
namespace replay::machine {

MACHINE bool is_live([[maybe_unused]] Machine& m) {
#ifdef MACHINE_ON_HOST
    return m.platform.host != nullptr && m.own64(word::host_position) >= m.platform.host->first;
#else
    return false;
#endif
}

/// The next words of the stream, which lie side by side. Null if they are not at hand.
MACHINE_RARE const u32* next_words(Machine& m, u32 count) {
    const u64 position = m.own64(word::host_position);
#ifdef MACHINE_ON_HOST
    if (is_live(m))
        return m.platform.host->reply(position, count, {m.image, &m.platform, m.own64(word::now), m.pc, m.platform.files != nullptr});
#endif
    return m.platform.logged(position, count);
}

MACHINE Outcome pass_words(Machine& m, u32 count) {
    return m.set_own64(word::host_position, m.own64(word::host_position) + count), Outcome::done;
}

MACHINE Outcome leave_log(Machine& m) { return fail(m, Fault::not_logged), Outcome::done; }

/// A compiled lane has only a part of the log.
MACHINE Outcome miss_words(Machine& m) {
#ifdef MACHINE_ON_HOST
    if (m.platform.files != nullptr) return leave_log(m);
#endif
    return pause_for_host(m);
}

/// `each` gives its argument the `count` words in turn.
template <typename Each>
MACHINE Outcome send_words(Machine& m, u32 count, const Each& each) {
#ifdef MACHINE_ON_HOST
    if (is_live(m)) return each([&](u32 word) { m.platform.host->send(&word, 1); }), pass_words(m, count);
#endif
    const u32* logged = next_words(m, count);
    if (logged == nullptr) return miss_words(m);
    u32 differences = 0;
    each([&](u32 word) { differences |= word ^ *logged++; });
    return differences == 0 ? pass_words(m, count) : leave_log(m);
}

/// A string is its length, and then its letters, four to a word.
MACHINE_RARE Outcome host_builtin(Machine& m, const Call& call) {
    if (call.builtin == Builtin::host_send) {
        u32 count = 0;
        for (u32 i = 0; i < call.count; ++i) count += call[i].words();
#ifdef MACHINE_ON_HOST
        if (is_live(m)) {
            for (u32 i = 0; i < call.count; ++i) m.platform.host->send(call[i].first, call[i].words());
            return pass_words(m, count);
        }
#endif
        return send_words(m, count, [&](const auto& take) {
            for (u32 i = 0; i < call.count; ++i)
                for (u32 word = 0; word < call[i].words(); ++word) take(call[i][word]);
        });
    }
    if (call.builtin == Builtin::host_send_string) {
        const String string(m, call[0].word(0));
        const u32 length = least(string.length, 4 * heap_limit);
        return send_words(m, 1 + (length + 3) / 4, [&](const auto& take) {
            take(length);
            for (u32 word = 0; word < (length + 3) / 4; ++word) take(m[string.handle + String::header + word]);
        });
    }
    const bool is_string = call.builtin == Builtin::host_receive_string;
    u32 count = is_string ? 1 : call.result.words();
    const u32* words = next_words(m, count);
    const u32 length = words != nullptr && is_string ? least(words[0], 4 * heap_limit) : 0;
    if (length != 0) words = next_words(m, count += (length + 3) / 4);
    if (words == nullptr) return miss_words(m);
    if (is_string) {
        if (!prepare_text(m, length)) return Outcome::paused;
        for (u32 i = 0; i < length && !m.has_failed; ++i) put(m, char(words[1 + i / 4] >> i % 4 * 8));
        call.result.set(take_string(m));
    } else {
        for (u32 i = 0; i < count; ++i) call.result[i] = words[i];
        call.result.trim();
    }
    return pass_words(m, count);
}

} // namespace replay::machine
