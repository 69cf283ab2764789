#include "design/netlist/ring_text.hpp"

#include "design/netlist/display.hpp"
#include "design/netlist/reserved_names.hpp"
#include "support/text/printable.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <nlohmann/json.hpp>

namespace replay {

namespace {

constexpr std::array<std::string_view, 4> bus_responses{"ok", "error", "retry", "error"};

struct FlashEvent {
    std::string_view name;
    std::string_view warning;
};
/// In the order of the event codes in peripherals/rtl/replay_flash.sv.
constexpr std::array<FlashEvent, 16> flash_events{{
    {"program", ""},
    {"erase", ""},
    {"power-down", ""},
    {"power-up", ""},
    {"unknown-command", "is not one that this flash knows"},
    {"read-only", "is ignored, since the flash is read-only; set writable = true"},
    {"not-enabled", "is ignored, since no write enable (0x06) came before it"},
    {"powered-down", "is ignored, since the flash is powered down"},
    {"busy", "is ignored, since the flash is still busy; poll its status (0x05) first"},
    {"incomplete", "is ignored, since cs_n did not rise right after its last byte"},
}};

std::vector<Bits> field_values(const Emit& emit, const RingEntry& entry) {
    std::vector<Bits> values;
    std::uint64_t offset = 0;
    for (const Field& field : emit.fields) {
        values.emplace_back(field.width, entry.payload, offset);
        offset += field.width;
    }
    return values;
}

/// The CSV columns that follow the cycle.
std::vector<std::string> column_names(const Netlist& netlist, std::uint32_t ring) {
    const RingKind kind = netlist.rings[ring].kind;
    if (kind == RingKind::apb || kind == RingKind::wishbone) return {"bus", "protocol", "dir", "addr", "data", "resp"};
    if (kind == RingKind::flash) return {"event", "command", "addr"};
    std::vector<std::string> names;
    if (const auto site = std::ranges::find(netlist.emits, ring, &Emit::ring); site != netlist.emits.end())
        for (const Field& field : site->fields) names.push_back(field.name);
    return names;
}

std::vector<std::string> column_values(const Ring& ring, const std::vector<Bits>& values) {
    if (ring.kind == RingKind::apb || ring.kind == RingKind::wishbone) {
        return {printable(ring.name),
                ring.kind == RingKind::apb ? "apb" : "wishbone",
                values[0].bit(0) ? "write" : "read",
                values[1].hex(),
                values[2].hex(),
                std::string(bus_responses[values[3].low64()])};
    }
    if (ring.kind == RingKind::flash)
        return {std::string(flash_events[values[0].low64()].name), values[1].hex(), values[2].hex()};
    std::vector<std::string> columns;
    for (const Bits& value : values) columns.push_back(value.hex());
    return columns;
}

std::string csv_line(std::string line, const std::vector<std::string>& columns) {
    for (const std::string& column : columns) {
        const bool quoted = column.find_first_of(",\"\r\n") != std::string::npos;
        line += quoted ? ",\"" : ",";
        for (const char letter : column) line.append(letter == '"' ? 2 : 1, letter);
        if (quoted) line += '"';
    }
    return line + '\n';
}

bool is_bytes(RingKind kind) { return kind == RingKind::uart || kind == RingKind::bytes; }

std::string_view verbatim_bytes(const RingEntry& entry) {
    const std::span<const Word> words = entry.payload.subspan(machine::text_word::letters);
    const std::string_view room(reinterpret_cast<const char*>(words.data()), words.size_bytes());
    return room.substr(0, entry.payload[machine::text_word::count]);
}

/// In the order of FileEvent::Kind.
constexpr std::array<std::string_view, 8> file_events{"data", "name",  "create", "append",
                                                      "seek", "close", "flush",  "stderr"};

bool has_text(FileEvent::Kind kind) {
    return kind == FileEvent::Kind::data || kind == FileEvent::Kind::name || kind == FileEvent::Kind::standard_error;
}

} // namespace

bool fields_suit(RingKind kind, const std::vector<Field>& fields) {
    constexpr std::uint32_t any = 0;
    const auto are = [&](std::initializer_list<std::uint32_t> widths) {
        return std::ranges::equal(fields, widths, [](const Field& field, std::uint32_t width) {
            return width == any || field.width == width;
        });
    };
    switch (kind) {
    case RingKind::uart: return are({8, 1});
    case RingKind::bytes: return are({8});
    case RingKind::apb:
    case RingKind::wishbone: return are({1, any, any, 2, any});
    case RingKind::flash: return are({4, 8, any});
    case RingKind::files: return fields.empty();
    default: return true;
    }
}

std::string ring_heading(const Netlist& netlist, std::uint32_t ring) {
    const RingKind kind = netlist.rings[ring].kind;
    return kind == RingKind::text || kind == RingKind::files || is_bytes(kind)
               ? ""
               : csv_line("cycle", column_names(netlist, ring));
}

std::optional<FileEvent> file_event(const Netlist& netlist, const RingEntry& entry) {
    if (netlist.rings[netlist.emits[entry.site].ring].kind != RingKind::files) return {};
    const Word tag = entry.payload[machine::text_word::tag];
    return FileEvent{static_cast<FileEvent::Kind>(tag % 8), tag / 8, verbatim_bytes(entry)};
}

bool is_continued(const Netlist& netlist, const RingEntry& entry) {
    if (!netlist.emits[entry.site].is_verbatim || file_event(netlist, entry)) return false;
    const std::string_view text = verbatim_bytes(entry);
    return text.size() == machine::most_entry_letters && !text.ends_with('\n');
}

std::string entry_text(const Netlist& netlist, const RingEntry& entry) {
    const Emit& emit = netlist.emits[entry.site];
    const Ring& ring = netlist.rings[emit.ring];
    if (const auto event = file_event(netlist, entry); event && !has_text(event->kind)) return {};
    if (emit.is_verbatim) return std::string(verbatim_bytes(entry));
    if (ring.kind == RingKind::text) return format_display(netlist, emit, entry.payload);
    if (is_bytes(ring.kind)) return {static_cast<char>(entry.payload[0])};
    return csv_line(std::to_string(entry.cycle.value), column_values(ring, field_values(emit, entry)));
}

std::string entry_json(const Netlist& netlist, const RingEntry& entry) {
    const Emit& emit = netlist.emits[entry.site];
    const Ring& ring = netlist.rings[emit.ring];
    const std::vector<Bits> values = field_values(emit, entry);
    nlohmann::ordered_json object{{"cycle", entry.cycle.value}, {"instance", entry.instance}, {"ring", ring.name}};
    if (ring.kind == RingKind::text || is_bytes(ring.kind)) {
        object["text"] = entry_text(netlist, entry);
        if (is_bytes(ring.kind)) object["byte"] = values[0].low64();
        if (ring.kind == RingKind::uart) object["framing_error"] = values[1].bit(0);
    } else if (const auto event = file_event(netlist, entry)) {
        object["file"] = event->file;
        object["event"] = file_events[static_cast<std::size_t>(event->kind)];
        if (has_text(event->kind)) object["text"] = event->bytes;
        if (event->kind == FileEvent::Kind::seek) {
            std::uint64_t position = 0;
            event->bytes.copy(reinterpret_cast<char*>(&position), sizeof position);
            object["position"] = position;
        }
    } else if (ring.kind == RingKind::records) {
        // The user names these, so they have an object of their own.
        for (std::size_t i = 0; i < values.size(); ++i) object["fields"][emit.fields[i].name] = values[i].hex();
    } else {
        const std::vector<std::string> names = column_names(netlist, emit.ring);
        const std::vector<std::string> columns = column_values(ring, values);
        for (std::size_t i = 0; i < names.size(); ++i) object[names[i]] = columns[i];
        if (ring.kind != RingKind::flash) object["strobes"] = values[4].hex();
    }
    return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string entry_warning(const Netlist& netlist, const RingEntry& entry) {
    const Emit& emit = netlist.emits[entry.site];
    const Ring& ring = netlist.rings[emit.ring];
    if (ring.name == warning_ring && ring.kind == RingKind::text) {
        std::string text = entry_text(netlist, entry);
        if (text.ends_with('\n')) text.pop_back();
        Origin origin = emit.origin;
        if (netlist.processes && entry.site == netlist.processes->warning_site)
            if (const Word pc = entry.payload[machine::text_word::tag]; pc < netlist.processes->origins.size())
                origin = netlist.processes->origins[pc];
        if (origin.line == 0) return std::format("cycle {}: {}", entry.cycle.value, text);
        return std::format("{}: cycle {}: {}", netlist.source(origin), entry.cycle.value, text);
    }
    if (ring.kind != RingKind::uart && ring.kind != RingKind::flash) return {};
    const std::vector<Bits> values = field_values(emit, entry);
    if (ring.kind == RingKind::uart) {
        if (!values[1].bit(0)) return {};
        return std::format("{}: framing error in byte {} at cycle {}: its stop bit is low; check the bit rate",
                           ring.name, values[0].hex(), entry.cycle.value);
    }
    const std::string_view warning = flash_events[values[0].low64()].warning;
    if (warning.empty()) return {};
    return std::format("{}: command {} at cycle {} {}", ring.name, values[1].hex(), entry.cycle.value, warning);
}

} // namespace replay
