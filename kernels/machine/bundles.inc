// Runs the instructions that neither wait nor allocate, as bundles.cpp has bundled them.
namespace replay::machine {

MACHINE const Bundle* bundle_of(Machine& m, u32 pc) {
    return m.table<Bundle>(m.tables.bundles) + m.words[m.tables.bundle_of + pc];
}

/// The element that Code::load_element means, or one beyond the variable's count.
MACHINE u32 element_for(const PlacedVariable& variable, u32 index, u32 lowest) {
    const u32 number = index - lowest % counts_down;
    return lowest < counts_down ? number : variable.count - 1 - number;
}

MACHINE const Piece* pieces_of(Machine& m, const Bundle& bundle) { return m.table<Piece>(m.tables.constants + bundle.a); }

/// Of two words whose upper `spare` bits are not theirs. Dividing by zero gives 0.
MACHINE u32 divide_signed(u32 a, u32 b, u32 spare, bool wants_rest) {
    const i32 dividend = i32(a << spare) >> spare;
    const i32 divisor = i32(b << spare) >> spare;
    if (divisor == 0 || divisor == -1) return wants_rest || divisor == 0 ? 0 : 0 - a;
    return u32(wants_rest ? dividend % divisor : dividend / divisor);
}

/// Goes on from an instruction. Returns the first that is left to the caller.
MACHINE u32 run_bundles(Machine& m, u32* const frame, u32 pc) {
    const auto at = [frame](u32 word) -> u32& { return frame[u64(word) * stride]; };
    // A store to the frame might change these, for all that the compiler knows.
    const Bundle* const bundles = m.table<Bundle>(m.tables.bundles);
    const PlacedVariable* const variables = &m.variable(0);
    u32* const image = m.image;
    const bool is_followed = m.platform.notes_writes;
    const auto load = [&](const Bundle::Load& one) { at(one.to) = image[u64(one.from) * stride]; };
    for (const Bundle* next = bundle_of(m, pc);;) {
#ifdef MACHINE_ON_HOST
        if (const kernels::RunBundles native = m.platform.native_bundles; native != nullptr && next->code != Bundle::other)
            next = bundles + native(frame, image, u32(next - bundles), &m.has_changed, m.words);
#endif
        const Bundle& step = *next++;
        if (const u32 loads = step.load_count) {
            load(step.loads[0]);
            if (loads > 1) load(step.loads[1]);
            if (loads > 2) load(step.loads[2]);
        }
        if (step.number_to != 0) at(step.number_to) = step.number;
        u32 result = 0;
        const auto give = [&](u32 value) { result = at(step.to) = value & step.mask; };
        switch (step.code) {
        case Code::copy: give(at(step.a)); break;
        case Code::bit_not: give(~at(step.a)); break;
        case Code::bit_and: give(at(step.a) & at(step.b)); break;
        case Code::bit_or: give(at(step.a) | at(step.b)); break;
        case Code::bit_xor: give(at(step.a) ^ at(step.b)); break;
        case Code::add: give(at(step.a) + at(step.b)); break;
        case Code::subtract: give(at(step.a) - at(step.b)); break;
        case Code::multiply: give(at(step.a) * at(step.b)); break;
        case Code::divide: give(at(step.b) == 0 ? 0 : at(step.a) / at(step.b)); break;
        case Code::remainder: give(at(step.b) == 0 ? 0 : at(step.a) % at(step.b)); break;
        case Code::signed_divide: give(divide_signed(at(step.a), at(step.b), step.c, false)); break;
        case Code::signed_remainder: give(divide_signed(at(step.a), at(step.b), step.c, true)); break;
        case Code::shift_left: give(at(step.b) < 32 ? at(step.a) << at(step.b) : 0); break;
        case Code::shift_right: give(at(step.b) < 32 ? at(step.a) >> at(step.b) : 0); break;
        case Code::signed_shift_right: give(u32(i32(at(step.a) << step.c) >> step.c >> least(at(step.b), 31u))); break;
        case Code::equal: give(at(step.a) == at(step.b)); break;
        case Code::less: give(at(step.a) < at(step.b)); break;
        case Code::signed_less: give(i32(at(step.a) << step.c) < i32(at(step.b) << step.c)); break;
        case Code::any: give(at(step.a) != 0); break;
        case Code::choose: give(at(at(step.a) != 0 ? step.b : step.c)); break;
        case Code::number: give(step.a); break;
        case Code::extract: give(at(step.a) >> step.b); break;
        case Code::sign_extend: give(u32(i32(at(step.a) << step.c) >> step.c)); break;
        case Code::insert:
            result = at(step.to) = (at(step.to) & ~(step.mask << step.b)) | (at(step.a) & step.mask) << step.b;
            break;
        case Code::load: give(image[u64(step.a) * stride]); break;
        case Code::store: {
            if (is_followed) return step.pc;
            u32& word = image[u64(step.c) * stride];
            const u32 before = word;
            if ((word = at(step.b) & step.mask) == before) break;
            m.has_changed |= variables[step.a].is_visible != 0;
            if (variables[step.a].watch != none) announce(m, step.a, before, word);
            break;
        }
        case Code::load_element: {
            const PlacedVariable& variable = variables[step.a];
            const u32 element = element_for(variable, at(step.b), step.c);
            const u64 bit = element < variable.count ? first_bit(m, variable, element) : 0;
            give(element < variable.count ? image[bit / 32 * stride] >> bit % 32 : 0);
            break;
        }
        case Code::jump: break;
        case Code::jump_if: result = at(step.a); break;
        case Code::format:
            // A further write to the same file is done here, together with the builtin that follows.
            if (step.to == none || is_followed || text_length(m) != 0 || !goes_on_writing(m, at(step.to), step.c)) return step.pc;
            entry_length(m) = add_pieces(EntryLetters(m), pieces_of(m, step), step.b, frame).length;
            ++next;
            continue;
        default: {
            const Instruction& whole = m.table<Instruction>(m.tables.instructions)[step.pc];
            if (whole.code > Code::insert) return step.pc;
            if (whole.code == Code::constant) {
                for (u32 i = 0; i < words_of(whole.width); ++i) at(whole.to + i) = m.words[m.tables.constants + whole.a + i];
            } else if (whole.width - 33 >= 32 || !calculate_double(whole, frame)) {
                calculate(whole, frame);
            }
            result = at(step.to);
        }
        }
        if (step.jumps == 0 || (step.jumps & (result != 0 ? Bundle::if_set : Bundle::if_clear)) == 0) continue;
        if (step.turns != 0 && ++m.own(word::turns) > most_turns) return step.jump;
        next = bundles + step.target;
    }
}

} // namespace replay::machine
