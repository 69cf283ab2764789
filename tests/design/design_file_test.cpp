#include "design/file/design_file.hpp"
#include "design/file/frames.hpp"
#include "design/netlist/builder.hpp"
#include "design/passes/finish.hpp"
#include "design/passes/validate.hpp"
#include "support/compression.hpp"
#include "support/error.hpp"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <functional>

using namespace replay;
using Catch::Matchers::ContainsSubstring;

namespace {

/// Has one of each part. With `padding`, the same logic has other cell numbers, files and lines.
Netlist sample(bool padding = false) {
    Netlist netlist;
    Builder builder(netlist);
    netlist.files.emplace_back(padding ? "elsewhere.v" : "top.v");
    builder.set_origin({0, 1, padding ? 9U : 4U});
    if (padding) builder.constant(3, 1);
    const std::uint32_t clock = builder.add_register("clk", Bits(1));
    const std::uint32_t count = builder.add_register("count", Bits(40, 3));
    const std::uint32_t held = builder.add_register("held", Bits(9));
    const NetId edge = builder.state(clock);
    const NetId value = builder.state(count);
    const NetId low = builder.slice(value, 0, 5);
    const NetId next = builder.binary(Op::add, value, builder.constant(40, 1));
    netlist.clocks = {{clock, 5, 0}};
    netlist.flops = {{{count, 0}, {edge}, next, {{edge, value}}}};
    netlist.memories = {{"mem", 5, 3, -1, {0x010203}, {0x1f1f}, {{{edge, false}, low, low, low}}}};
    netlist.input_rings = {{"in", 8, {{{2}, Bits(8, 7)}, {{4}, Bits(8, 9)}}}};
    netlist.inputs = {{held, builder.cell(Op::receive, 9, {builder.slice(value, 0, 32)})}};
    netlist.rings = {{"uart", RingKind::uart, true}, {"display"}};
    netlist.emits = {{0, {edge}, edge, builder.state(held), {{"data", 8}, {"error", 1}}}};
    netlist.live_links = {{LiveLink::Kind::socket, "link", 0, 0, 80}};
    netlist.covers = {{"hit"}, {"missed"}};
    netlist.tables = {{"states", {{"busy", 1, {"no", "yes"}}, {"step", 4}}}};
    netlist.tallies = {{0, {edge}, edge, low}};
    const NetId loop = builder.wire(5);
    builder.drive(loop, builder.mux(edge, loop, builder.cell(Op::read, 5, {low})));
    netlist.signals = {{"out", loop, {3, true}}};
    netlist.outputs = {0};
    finish(netlist);
    return netlist;
}

} // namespace

TEST_CASE("a design file gives back the netlist") {
    const std::string bytes = encode_design(sample());
    const Netlist netlist = decode_design(bytes);
    CHECK(encode_design(netlist) == bytes);
    CHECK(logic_digest(netlist) == logic_digest(sample()));
    CHECK(netlist.source(netlist.registers[1].origin).text() == "top.v:4");
    CHECK(netlist.signals[0].numbering == BitNumbering{3, true});
    CHECK(netlist.memories[0].base == -1);
    CHECK(netlist.loops.at(1).signals == std::vector<std::uint32_t>{0});
    CHECK(netlist.rings[netlist.emits[0].ring].name == "uart");
    CHECK(netlist.live_links[0].reply_ring == netlist.emits[0].ring);
    CHECK(netlist.live_links[0].port == 80);
    CHECK(netlist.covers[1].name == "missed");
    CHECK(netlist.tables.at(0).columns.at(0).labels.at(1) == "yes");
    CHECK(netlist.width(netlist.tallies.at(0).key) == 5);
}

TEST_CASE("a design file that is cut or changed anywhere is refused") {
    const std::string bytes = encode_design(sample());
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        std::string changed = bytes;
        changed[at] ^= 2;
        REQUIRE_THROWS_AS(decode_design(changed), Error);
        REQUIRE_THROWS_AS(decode_design(bytes.substr(0, at)), Error);
        if (at == 8) CHECK_THROWS_WITH(decode_design(changed), ContainsSubstring("format version 3"));
    }
}

