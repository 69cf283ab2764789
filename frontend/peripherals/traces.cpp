// [[trace]]: a table that counts the values of some signals, or the transfers on a monitored bus.
#include "frontend/peripherals/peripheral.hpp"
#include "support/text/spelling.hpp"

#include <algorithm>
#include <array>
#include <ranges>

namespace replay {

namespace {

/// A monitor's payload has these, from its lowest bit up.
constexpr std::array<std::string_view, 5> bus_fields{"dir", "addr", "data", "resp", "strobes"};
constexpr std::size_t default_bus_fields = 4;

bool is_bus(const Ring& ring) { return ring.kind == RingKind::apb || ring.kind == RingKind::wishbone; }

std::uint32_t ring_index(const Netlist& netlist, const std::string& name) {
    return static_cast<std::uint32_t>(std::ranges::find(netlist.rings, name, &Ring::name) - netlist.rings.begin());
}

Setting with_text(Setting setting, std::string_view text) {
    setting.literal = text;
    return setting;
}

class Trace {
public:
    Trace(const Setting& table, Harness& harness)
        : table_(table), harness_(harness), netlist_(harness.netlist()), builder_(harness.builder()) {
        const Peripheral peripheral(table, harness);
        if (ring_index(netlist_, peripheral.name()) < netlist_.rings.size())
            table.at("name").fail("the design already has a ring '{}'; give the trace another name", peripheral.name());
        heading_.name = peripheral.name();
        tally_ = {.trigger = {peripheral.clock()}, .enable = builder_.constant(1, 1)};
    }

    void add_bus(const Setting& name) {
        if (const Setting* clock = table_.find("clock")) clock->fail("a trace of a bus has the clock of its monitor");
        const std::uint32_t ring = ring_index(netlist_, name.text());
        if (ring == netlist_.rings.size() || !is_bus(netlist_.rings[ring])) {
            std::vector<std::string_view> buses;
            for (const Ring& bus : netlist_.rings | std::views::filter(is_bus)) buses.emplace_back(bus.name);
            name.fail("no [[apb]] or [[wishbone]] is named '{}'{}", name.literal, suggestion(name.literal, buses));
        }
        const Emit& transfer = *std::ranges::find(netlist_.emits, ring, &Emit::ring);
        tally_.trigger = transfer.trigger;
        tally_.enable = transfer.enable;
        for (const Setting& field : table_.items("fields")) add_bus_field(transfer, field);
        for (std::size_t i = 0; !table_.find("fields") && i < default_bus_fields; ++i)
            add_bus_field(transfer, with_text(name, bus_fields.at(i)));
    }

    void add_signal(const Setting& name) {
        // The last column is `count`, and a bus has names of its own.
        const bool taken =
            name.text() == "count" || (table_.find("bus") && std::ranges::count(bus_fields, name.text()) > 0);
        add_column(name, {.name = taken ? netlist_.top + "." + name.text() : name.text()}, harness_.probe(name));
    }

    /// A signal that must not be 0, or with a leading '!' one that must.
    void add_condition(const Setting& condition) {
        const bool inverted = condition.text().starts_with('!');
        const NetId set = builder_.any(harness_.probe(with_text(condition, condition.text().substr(inverted ? 1 : 0))));
        tally_.enable = builder_.binary(Op::bit_and, tally_.enable, inverted ? builder_.bit_not(set) : set);
    }

    void finish() {
        if (parts_.empty()) table_.fail("[trace] has nothing to count: give it 'signals', or a 'bus'");
        if (heading_.key_bits() > max_key_bits)
            table_.fail("the columns of '{}' have {} bits, and a trace may have {}", heading_.name, heading_.key_bits(),
                        max_key_bits);
        std::ranges::reverse(parts_);
        tally_.key = builder_.concat(parts_);
        tally_.table = static_cast<std::uint32_t>(netlist_.tables.size());
        netlist_.tables.push_back(heading_);
        netlist_.tallies.push_back(tally_);
    }

private:
    void add_column(const Setting& cause, TableColumn column, NetId net) {
        if (std::ranges::count(heading_.columns, column.name, &TableColumn::name) > 0)
            cause.fail("'{}' is listed twice", cause.literal);
        column.width = builder_.width(net);
        heading_.columns.push_back(std::move(column));
        parts_.push_back(net);
    }

    void add_bus_field(const Emit& transfer, const Setting& name) {
        const std::string whole = name.text().substr(0, name.text().find('['));
        const auto index = static_cast<std::size_t>(std::ranges::find(bus_fields, whole) - bus_fields.begin());
        std::optional<Selection> bits;
        if (index < bus_fields.size())
            bits = select_named(std::array{Element{.name = whole, .width = transfer.fields[index].width}}, name);
        if (!bits) name.fail("a bus has the fields dir, addr, data, resp and strobes, but no '{}'", name.literal);
        std::uint32_t offset = bits->offset;
        for (const Field& before : std::span(transfer.fields).first(index)) offset += before.width;
        NetId net = builder_.slice(transfer.payload.value(), offset, bits->width);

        TableColumn column{.name = name.text()};
        if (column.name == "dir") column.labels = {"read", "write"};
        if (column.name == "resp") {
            column.labels = {"ok", "error", "retry"};
            net = builder_.mux(builder_.slice(net, 0, 1), net, builder_.constant(2, 1)); // An error wins over a retry.
        }
        add_column(name, std::move(column), net);
    }

    const Setting& table_;
    Harness& harness_;
    Netlist& netlist_;
    Builder& builder_;
    TableHeading heading_;
    Tally tally_;
    std::vector<NetId> parts_; ///< Of the key, by column.
};

} // namespace

void add_trace(const Setting& table, Harness& harness) {
    table.allow({"name", "clock", "signals", "enable", "bus", "fields"});
    Trace trace(table, harness);
    if (const Setting* bus = table.find("bus"))
        trace.add_bus(*bus);
    else if (const Setting* fields = table.find("fields"))
        fields->fail("'fields' are those of a 'bus'; the design's own values go in 'signals'");
    for (const Setting& name : table.items("signals")) trace.add_signal(name);
    for (const Setting& condition : table.items("enable")) trace.add_condition(condition);
    trace.finish();
}

void remove_log(Netlist& netlist, const std::string& name) {
    const std::uint32_t ring = ring_index(netlist, name);
    netlist.rings.erase(netlist.rings.begin() + ring);
    std::erase_if(netlist.emits, [&](const Emit& emit) { return emit.ring == ring; });
    for (Emit& emit : netlist.emits) emit.ring -= emit.ring > ring ? 1 : 0;
    for (LiveLink& link : netlist.live_links)
        if (link.reply_ring && *link.reply_ring > ring) --*link.reply_ring;
}

} // namespace replay
