#include "design/netlist/builder.hpp"
#include "design/passes/finish.hpp"

#include <catch2/catch_test_macros.hpp>

using namespace replay;

TEST_CASE("a very long chain that is built backwards comes out sorted") {
    constexpr std::uint32_t length = 300'000;
    Netlist netlist;
    Builder builder(netlist);
    NetId open = builder.wire(4);
    netlist.signals.push_back({"end", open});
    for (std::uint32_t link = 0; link < length; ++link) {
        const NetId earlier = builder.wire(4);
        builder.drive(open, builder.bit_not(earlier));
        open = earlier;
    }
    finish(netlist);

    REQUIRE(netlist.cells.size() == length + 1);
    CHECK(netlist.constants.at(netlist.cells[0].index) == Bits(4));
    CHECK(index_of(netlist.signals[0].net) == length);
    std::uint32_t in_order = 1;
    while (in_order <= length && netlist.cells[in_order].args == std::vector{NetId{in_order - 1}}) ++in_order;
    CHECK(in_order == length + 1);
}

TEST_CASE("wires that drive only each other read zero") {
    Netlist netlist;
    Builder builder(netlist);
    const NetId a = builder.wire(2);
    const NetId b = builder.wire(2);
    builder.drive(a, b);
    builder.drive(b, a);
    netlist.signals = {{"a", a}, {"b", b}};
    finish(netlist);
    REQUIRE(netlist.cells.size() == 1);
    CHECK(netlist.cells[0].op == Op::constant);
    CHECK(netlist.constants.at(netlist.cells[0].index).is_zero());
}

TEST_CASE("latches follow those that feed them, and only feedback is recorded as a loop") {
    Netlist netlist;
    Builder builder(netlist);
    std::vector<NetId> q;
    for (const char* name : {"last", "middle", "first", "ring_a", "ring_b", "self_clearing"}) {
        q.push_back(builder.state(builder.add_register(name, Bits(1))));
        netlist.signals.push_back({name, q.back()});
    }
    const NetId one = builder.constant(1, 1);
    netlist.latches = {{{0}, one, q[1]}, {{1}, q[2], one}, {{2}, one, one}, {{3}, one, q[4]}, {{4}, one, q[3]}};
    netlist.flops = {{{5}, {q[0]}, one, {{q[5], one}}}};
    finish(netlist);

    for (std::uint32_t place = 0; place < 3; ++place) CHECK(netlist.latches[place].target.reg == 2 - place);
    REQUIRE(netlist.loops.size() == 2);
    CHECK(netlist.loops[0].signals == std::vector<std::uint32_t>{3, 4});
    CHECK(netlist.loops[1].registers == std::vector<std::uint32_t>{5});
}