TEST_CASE("a netlist comes back whole from pieces of any length, and not if one is missing") {
    Netlist netlist = sample();
    netlist.signals.push_back({"pair", netlist.signals[0].net});
    netlist.signals.back().type = share({.members = {{"low", 0, 2}, {"high", 2, 3}}});
    for (const std::uint32_t line : {4, 5, 6}) netlist.lines[{1, line}] = std::to_string(line);
    for (const std::uint32_t items : {1, 2, 3, 7}) {
        const std::string frames = write_frames(netlist, items);
        const Netlist read = read_frames(frames).value();
        CHECK(read.signals.back().type->members.at(1).name == "high");
        CHECK(read.lines == netlist.lines);
        CHECK(logic_digest(read) == logic_digest(netlist));
        CHECK(encode_design(read) == encode_design(netlist));
        const std::vector<std::string_view> each = split_frames(frames, SIZE_MAX).value().each;
        REQUIRE(each.size() == (netlist.cells.size() + items - 1) / items);
        for (const std::string_view frame : each) {
            const std::string rest = std::string(frames).erase(frame.data() - frames.data(), frame.size());
            CHECK_THROWS_AS(validate(read_frames(rest).value()), Error);
        }
    }
}

TEST_CASE("the code of a design depends on its outputs, and not on places in its sources or names of nets") {
    Netlist netlist = sample();
    netlist.files[1] = "moved.v";
    netlist.cells[0].origin.line = netlist.registers[0].origin.line = 9;
    netlist.signals.push_back({"alias", netlist.flops[0].data});
    CHECK(code_digest(netlist) == code_digest(sample()));
    netlist.signals[netlist.outputs[0]].net = netlist.flops[0].data;
    CHECK(code_digest(netlist) != code_digest(sample()));
}

TEST_CASE("a changed message is refused, or is a netlist that can be used") {
    const auto copy = [](std::string_view message) { return std::string(message); };
    for (const std::uint32_t items : {usual_piece_items, 8U}) {
        const std::vector<std::string> messages = write_messages(sample(), MessageParts::all, items, copy);
        std::size_t bytes = 0;
        std::size_t refused = 0;
        for (const std::string& message : messages) bytes += message.size();
        for (std::size_t piece = 0; piece < messages.size(); ++piece) {
            for (std::size_t at = 0; at < messages[piece].size(); ++at) {
                std::vector<std::string> changed = messages;
                changed[piece][at] = static_cast<char>(changed[piece][at] ^ (1 << (at / 8 + at) % 8));
                try {
                    const Netlist netlist =
                        read_messages(changed.size(), bytes, [&](std::size_t i) { return changed[i]; });
                    validate(netlist);
                    logic_digest(netlist);
                } catch (const Error&) {
                    ++refused;
                }
            }
        }
        CHECK(refused > bytes / 4);
    }
}

TEST_CASE("a netlist that breaks a rule is refused, though its checksum is right") {
    const auto cell = [](Netlist& netlist, Op op) { return std::ranges::find(netlist.cells, op, &Cell::op); };
    const std::vector<std::function<void(Netlist&)>> faults{
        [&](Netlist& n) { cell(n, Op::add)->args[0] = static_cast<NetId>(n.cells.size() - 1); },
        [&](Netlist& n) { cell(n, Op::add)->args[1] = NetId{0}; },
        [&](Netlist& n) { cell(n, Op::add)->op = Op::wire; },
        [&](Netlist& n) { cell(n, Op::slice)->index = UINT32_MAX; },
        [&](Netlist& n) { cell(n, Op::read)->index = 1; },
        [&](Netlist& n) { cell(n, Op::mux)->args.pop_back(); },
        [](Netlist& n) { n.flops.push_back(n.flops[0]); },
        [](Netlist& n) { n.flops[0].target.offset = 1; },
        [](Netlist& n) { n.flops[0].trigger.net = n.flops[0].data; },
        [](Netlist& n) { n.registers[1].defined = Bits(39); },
        [](Netlist& n) { n.memories[0].base = INT64_MIN; },
        [](Netlist& n) { n.signals[0].numbering.lowest = INT32_MAX; },
        [](Netlist& n) { n.registers[1].numbering.lowest = INT32_MAX - 38; },
        [](Netlist& n) { n.lines[{2, 1}] = "of a third file"; },
        [](Netlist& n) { n.outputs = {0, 0}; },
        [](Netlist& n) { n.clocks[0].half_period = std::uint64_t{1} << 63; },
        [](Netlist& n) { n.memories[0].initial = {0x20}; },
        [](Netlist& n) { n.memories[0].initial = {0, 0}; },
        [](Netlist& n) { n.clocks[0].half_period = 0; },
        [](Netlist& n) { n.tick_femtoseconds = std::uint64_t{1} << 62; },
        [](Netlist& n) { n.clocks.clear(); },
        [](Netlist& n) { n.emits[0].fields = {{"all", 9}}; },
        [](Netlist& n) { n.emits[0].origin.file = 2; },
        [](Netlist& n) { n.tallies[0].table = 1; },
        [](Netlist& n) { n.tables[0].columns[1].width = 5; },
        [](Netlist& n) { n.rings[0].name = "zzz"; },
        [](Netlist& n) { n.input_rings[0].preset[0].cycle = {5}; },
        [](Netlist& n) { n.live_links[0].reply_ring = 2; },
        [](Netlist& n) { n.outputs = {9}; },
    };
    for (std::size_t fault = 0; fault < faults.size(); ++fault) {
        CAPTURE(fault);
        Netlist netlist = sample();
        faults[fault](netlist);
        CHECK_THROWS_WITH(decode_design(encode_design(netlist)), ContainsSubstring("the design file is damaged"));
    }
}

