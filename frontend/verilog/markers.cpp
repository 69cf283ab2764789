#include "frontend/verilog/markers.hpp"

#include "design/netlist/display.hpp"
#include "frontend/verilog/importer.hpp"

namespace replay {

/// Yosys writes the format as the site's number and, for each value, `{WIDTH:...}` ending in `s` or `u`.
Marker read_marker(const rtlil::Cell& print, const Notes& notes) {
    const std::string format(print.parameter("FORMAT"));
    if (!format.substr(1).starts_with(site_prefix))
        throw Error("{}: this cannot be simulated where it is; move it into an always block",
                    notes.lines.at(print.line - 1).text());
    Marker marker{.site = &notes.sites.at(std::stoul(format.substr(1 + site_prefix.size())))};
    rtlil::SigView bits = print.port("ARGS");
    for (std::size_t at = format.find('{'); at != std::string::npos; at = format.find('{', at + 1)) {
        const std::size_t width = std::stoul(format.substr(at + 1));
        marker.values.push_back({bits.first(width), format[format.find('}', at) - 1] == 's'});
        bits = bits.subspan(width);
    }
    const std::string path = format_value("%0s", constant_bits(marker.values.front().bits), false);
    marker.values.erase(marker.values.begin());
    if (const std::size_t dot = path.find('.'); dot != std::string::npos) marker.path = path.substr(dot + 1);
    return marker;
}

/// A process's prints and writes lie between its two markers. Its flops follow, and carry the first marker's line.
AsyncControls find_async_controls(const rtlil::Module& module, const Notes& notes) {
    AsyncControls found;
    rtlil::Sig controls;
    std::uint32_t line = 0;
    bool inside = false;
    for (const rtlil::Cell& cell : module.cells) {
        if (cell.type == "$print") {
            const Marker marker = read_marker(cell, notes);
            if (marker.site->kind == SiteKind::process_end) inside = false;
            if (marker.site->kind == SiteKind::process_begin) {
                inside = true;
                line = cell.line;
                controls.clear();
                for (const Marker::Value& value : marker.values) controls.push_back(value.bits[0]);
            }
        }
        const bool is_effect = cell.type == "$print" || cell.type == "$memwr_v2";
        if (inside ? is_effect : cell.type == "$dff" && cell.line == line) found[&cell] = controls;
    }
    return found;
}

} // namespace replay
