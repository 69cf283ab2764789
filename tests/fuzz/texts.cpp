// VCD files, sweep tables, other typed files and expressions, each with all that reads them. They meet the design of
// seeds/top.sv, whose recording $REPLAY_FUZZ_RUN names.
#include "design/file/private_text.hpp"
#include "frontend/peripherals/flash_image.hpp"
#include "frontend/stimulus/inputs.hpp"
#include "models/rtl/design_model.hpp"
#include "replay/run/run.hpp"
#include "support/text/literals.hpp"
#include "support/text/memory_file.hpp"
#include "support/text/printable.hpp"
#include "support/text/vcd_reader.hpp"
#include "tests/fuzz/fuzz.hpp"

#include "frontend/stimulus/test_table.hpp"
#include <array>
#include <cstdlib>

namespace replay {

/// Stands in for the front end, which takes a second, with just the inputs of seeds/top.sv.
std::vector<Port> import_module(const Sources& /*sources*/, const Placement& /*placement*/, Netlist& netlist,
                                const Warn& /*warn*/) {
    struct Shape {
        const char* name;
        std::uint32_t width;
        BitNumbering numbering;
    };
    std::vector<Port> ports;
    for (const auto& [name, width, numbering] :
         {Shape{"a", 8, {}}, Shape{"b", 12, {3, true}}, Shape{"clk", 1, {}}, Shape{"w", 70, {-2, false}}}) {
        const NetId net = Builder(netlist).wire(width);
        ports.push_back({name, Direction::input, static_cast<std::uint32_t>(netlist.signals.size()), net});
        netlist.signals.push_back({name, net, numbering});
    }
    return ports;
}

namespace fuzz {
namespace {

std::string recording() {
    const char* path = std::getenv("REPLAY_FUZZ_RUN");
    require(path != nullptr, "REPLAY_FUZZ_RUN is set");
    return path;
}

Setting table_of(const std::string& key, const std::string& text) {
    return {.children = {{.kind = Setting::Kind::text, .key = key, .literal = text}}};
}

void drive_inputs(void (*add)(const Setting&, Harness&), const Setting& table) {
    Harness harness({}, std::array{table_of("port", "clk")}, [](const std::string&) {});
    add(table, harness);
    simulate(*make_design_model(std::move(harness).close()));
}

} // namespace

void test_vcd(std::string_view text) {
    const std::string path = scratch_file("dump.vcd", text);
    VcdReader reader(path);
    attempt([&] {
        while (const std::optional<VcdChange> change = reader.next()) {
            require(change->code < reader.code_count(), "a change has a declared code");
            change->value(33);
        }
    });
    attempt([&] { drive_inputs(add_vcd_stimulus, table_of("vcd", path)); });
    attempt(bisect_command(), {{"RUN", recording()}, {"OTHER", path}});
}

void test_table(std::string_view text) {
    Setting table = table_of("table", scratch_file("table.csv", text));
    table.children.push_back(table_of("ignore", "note").children[0]);
    Invocation invocation;
    attempt([&] { read_test_table(scratch("table.csv"), invocation, {}); });
    drive_inputs(add_sweep_table, table);
}

void test_text(std::string_view text) {
    const std::string path = scratch_file("typed.hex", text);
    attempt([&] { read_toml(path, {}); });
    attempt([&] { read_flash_image(table_of("image", path), 1 << 16); });
    for (const Radix radix : {Radix::binary, Radix::hexadecimal}) {
        const auto store = [](std::int64_t address, std::uint64_t word_in_row, const MemoryWord& word) {
            require(address >= -3 && address <= 40 && word_in_row < 3, "a word lies within the memory");
            require(word.fits(99) || !word.fits(33), "a word that fits also fits a wider memory");
            word.value(33);
        };
        attempt([&] { load_memory_file(path, {radix, 33, 40, -3, 3}, store); });
    }
    parse_number(text);
    parse_femtoseconds(text);
    if (const auto time = parse_time(text)) require(parse_time(spell_time(*time)) == time, "a time reads back");
    require(printable(printable(text)) == printable(text), "nothing is left to escape");
    require(without_comments(text).size() <= text.size(), "a line does not grow");
}

void test_expression(std::string_view text) {
    static const Run run(recording());
    static const Images images = run.images(run.file().last_checkpoint(), 0, 1);
    run.model().probe()->watch(text)->holds(images, run.live_input());
}

} // namespace fuzz
} // namespace replay