TEST_CASE("a netlist is taken at each limit, and refused just beyond it") {
    const auto zeros = [](Netlist& n, std::uint32_t width) { return Builder(n).constant(width, 0); };
    const auto print = [&](Netlist& n, const std::string& format, std::uint32_t width) {
        const NetId edge = n.flops[0].trigger.net;
        n.emits.push_back({0, {edge}, edge, zeros(n, width), {{"", width}}, format, Ending::none, "", {0, 1, 7}});
    };
    const auto dram = [](std::uint32_t width, std::uint64_t depth) {
        return Memory{.name = "dram", .width = width, .depth = depth, .is_sparse = true};
    };
    struct Limit {
        std::function<void(Netlist&, std::uint32_t beyond)> reach;
        std::string refusal;
    };
    const std::vector<Limit> limits{
        {[&](Netlist& n, auto beyond) { zeros(n, (1 << 24) + beyond); }, "a value has 16777217 bits, and the limit is"},
        {[&](Netlist& n, auto beyond) {
             const NetId wide = zeros(n, 65536 + beyond);
             Builder(n).binary(Op::signed_remainder, wide, wide);
         },
         "a product or quotient has 65537 bits"},
        {[&](Netlist& n, auto beyond) { n.signals.insert(n.signals.end(), 254 + beyond, {"wide", zeros(n, 1 << 24)}); },
         "bits of nets, and the limit is 4294967296"},
        {[&](Netlist& n, auto beyond) { n.memories.push_back(dram(8, (1ULL << 40) + beyond)); },
         "dram has 1099511627777 entries"},
        {[&](Netlist& n, auto beyond) { n.memories.push_back(dram(1024, (1ULL << 33) + beyond)); },
         "dram has 8796093023232 bits"},
        {[&](Netlist& n, auto beyond) { n.memories.resize(4 + beyond, dram(1024, 1ULL << 33)); }, "bits of memories"},
        {[](Netlist& n, auto beyond) { n.memories.resize(4 + beyond, {"rom", 1024, 1 << 28}); },
         "bits of dense memories"},
        {[](Netlist& n, auto beyond) { n.input_rings.resize(16384 + beyond, {"more", 8}); }, "16385 input rings"},
        {[](Netlist& n, auto beyond) { n.signals[0].name.resize(65536 + beyond, 'a'); }, "a name has 65537 bytes"},
        {[](Netlist& n, auto beyond) { n.files[1].resize(4096 + beyond, 'a'); }, "a source has 4097 bytes"},
        {[](Netlist& n, auto beyond) {
             n.clocks[0].half_period = (1 << 19) + beyond;
             n.clocks.push_back({Builder(n).add_register("fast", Bits(1)), 1});
         },
         "clock 1 of the netlist is not valid"},
        {[&](Netlist& n, auto beyond) { print(n, "%d", 65536 + beyond); }, "top.v:7 prints over 65536 bits in decimal"},
        {[&](Netlist& n, auto beyond) { print(n, std::format("%{}h", (1 << 24) + beyond), 8); },
         "asks for over 16777216 columns"},
        {[&](Netlist& n, auto beyond) { print(n, beyond ? "%1.18446744073709551615f" : "%1.15f", 8); }, "columns"},
        {[&](Netlist& n, auto beyond) { print(n, beyond ? "%h %h" : "%h %%h", 8); }, "does not fit its values"},
    };
    for (const Limit& limit : limits) {
        CAPTURE(limit.refusal);
        Netlist within = sample();
        limit.reach(within, 0);
        CHECK_NOTHROW(decode_design(encode_design(within)));
        Netlist beyond = sample();
        limit.reach(beyond, 1);
        CHECK_THROWS_WITH(decode_design(encode_design(beyond)), ContainsSubstring(limit.refusal));
    }
}

TEST_CASE("the logic digest follows the logic, and not its place in the source") {
    Netlist netlist = sample(true);
    CHECK(logic_digest(netlist) == logic_digest(sample()));
    std::ranges::find(netlist.cells, Op::add, &Cell::op)->op = Op::subtract;
    CHECK(logic_digest(netlist) != logic_digest(sample()));
}
