#include "design/file/design_file.hpp"
#include "design/netlist/builder.hpp"
#include "design/netlist/ring_text.hpp"
#include "design/passes/finish.hpp"
#include "support/error.hpp"

#include <array>
#include <bit>
#include <catch2/catch_test_macros.hpp>
#include <functional>

using namespace replay;

namespace {

constexpr std::uint32_t frame_words = 40;

/// One function, whose first instruction is given.
Netlist with_process(const machine::Instruction& first = {machine::Code::wait}) {
    using Home = Processes::Variable::Home;
    Netlist netlist;
    Builder builder(netlist);
    const std::uint32_t clock = builder.add_register("clk", Bits(1));
    const std::uint32_t count = builder.add_register("count", Bits(40));
    netlist.clocks = {{clock, 5, 0}};
    netlist.memories = {
        {.name = "$machine", .width = 32, .depth = 1024, .is_variable = true},
        {.name = "$machine.heap", .width = 32, .depth = 2 * machine::heap_limit, .is_sparse = true, .is_cleared = true},
        {.name = "ram", .width = 40, .depth = 1, .is_sparse = true}};
    netlist.rings = {{"display", RingKind::text, true}, {"files", RingKind::files}};
    const NetId off = builder.constant(1, 0);
    for (const std::uint32_t ring : {0, 1})
        netlist.emits.push_back({.ring = ring, .trigger = {off}, .enable = off, .is_verbatim = true});
    netlist.emits.push_back({.trigger = {off}, .enable = off});
    finish(netlist);
    const NetId bit = netlist.emits[0].enable;
    netlist.processes = {.code = {first, {machine::Code::give}},
                         .origins = {{}, {}},
                         .reasons = {{0, "$finish"}},
                         .functions = {{0, frame_words, 0}},
                         .operands = {{38, 64}, {39, 64}},
                         .constants = std::vector<Word>(8),
                         .scopes = {{0, 1}},
                         .variables = {{"count", Home::registers, count, 40, 1, 1},
                                       {"own", Home::own, 404, 40, 2},
                                       {"ram", Home::memory, 2, 40}},
                         .starts = {{0, machine::detached}},
                         .inputs = {{bit, 407}},
                         .senses = {{bit, machine::Edge::rising, bit, 3}},
                         .memory = 0,
                         .heap = 1,
                         .watches = 400,
                         .watch_count = 4,
                         .arena = 408,
                         .file_site = 1,
                         .precision = 6};
    return netlist;
}

bool is_taken(const Netlist& netlist) {
    try {
        decode_design(encode_design(netlist));
        return true;
    } catch (const Error&) {
        return false;
    }
}

} // namespace

TEST_CASE("a design file gives back processes and their invocation, which no code depends on") {
    Netlist netlist = with_process();
    netlist.invocation = {.plusargs = {"a=1"},
                          .files = {{"empty", ""}, {"missing", std::nullopt}, {"zeros", std::string(3, '\0')}},
                          .given = {{"a.hex", "12"}},
                          .loads = {{"ram", 0}},
                          .tests = {{"first", {"b"}, {{"ram", 0}}, {{"in.txt", 0}}}},
                          .reads = {{"in.txt", "tb.v"}},
                          .folders = {"sim"}};
    const Netlist read = decode_design(encode_design(netlist));
    CHECK(read.invocation == netlist.invocation);
    CHECK(read.processes->variables.at(1).name == "own");
    CHECK(read.processes->reasons.at(0) == "$finish");
    CHECK(logic_digest(read) == logic_digest(with_process()));
    CHECK(code_digest(read) == code_digest(with_process()));
    CHECK(logic_digest(read) != logic_digest(with_process({machine::Code::settle})));
}

