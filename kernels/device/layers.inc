// Runs any program from the tables of layers.hpp. It is the same code for every design.

INLINE u32 mask_if(bool holds) { return holds ? ~0u : 0u; }
INLINE u32 rotated(u32 word, u32 count) { return word << count % 32 | word >> (0 - count) % 32; }
INLINE u32& slot_at(u32 bytes, int further = 0) {
    return *reinterpret_cast<u32*>(reinterpret_cast<char*>(SHARED_WORDS) + bytes + further);
}

RARE u32 rare_result(const Launch* launch, u32 work, u32 a, u32 b, u32 c, u32 d) {
    switch (work) {
    case layers::load_rom: return launch->rom[a + b];
    case layers::load_input: return launch->inputs[a + b];
    case layers::multiply_high: return MULTIPLY_HIGH(a, b);
    case layers::divide: return a / b;
    case layers::remainder: return a % b;
    case layers::mix_low: return mix_low(a, b);
    case layers::mix_high: return mix_high(a, b);
    case layers::parity: return mask_if(count_ones(a) % 2 != 0);
    default: return divide64(a, b, c, d, work - layers::divide64);
    }
}

// Kinds of work are told apart by choices where they can be, since the threads of a warp take branches in turn.
INLINE void execute(const Lane& lane, const layers::Operation operation) {
    const u32 work = operation.result_and_work >> 16;
    if (work == layers::idle) return;
    const auto inversion = [&](u32 which) {
        return u32(int(operation.control << (31 - layers::first_inversion - which)) >> 31);
    };
    const u32 a = rotated(slot_at(operation.ab & 0xffff), operation.control) ^ inversion(0);
    const u32 b = slot_at(operation.ab >> 16) ^ inversion(1);
    const u32 c = rotated(slot_at(operation.cd & 0xffff), operation.control >> 8) ^ inversion(2);
    const u32 d = slot_at(operation.cd >> 16) ^ inversion(3);
    u32 result = (a & b) | (c & d);
    if (work == layers::both_pairs) result = a & b & c & d;
    if (work == layers::equal_pairs) result = mask_if((a & b) == (c & d));
    if (work > layers::multiply) {
        if (work == layers::load)
            result = lane.state[a + b];
        else
            result = rare_result(lane.launch, work, a, b, c, d);
    } else if (work >= layers::add) {
        result = a + b;
        if (work == layers::subtract) result = a - b;
        if (work == layers::less) result = mask_if(a < b);
        if (work == layers::signed_less) result = mask_if(int(a) < int(b));
        if (work == layers::shift_left) result = a << b % 32;
        if (work == layers::shift_right) result = a >> b % 32;
        if (work == layers::signed_shift_right) result = u32(int(a) >> b % 32);
        if (work == layers::multiply) result = a * b;
    }
    slot_at(operation.result_and_work & 0xffff) = result ^ inversion(4);
}

/// For each of `count` items, which `stride` threads share. A thread fetches several before it uses one, so that it
/// waits for memory once.
template <typename Fetch, typename Use>
INLINE void for_each_fetched(u32 first, u32 count, u32 stride, const Fetch& fetch, const Use& use) {
    constexpr u32 together = 8;
    for (; first < count; first += together * stride) {
        decltype(fetch(0)) fetched[together];
#pragma unroll
        for (u32 k = 0; k < together; ++k) fetched[k] = fetch(first + k * stride < count ? first + k * stride : first);
#pragma unroll
        for (u32 k = 0; k < together; ++k) {
            if (first + k * stride < count) use(first + k * stride, fetched[k]);
        }
    }
}

INLINE void run_part(const Lane& lane, const layers::Part part) {
    const layers::Operation* next = table_at<layers::Operation>(lane, part.operation_table) + threadIdx.x;
    layers::Operation ahead[layers::fetched_ahead];
    // All at once, since a thread that waits for one load may wait for later ones too.
    const auto fetch_ahead = [&] {
#pragma unroll
        for (u32 k = 0; k < layers::fetched_ahead; ++k, next += BLOCK) ahead[k] = *next;
    };
    fetch_ahead();

    const auto gather = [&](u32 i) {
        const u32 source = table_at<u32>(lane, part.gather_table)[i];
        const u32 word = lane.state[i < part.constants_end ? 0 : source];
        return i < part.constants_end ? source : i < part.words_end ? word : 0 - word;
    };
    for_each_fetched(threadIdx.x, part.flags_end, BLOCK, gather, [](u32 i, u32 word) { SHARED_WORDS[i] = word; });
    __syncthreads();

    for (u32 layer = 0; layer < part.layers;) {
        layers::Operation at_hand[layers::fetched_ahead];
#pragma unroll
        for (u32 k = 0; k < layers::fetched_ahead; ++k) at_hand[k] = ahead[k];
        fetch_ahead();
#pragma unroll
        for (u32 k = 0; k < layers::fetched_ahead; ++k) {
            if (layer++ >= part.layers) break;
            execute(lane, at_hand[k]);
            __syncthreads();
        }
    }

    for_each_fetched(
        threadIdx.x, part.posts, BLOCK, [&](u32 i) { return table_at<layers::Post>(lane, part.post_table)[i]; },
        [&](u32, layers::Post post) {
            const u32 word = slot_at(post.source & 0xffff) ^ mask_if((post.source & layers::post_inverted) != 0);
            lane.state[post.offset] = (post.source & layers::post_as_bit) != 0 ? word & 1 : word;
        });
}

