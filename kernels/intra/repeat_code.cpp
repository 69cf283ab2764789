#include "kernels/intra/repeat_code.hpp"

#include "kernels/emit/emitter.hpp"
#include "kernels/intra/layers.hpp"
#include "kernels/intra/rom_tables.hpp"

#include <algorithm>
#include <cassert>
#include <format>
#include <functional>
#include <map>
#include <unordered_map>
#include <utility>

namespace replay::kernels {
namespace {

constexpr Word no_role = UINT32_MAX;
enum Home : Word { no_home, word_home, flag_home, sum_home };

/// Where the repeats lie: in threads, in shared memory, and in the lane's copies of the variables.
class Seating {
public:
    struct Seat {
        Word repeat;
        Word first_slot;
        bool owned; ///< If not, it is borrowed, or only fills the row.
    };
    struct Thread {
        Word block;
        Word in_team;
        std::vector<Seat> seats;
    };

    Seating(const Repeats& repeats, const Tiling& tiling)
        : threads(repeats.shapes.size()), ghosts(tiling.team.blocks), repeats_(repeats), tiling_(tiling),
          first_in_copy_(repeats.all.size()), slots_(tiling.team.blocks) {
        std::vector<Word> seated(repeats.shapes.size());
        std::vector<Word> rows(repeats.shapes.size());
        for (Word block = 0; block < tiling.team.blocks; ++block) {
            seat_block(block);
            for (const Word repeat : tiling.members[block]) {
                if (tiling.owners[repeat] != block) continue;
                const Repeat& owned = repeats.all[repeat];
                const Word column = seated[owned.shape]++ % row_threads;
                if (column == 0) rows[owned.shape] = copy_words;
                if (column == 0) copy_words += row_threads * static_cast<Word>(owned.own.size());
                first_in_copy_[repeat] = rows[owned.shape] + column;
            }
        }
        for (Word block = 0; block < tiling.team.blocks; ++block) add_ghosts(block);
    }

    Word in_copy(Word repeat, Word own) const { return first_in_copy_[repeat] + own * row_threads; }
    /// In bytes, as is a seat's first.
    Word slot_of(Word block, std::uint32_t variable) const { return slots_[block].at(variable); }

    std::vector<std::vector<Thread>> threads;      ///< For each shape.
    std::vector<std::vector<layers::Post>> ghosts; ///< For each block: from the copy, to a slot.
    Word copy_words = 0;
    Word half_bytes = 0;

private:
    void seat_block(Word block) {
        std::vector<std::vector<Word>> by_shape(repeats_.shapes.size());
        for (const Word repeat : tiling_.members[block]) by_shape[repeats_.all[repeat].shape].push_back(repeat);
        Word in_team = block * tiling_.team.threads;
        Word bytes = 0;
        for (std::size_t shape = 0; shape < by_shape.size(); ++shape) {
            const std::vector<Word>& members = by_shape[shape];
            const std::size_t per_row = std::size_t{row_threads} * tiling_.per_thread[shape];
            for (std::size_t i = 0; i % per_row != 0 || i < members.size(); ++i) {
                if (i % per_row < row_threads) threads[shape].push_back({.block = block, .in_team = in_team++});
                const Word repeat = members[std::min(i, members.size() - 1)];
                const Word column = i % row_threads;
                const Word first_slot = bytes + column * Word{sizeof(Word)};
                Thread& thread =
                    i % per_row < row_threads ? threads[shape].back() : (threads[shape].end() - row_threads)[column];
                thread.seats.push_back({repeat, first_slot, i < members.size() && tiling_.owners[repeat] == block});
                Word exported = 0;
                for (std::size_t own = 0; own < repeats_.all[repeat].own.size(); ++own) {
                    if (!repeats_.shapes[shape].exported[own]) continue;
                    slots_[block].try_emplace(repeats_.all[repeat].own[own], first_slot + exported);
                    exported += row_threads * sizeof(Word);
                }
                if (column == row_threads - 1) bytes += exported;
            }
        }
        used_bytes_.push_back(bytes);
    }

    void add_ghosts(Word block) {
        Word bytes = used_bytes_[block];
        for (const Word repeat : tiling_.members[block]) {
            for (const std::uint32_t variable : repeats_.all[repeat].inputs) {
                if (!slots_[block].try_emplace(variable, bytes).second) continue;
                const Repeats::Place& place = repeats_.places[variable];
                ghosts[block].push_back({.offset = in_copy(place.repeat, place.own), .source = bytes});
                bytes += sizeof(Word);
            }
        }
        half_bytes = std::max(half_bytes, bytes);
    }