TEST_CASE("an instruction is taken at the edge of what it may touch, and refused one step beyond") {
    using enum machine::Code;
    using machine::Instruction;
    constexpr auto to = &Instruction::to;
    constexpr auto a = &Instruction::a;
    constexpr auto b = &Instruction::b;
    constexpr auto c = &Instruction::c;
    constexpr auto width = &Instruction::width;
    const std::vector<std::pair<Instruction, std::vector<machine::u32 Instruction::*>>> edges{
        {{copy, 64, 38, 38}, {width, to, a}},
        {{multiply, 64, 38, 38, 38}, {to, a, b}},
        {{signed_remainder, 33, 38, 38, 38, 34}, {to, a, b, c}},
        {{shift_left, 64, 38, 38, 39}, {to, a, b}},
        {{less, 64, 39, 38, 38}, {to, a, b}},
        {{ceil_log2, 64, 39, 38}, {to, a}},
        {{choose, 64, 38, 39, 38, 38}, {to, a, b, c}},
        {{number, 64, 38}, {to}},
        {{constant, 64, 38, 6}, {to, a}},
        {{extract, 8, 39, 38, 0, 64}, {to, a, c}},
        {{extract, 8, 39, 39, 0, 0}, {a}},
        {{sign_extend, 64, 38, 39, 0, 32}, {to, a, c}},
        {{insert, 8, 38, 39, 56, 64}, {width, to, a, b, c}},
        {{machine::Code::time, 0, 38}, {to}},
        {{load, 40, 38, 0}, {width, to, a}},
        {{store, 40, 0, 0, 38}, {width, a, b}},
        {{variable_place, 0, 32, 2}, {to, a}},
        {{frame_place, 64, 32, 38}, {to, a}},
        {{box_place, 8, 32, 39}, {to, a}},
        {{new_box, 8, 39}, {to}},
        {{narrow, 0, 32, 38, 1}, {to, a, b}},
        {{machine::Code::read, 64, 38, 32}, {to, a}},
        {{machine::Code::write, 64, 0, 32, 38}, {a, b}},
        {{defer, 64, 0, 32, 38, 38}, {a, b, c}},
        {{clear, 0, 0, 2}, {a}},
        {{load_element, 40, 38, 2, 39}, {width, to, a, b}},
        {{machine::Code::format, 0, 0, 0, 8, 0}, {b, c}},
        {{jump_if, 1, 0, 39, 1}, {width, a, b}},
        {{call, 64, 38, 0, 0, 1}, {to, a, b, c}},
        {{machine::Code::fork, 0, 0, 0, 0, 1}, {a, b, c}},
        {{give, 0, 0, 0, 0, 1}, {b, c}},
        {{builtin, 64, 38, 0, 0, 1}, {to, b, c}},
        {{watch, 0, 0, 3}, {a}},
        {{watch_place, 0, 0, 32}, {a}},
        {{delay, 0, 0, 38}, {a}},
        {{yield, 0, 0, 5}, {a}},
        {{disable, 0, 0, 0, 0, 1}, {b, c}},
        {{print, 0, 0, 1}, {a}},
        {{machine::Code::finish, 0, 0, 3}, {a}},
    };
    for (const auto& [step, fields] : edges) {
        CAPTURE(step.code);
        CHECK(is_taken(with_process(step)));
        for (const auto field : fields) {
            Instruction beyond = step;
            ++(beyond.*field);
            CHECK_FALSE(is_taken(with_process(beyond)));
            beyond.*field = UINT32_MAX - 1;
            CHECK_FALSE(is_taken(with_process(beyond)));
        }
    }
}

TEST_CASE("processes that break a rule are refused") {
    const std::vector<std::function<void(Processes&)>> faults{
        [](Processes& p) { p.code[1].code = machine::Code::wait; },
        [](Processes& p) { p.code[0].code = machine::Code{1000}; },
        [](Processes& p) { p.code[0] = {machine::Code::load, 40, 2, 2}; },
        [](Processes& p) { p.functions[0].first = 1; },
        [](Processes& p) { p.functions[0].frame_words = 1; },
        [](Processes& p) { p.functions[0].fixed_frame = 404; },
        [](Processes& p) { p.functions.push_back(p.functions[0]); },
        [](Processes& p) { p.origins.pop_back(); },
        [](Processes& p) { p.origins[0].file = 1; },
        [](Processes& p) { p.scopes[0].end = 3; },
        [](Processes& p) { p.variables[0].width = 41; },
        [](Processes& p) { p.variables[0].count = 2; },
        [](Processes& p) { p.variables[0].watch = 2; },
        [](Processes& p) { p.variables[1].index = 403; },
        [](Processes& p) { p.variables[1].index = 405; },
        [](Processes& p) { p.variables[2].count = 2; },
        [](Processes& p) { p.starts[0].function = 1; },
        [](Processes& p) { p.inputs[0].address = 408; },
        [](Processes& p) { p.senses[0].watch = 4; },
        [](Processes& p) { p.senses[0].gate = NetId{99}; },
        [](Processes& p) { p.samples = {{1, p.senses[0].net}}; },
        [](Processes& p) { p.watches = machine::word::senses; },
        [](Processes& p) { p.arena = 1028; },
        [](Processes& p) { p.heap = 2; },
        [](Processes& p) { p.memory = 1; },
        [](Processes& p) { p.file_site = 2; },
    };
    for (std::size_t fault = 0; fault < faults.size(); ++fault) {
        CAPTURE(fault);
        Netlist netlist = with_process();
        faults[fault](*netlist.processes);
        CHECK_FALSE(is_taken(netlist));
    }
}

TEST_CASE("a piece of a format is refused one step beyond its limits") {
    using machine::Piece;
    const auto has_valid = [](const Piece& piece) {
        Netlist netlist = with_process({machine::Code::format, 0, 0, 0, 0, 1});
        const auto words = std::bit_cast<std::array<Word, sizeof piece / sizeof(Word)>>(piece);
        netlist.processes->constants.assign(words.begin(), words.end());
        return is_taken(netlist);
    };
    const Piece edge{.length = 8, .base = 16, .at = 38, .width = 64, .columns = 64, .fill = '0'};
    CHECK(has_valid(edge));
    for (const auto field : {&Piece::length, &Piece::base, &Piece::at, &Piece::width, &Piece::columns, &Piece::fill}) {
        Piece beyond = edge;
        ++(beyond.*field);
        CHECK_FALSE(has_valid(beyond));
    }
}

TEST_CASE("a verbatim entry gives its bytes, and no more than it holds") {
    const Netlist netlist = with_process();
    std::array<Word, 3> payload{3, 0, 0x64'25'00'61};
    CHECK(entry_text(netlist, {.payload = payload}) == std::string("a\0%", 3));
    payload[0] = 255;
    CHECK(entry_text(netlist, {.payload = payload}).size() == 4);
}
