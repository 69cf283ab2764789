// CBOR, unlike JSON, carries paths and strings that are not UTF-8. The netlist follows, as in a design file.
#include "frontend/verilog/exchange.hpp"

#include "design/file/frames.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

#include <algorithm>
#include <format>
#include <nlohmann/json.hpp>

namespace replay {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MemoryLoad, radix, width, first, last, words_per_address)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Origin, file, line)
namespace process {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LateLoad, memory, bias, name, load, origin)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Port, name, direction, signal, outside, outside_enable)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OwnClock, name, half_period, phase, is_inverted, rises_at_zero, level)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Linked, ports, clocks, late_loads, cycle_clock)
} // namespace process
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HarnessPin, name, width, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VpiSlot, name, access, offset, width, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(HostSetup, driver, inputs, reach, timescale, top, defines, parameters, folders)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sources, top, files, file_lists, include_dirs, library_dirs, defines, parameters,
                                   data_dir, texts, host)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrepareRequest, sources, path, tick_femtoseconds, clock_grid)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VpiHierarchy::Item, name, kind, index, offset, value, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VpiHierarchy::Type, kind, width, is_signed, has_four_states, has_handles, left,
                                   right, element, members)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VpiHierarchy::Scope, kind, definition, file, items)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VpiHierarchy, types, scopes, roots, inputs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrepareReply, design, warnings, files_read, included, hierarchy)

namespace {

std::string encode(const nlohmann::json& value) {
    std::string bytes;
    nlohmann::json::to_cbor(value, bytes);
    return bytes;
}

} // namespace

bool is_c_source(const std::filesystem::path& path) {
    return std::ranges::any_of(std::array{".c", ".cc", ".cpp", ".cxx", ".c++"},
                               [&](const char* extension) { return has_extension(path, extension); });
}

std::string encode_request(const PrepareRequest& request) { return encode(request); }
PrepareRequest decode_request(std::string_view bytes) { return nlohmann::json::from_cbor(bytes).get<PrepareRequest>(); }

std::string encode_reply(const PrepareReply& reply) {
    const std::string rest = encode(reply);
    return std::format("{} {}", rest.size(), rest) + write_frames(reply.design.netlist);
}

PrepareReply decode_reply(std::string_view bytes) {
    const std::size_t start = bytes.find(' ') + 1;
    const std::size_t size = std::stoull(std::string(bytes.substr(0, start)));
    auto reply = nlohmann::json::from_cbor(bytes.substr(start, size)).get<PrepareReply>();
    std::optional<Netlist> netlist = read_frames(bytes.substr(start + size));
    if (!netlist) throw Error("the result of replay-prepare is damaged");
    reply.design.netlist = std::move(*netlist);
    return reply;
}

} // namespace replay