    const Repeats& repeats_;
    const Tiling& tiling_;
    std::vector<Word> first_in_copy_;
    std::vector<std::unordered_map<std::uint32_t, Word>> slots_; ///< For each block, by variable.
    std::vector<Word> used_bytes_;
};

/// The bodies of the functions that repeats.inc names.
struct Bodies {
    std::string prepare, step, write, publish, take;
};

/// Writes the code of one shape. A thread holds all that it needs in the array `r`, whose first word has a bit for each
/// repeat that it owns.
class ShapeWriter {
public:
    ShapeWriter(const Program& program, const Repeats& repeats, const Seating& seating, const LaneWords& words,
                Word number)
        : program_(program), repeats_(repeats), seating_(seating), words_(words), shape_(repeats.shapes[number]),
          threads_(seating.threads[number]) {
        std::vector<Word> owned;
        for (const Seating::Thread& thread : threads_) {
            Word& bits = owned.emplace_back();
            for (std::size_t i = 0; i < thread.seats.size(); ++i) bits |= Word{thread.seats[i].owned} << i;
        }
        add_column(std::move(owned));
        for (seat_ = 0; seat_ < threads_[0].seats.size(); ++seat_) write_seat();
        bodies.step += results_;
    }

    Bodies bodies;
    std::vector<std::vector<Word>> columns; ///< What `prepare` reads, with a word for each thread.
    Word registers = 0;

private:
    using Source = Shape::Source;
    struct Offset {
        std::string base;
        Word distance = 0;
    };
    using Finder = std::function<Word(const Seating::Thread&, const Seating::Seat&, const Repeat&)>;

    std::string new_register() { return std::format("r[{}]", registers++); }

    std::string add_column(std::vector<Word> column) {
        const std::string name = new_register();
        columns.push_back(std::move(column));
        bodies.prepare += std::format("{} = row[{} * TEAM_THREADS];\n", name, columns.size());
        return name;
    }

    /// A number that may differ between threads. It takes a register unless it is the same in all, or the same distance
    /// from one that has a register already.
    Offset offset(const Finder& find) {
        std::vector<Word> column;
        column.reserve(threads_.size());
        for (const Seating::Thread& thread : threads_)
            column.push_back(find(thread, thread.seats[seat_], repeats_.all[thread.seats[seat_].repeat]));
        const Word first = column[0];
        std::vector<Word> differences = column;
        for (Word& word : differences) word -= first;
        if (std::ranges::all_of(differences, std::logical_not())) return {"0u", first};
        const auto [entry, added] = known_.try_emplace(std::move(differences));
        if (added) entry->second = {add_column(std::move(column)), first};
        return {entry->second.base, first - entry->second.distance};
    }

    std::string number(const Finder& find) {
        const auto [base, distance] = offset(find);
        return std::format("({} + {:#x}u)", base, distance);
    }

    static std::string slot(const Offset& offset, std::string_view half) {
        return std::format("slot_at({}, {} + {})", offset.base, half, static_cast<std::int32_t>(offset.distance));
    }

    std::string listed(Word index, Word added = 0) {
        return number([&](auto&, auto&, const Repeat& repeat) { return repeat.numbers[index] + added; });
    }

    /// Gives each variable of the repeat a register, a slot or both.
    void place_variables() {
        own_.clear();
        slots_.clear();
        std::string publish;
        std::string take;
        Word exported = 0;
        for (Word own = 0; own < shape_.exported.size(); ++own) {
            const std::string in_copy = std::format(
                "copy[{}]", number([&](auto&, auto& seat, auto&) { return seating_.in_copy(seat.repeat, own); }));
            own_.push_back(shape_.reread[own] || !shape_.exported[own] ? new_register() : "");
            slots_.emplace_back();
            if (shape_.exported[own]) {
                slots_[own] = offset([&](auto&, auto& seat, auto&) { return seat.first_slot + exported; });
                exported += row_threads * sizeof(Word);
            }
            const std::string value = own_[own].empty() ? slot(slots_[own], "now") : own_[own];
            publish += std::format("{}{} = {};\n", shape_.exported[own] ? "" : "if (all) ", in_copy, value);
            take += std::format("{}{};\n", targets(own, "now"), in_copy);
        }
        bodies.publish += std::format("if ({}) {{\n{}}}\n", owned(), publish);
        bodies.take += std::format("if (all || !{}) {{\n{}}}\n", owned(), take);
    }