/// A store leaves alone the bits that a later one writes, so all can go at once.
INLINE void commit_store(const Lane& lane, const layers::Store store, const u32* arguments) {
    const u32 enabled = arguments[0];
    const u32 index = arguments[1];
    const u32 data = arguments[2];
    u32 mask = arguments[3];
    if (enabled == 0) return;
    for (const u32* other = arguments + 4; other != arguments + 4 + 4 * store.later; other += 4)
        mask &= ~(other[3] & mask_if((other[0] != 0) & (other[1] == index)));
    u32* const word = lane.state + store.base + index;
    if (mask == ~0u) {
        *word = data;
    } else if (mask != 0) {
        atomicOr(word, data & mask);
        atomicAnd(word, data | ~mask);
    }
}

/// Returns whether the ring or a table's buffer is full.
INLINE bool commit_emit(const Lane& lane, const layers::Emit what) {
    const u32* const words = lane.state + what.arguments;
    if (what.destination == layers::to_ring)
        return emit(lane.state, lane.launch, lane.first, 1, what.site, what.count_offset, what.key, words, what.words - 2);
    return append_records(lane, 1, what.site, words, what.words);
}

/// A block finds the emits that fire, and one thread takes them in their order. Counters need no order.
INLINE void commit_emits(const Lane& lane, const layers::Header& header, const layers::Stage& stage) {
    u32* const firing = SHARED_WORDS;
    for (u32 first = 0; first < stage.emits; first += BLOCK) {
        const bool fires = first + threadIdx.x < stage.emits && lane.state[stage.emit_flags + first + threadIdx.x] != 0;
        if (threadIdx.x < BLOCK / 32) firing[threadIdx.x] = 0;
        if (!__syncthreads_or(fires)) continue;
        if (fires) {
            const layers::Emit& mine = table_at<layers::Emit>(lane, stage.emit_table)[first + threadIdx.x];
            if (mine.destination == layers::to_counter)
                add_to_counter(lane, 1, mine.site, lane.state[mine.arguments], lane.state[mine.arguments + 1]);
            else
                atomicOr(&firing[threadIdx.x / 32], 1u << threadIdx.x % 32);
        }
        __syncthreads();
        for (u32 word = 0; threadIdx.x == 0 && word < BLOCK / 32; ++word) {
            const layers::Emit* const emits = table_at<layers::Emit>(lane, stage.emit_table) + first + word * 32;
            for (u32 rest = firing[word]; rest != 0; rest &= rest - 1) {
                if (commit_emit(lane, emits[lowest_one(rest)])) lane.state[header.full] = 1;
            }
        }
        __syncthreads();
    }
}

INLINE void commit(const Lane& lane, const layers::Header& header, const layers::Stage& stage) {
    const auto fetch = [&](u32 i) {
        return layers::Post{table_at<u32>(lane, stage.set_table)[i], lane.state[stage.set_values + i]};
    };
    for_each_fetched(thread_in_team(), stage.sets, TEAM_THREADS, fetch,
                     [&](u32, layers::Post set) { lane.state[set.offset] = set.source; });
    // The last threads have the fewest sets.
    for (u32 i = TEAM_THREADS - 1 - thread_in_team(); i < stage.stores; i += TEAM_THREADS) {
        commit_store(lane, table_at<layers::Store>(lane, stage.store_table)[i],
                     lane.state + stage.store_arguments + 4 * i);
    }
    if (block_in_team() == BLOCKS / 2) commit_emits(lane, header, stage);
}

INLINE void run_stages(const Lane& lane, const layers::Header& header, u32 index, u32 end) {
    while (index < end) {
        const layers::Stage stage = table_at<layers::Stage>(lane, header.stage_table)[index++];
        for (u32 part = block_in_team(); part < stage.parts; part += BLOCKS) {
            if (part >= BLOCKS) __syncthreads();
            run_part(lane, table_at<layers::Part>(lane, stage.part_table)[part]);
        }
        meet(lane.state + header.arrivals);
        if ((stage.sets | stage.stores | stage.emits | stage.again) == 0) continue;
        if (stage.again != 0 && lane.state[stage.again] != 0) index = stage.loop_start;
        commit(lane, header, stage);
        meet(lane.state + header.arrivals);
    }
}
