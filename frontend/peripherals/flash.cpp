#include "frontend/peripherals/flash_image.hpp"
#include "frontend/peripherals/peripheral.hpp"

#include <array>
#include <bit>

namespace replay {

namespace {

constexpr std::uint64_t least_size = 1U << 16;
constexpr std::uint64_t most_size = 1U << 24;
constexpr std::uint64_t winbond_serial_nor = 0xef4000;
constexpr std::uint32_t page_bytes = 256;
/// With this many, a page is in place before the next command has arrived at half the clock's rate. Each costs a write
/// port, which sweeps pay for in every cycle.
constexpr std::uint32_t bytes_programmed_at_once = 16;
constexpr std::size_t lane_count = 4;

/// The design's signals for io0 to io3, in each direction.
struct Lanes {
    std::array<const Setting*, lane_count> to_flash{};
    std::array<const Setting*, lane_count> from_flash{};
};

void read_lane_list(const Setting& list, std::array<const Setting*, lane_count>& lanes) {
    const std::span<const Setting> names = list.items();
    if (names.size() != 2 && names.size() != lane_count)
        list.fail("'{}' must list the one-bit signals of io0 and io1, or of io0 to io3", list.key);
    for (std::size_t lane = 0; lane < names.size(); ++lane) lanes[lane] = &names[lane];
}

Lanes read_lanes(const Setting& table) {
    const bool single = table.find("mosi") || table.find("miso");
    const bool split = table.find("io_out") || table.find("io_in");
    const Setting* both = table.find("io");
    if (int{single} + int{split} + int{both != nullptr} != 1)
        table.fail("[flash] needs either 'mosi' and 'miso', or 'io', or 'io_out' and 'io_in'");
    if (single) return {{&table.at("mosi")}, {nullptr, &table.at("miso")}};
    Lanes lanes;
    read_lane_list(both ? *both : table.at("io_out"), lanes.to_flash);
    read_lane_list(both ? *both : table.at("io_in"), lanes.from_flash);
    return lanes;
}

std::uint64_t read_size(const Setting& table) {
    const std::uint64_t size = table.integer_or("size", most_size, least_size, most_size);
    if (!std::has_single_bit(size)) table.at("size").fail("the size of a flash must be a power of two");
    return size;
}

void add_write_ports(std::uint32_t data, const Nets& inputs, const Nets& flash, Peripheral& peripheral,
                     Builder& builder) {
    const std::uint32_t buffer = peripheral.add_memory("buffer", 8, std::array<std::byte, page_bytes>{});
    std::vector<Memory>& memories = builder.netlist().memories;
    const auto byte_mask = [&](NetId enable) { return builder.resize(enable, 8, true); };
    memories[buffer].writes = {
        {{inputs.at("sck")}, flash.at("buffer_index"), flash.at("buffer_byte"), byte_mask(flash.at("buffering"))}};

    const NetId zero = builder.constant(8, 0);
    const NetId start = builder.slice(flash.at("program_address"), 0, 8);
    const NetId page = builder.slice(flash.at("program_address"), 8, 16);
    for (std::uint32_t i = 0; i < bytes_programmed_at_once; ++i) {
        const NetId index = builder.concat({builder.constant(4, i), flash.at("program_step")});
        const NetId is_sent = builder.binary(Op::less, builder.resize(index, 9), flash.at("program_bytes"));
        const NetId cleared = builder.mux(is_sent, zero, builder.bit_not(builder.read(buffer, index)));
        const NetId address = builder.concat({builder.binary(Op::add, start, index), page});
        memories[data].writes.push_back({{peripheral.clock()}, address, zero, cleared});
    }
    memories[data].writes.push_back(
        {{peripheral.clock()}, flash.at("erase_address"), builder.constant(8, 0xff), byte_mask(flash.at("erasing"))});
}

} // namespace

void add_flash(const Setting& table, Harness& harness) {
    table.allow({"name", "clock", "cs_n", "sck", "mosi", "miso", "io", "io_out", "io_in", "image", "format", "offset",
                 "base", "size", "writable", "jedec_id", "dummy_cycles"});
    Peripheral peripheral(table, harness);
    Builder& builder = harness.builder();
    const Lanes lanes = read_lanes(table);
    const std::uint64_t size = read_size(table);
    const bool writable = table.boolean_or("writable", false);
    std::string content = read_flash_image(table, size);
    // The stored size is part of the logic, and other firmware should not need that compiled again.
    constexpr std::size_t least_stored = 64 << 10;
    content.resize(writable ? size : std::min(size, std::bit_ceil(std::max(content.size(), least_stored))),
                   erased_byte);

    std::vector<NetId> io_in;
    for (const Setting* name : lanes.to_flash) io_in.push_back(name ? harness.probe(*name, 1) : builder.constant(1, 0));
    const Nets inputs{{"cs_n", harness.probe(table.at("cs_n"), 1)},
                      {"sck", harness.probe(table.at("sck"), 1)},
                      {"io_in", builder.concat(io_in)},
                      {"stored_byte", builder.wire(8)}};
    const Parameters parameters{
        {"SIZE", size},
        {"STORED", content.size()},
        {"WRITABLE", writable},
        {"JEDEC_ID", table.integer_or("jedec_id", winbond_serial_nor | std::countr_zero(size), 0, 0xffffff)},
        {"DUAL_DUMMY", table.integer_or("dummy_cycles", 0, 0, 63)},
        {"QUAD_DUMMY", table.integer_or("dummy_cycles", 4, 0, 63)}};
    const Nets flash = peripheral.add_module("replay_flash", "", parameters, inputs);
    peripheral.publish_log(RingKind::flash, {{"event", 4}, {"command", 8}, {"addr", 24}});

    const std::uint32_t memory = peripheral.add_memory("data", 8, std::as_bytes(std::span(content)));
    builder.drive(inputs.at("stored_byte"), builder.read(memory, flash.at("byte_address")));
    if (writable) add_write_ports(memory, inputs, flash, peripheral, builder);
    for (std::uint32_t lane = 0; lane < lane_count; ++lane)
        if (const Setting* name = lanes.from_flash[lane])
            harness.drive(harness.pins(*name, 1), builder.slice(flash.at("io_out"), lane, 1), *name, Sharing::bus);
}

} // namespace replay