    std::string owned() const { return std::format("(r[0] & {})", 1U << seat_); }

    std::string targets(Word own, std::string_view half) const {
        return (shape_.exported[own] ? slot(slots_[own], half) + " = " : "") +
               (own_[own].empty() ? "" : own_[own] + " = ");
    }

    std::string read(const Shape::Step& get) {
        if (get.source == Source::own) return own_[get.imm];
        if (get.source == Source::input) {
            const Finder find = [&](auto& thread, auto&, const Repeat& repeat) {
                return seating_.slot_of(thread.block, repeat.inputs[get.imm]);
            };
            return slot(offset(find), "now");
        }
        const std::string home =
            number([&](auto&, auto&, const Repeat& repeat) { return words_.home_of(repeat.kept[get.imm]); });
        const std::string name = new_register();
        bodies.prepare += std::format("{} = {}(GET({}));\n", name, get.flag ? "TO_FLAG" : "", home);
        return name;
    }

    /// Its arguments wait in registers until no block reads the memory any more.
    void write_store(const Shape::Step& store, std::vector<std::string> args) {
        for (std::string& argument : args) {
            const std::string name = new_register();
            results_ += std::format("{} = {};\n", name, std::exchange(argument, name));
        }
        bodies.write += std::format("if ({}) {{ {} }}\n", owned(), plain_text(store, listed(store.imm), args));
    }

    std::string value_of(const Shape::Step& step, std::span<const std::string> args) {
        switch (step.code) {
        case Code::constant: return std::format("{}({})", step.flag ? "TO_FLAG" : "", listed(step.imm));
        case Code::get: return read(step);
        case Code::load: return plain_text(step, listed(step.imm), args);
        case Code::load_rom: return plain_text(step, listed(step.imm, rom_start), args);
        default: return plain_text(step, std::to_string(step.imm), args);
        }
    }

    /// All reading comes before all writing, so that the compiler can overlap the repeats of a thread.
    void write_seat() {
        place_variables();
        const auto name_of = [&](std::size_t step) { return std::format("t{}_{}", seat_, step); };
        for (std::size_t i = 0; i < shape_.steps.size(); ++i) {
            const Shape::Step& step = shape_.steps[i];
            std::vector<std::string> args;
            for (const Ref argument : step.args) args.push_back(name_of(index_of(argument)));
            if (has_value(step.code))
                bodies.step += std::format("const u32 {} = {};\n", name_of(i), value_of(step, args));
            else if (step.code == Code::set)
                results_ += std::format("{}{};\n", targets(step.imm, "next"), args[0]);
            else if (step.code == Code::store)
                write_store(step, std::move(args));
            else if (step.code == Code::emit)
                results_ +=
                    std::format("if (effective && {}) {{ {} }}\n", owned(), emit_text(program_, step.imm, args));
            else
                results_ += std::format("stops = {} && (ANY({}) || lane.full);\n", owned(), args[0]);
        }
    }

    const Program& program_;
    const Repeats& repeats_;
    const Seating& seating_;
    const LaneWords& words_;
    const Shape& shape_;
    const std::vector<Seating::Thread>& threads_;
    std::size_t seat_ = 0;
    std::vector<std::string> own_; ///< These two are of that seat's variables, and empty where there is none.
    std::vector<Offset> slots_;
    std::string results_;
    /// For a column less its first word: its register, and that word.
    std::map<std::vector<Word>, Offset> known_;
};

Word write_homes(const Program& program, const Repeats& repeats, const Seating& seating, const LaneWords& words,
                 std::vector<Word>& rom) {
    std::vector<layers::Post> homes(seating.copy_words);
    for (Word repeat = 0; repeat < repeats.all.size(); ++repeat) {
        for (Word own = 0; own < repeats.all[repeat].own.size(); ++own) {
            const std::uint32_t variable = repeats.all[repeat].own[own];
            layers::Post& home = homes[seating.in_copy(repeat, own)];
            if (variable >= program.variables.size())
                home = {.offset = repeats.sums[variable - program.variables.size()], .source = sum_home};
            else
                home = {words.home_of(variable), program.variables[variable].flag ? flag_home : word_home};
        }
    }
    return append_table(rom, homes);
}

std::vector<layers::Post> ghost_table(const Seating& seating, const Team& team) {
    const std::size_t team_threads = std::size_t{team.blocks} * team.threads;
    std::vector<layers::Post> table;
    for (std::size_t block = 0; block < team.blocks; ++block) {
        for (std::size_t i = 0; i < seating.ghosts[block].size(); ++i) {
            table.resize(std::max(table.size(), (i / team.threads + 1) * team_threads), {.source = no_role});
            table[i / team.threads * team_threads + block * team.threads + i % team.threads] = seating.ghosts[block][i];
        }
    }
    return table;
}

std::string functions_of(const Bodies& cases) {
    const auto function = [](std::string_view head, const std::string& body, std::string_view tail = {}) {
        return std::format("INLINE {}switch (role) {{\n{}}}\n{}}}\n", head, body, tail);
    };
    return function("void prepare(u32 role, u32* r, const u32* row, const Lane& lane) {\n", cases.prepare) +
           function(
               "bool step(u32 role, u32* r, int now, int next, Lane& lane, bool effective) {\nbool stops = false;\n"
               "const u32* const rom = table_at<u32>(lane, 0);\nconst u32* const inputs = lane.launch->inputs;\n",
               cases.step, "return stops;\n") +
           function("void write(u32 role, u32* r, const Lane& lane) {\n", cases.write) +
           function("void publish(u32 role, u32* r, int now, u32* copy, bool all) {\n", cases.publish) +
           function("void take(u32 role, u32* r, int now, const u32* copy, bool all) {\n", cases.take);
}

} // namespace

std::string write_repeats(const Program& program, const Repeats& repeats, const Tiling& tiling, LaneWords& words,
                          std::vector<Word>& rom) {
    const Seating seating(repeats, tiling);
    assert(2 * seating.half_bytes <= tiling.team.shared_bytes);
    const std::size_t team_threads = std::size_t{tiling.team.blocks} * tiling.team.threads;
    std::vector<Word> roles(team_threads, no_role); // And after those, the columns.
    Bodies cases;
    std::string text = "#define ROLES";
    Word registers = 0;
    for (Word shape = 0; shape < repeats.shapes.size(); ++shape) {
        const ShapeWriter writer(program, repeats, seating, words, shape);
        for (const auto body : {&Bodies::prepare, &Bodies::step, &Bodies::write, &Bodies::publish, &Bodies::take})
            cases.*body += std::format("case {}: {{\n{}break;\n}}\n", shape, writer.bodies.*body);
        text += std::format(" ROLE({})", shape);
        registers = std::max(registers, writer.registers);
        roles.resize(std::max(roles.size(), (1 + writer.columns.size()) * team_threads));
        for (std::size_t i = 0; i < seating.threads[shape].size(); ++i) {
            std::size_t position = seating.threads[shape][i].in_team;
            roles[position] = shape;
            for (const std::vector<Word>& column : writer.columns) roles[position += team_threads] = column[i];
        }
    }
    const std::vector<layers::Post> ghosts = ghost_table(seating, tiling.team);
    words.take((row_threads - words.size() % row_threads) % row_threads);
    const std::initializer_list<std::pair<std::string_view, std::size_t>> constants{
        {"STRIDE", tiling.stride},
        {"REGISTERS", registers},
        {"HALF_BYTES", seating.half_bytes},
        {"MAY_STOP", repeats.effects.has_value()},
        {"EFFECTS_ROLE", repeats.all[repeats.effects.value_or(0)].shape},
        {"SHARES_MEMORIES", repeats.shares_memories},
        {"ROLE_TABLE", append_table(rom, roles)},
        {"GHOST_TABLE", append_table(rom, ghosts)},
        {"GHOST_ROWS", ghosts.size() / team_threads},
        {"HOME_TABLE", write_homes(program, repeats, seating, words, rom)},
        {"WORD_HOME", word_home},
        {"FLAG_HOME", flag_home},
        {"SUM_HOME", sum_home},
        {"COPY_WORDS", seating.copy_words},
        {"FIRST_COPY", words.take(seating.copy_words + row_threads)},
        {"SECOND_COPY", words.take(seating.copy_words + row_threads)}};
    for (const auto& [name, value] : constants) text += std::format("\n#define {} {}u", name, value);
    return text + '\n' + functions_of(cases);
}

} // namespace replay::kernels
