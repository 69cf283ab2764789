// CBOR, unlike JSON, carries paths and strings that are not UTF-8. The netlist goes as in a design file.
#include "frontend/verilog/exchange.hpp"

#include "design/file/message.hpp"
#include "support/files.hpp"

#include <nlohmann/json.hpp>

namespace replay {

namespace process {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Port, name, direction, signal, outside, outside_enable)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OwnClock, name, half_period, phase, is_inverted, rises_at_zero, level)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Linked, ports, clocks, cycle_clock)
} // namespace process
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sources, top, files, file_lists, include_dirs, library_dirs, defines, parameters,
                                   data_dir, texts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrepareRequest, sources, path, tick_femtoseconds, clock_grid)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrepareReply, design, warnings, files_read)

namespace {

void save(const std::filesystem::path& path, const nlohmann::json& value) {
    std::string bytes;
    nlohmann::json::to_cbor(value, bytes);
    write_file(path, bytes);
}

nlohmann::json load(const std::filesystem::path& path) { return nlohmann::json::from_cbor(read_file(path)); }

} // namespace

void write_request(const std::filesystem::path& folder, const PrepareRequest& request) {
    save(folder / "request", request);
}
PrepareRequest read_request(const std::filesystem::path& folder) {
    return load(folder / "request").get<PrepareRequest>();
}

void write_reply(const std::filesystem::path& folder, const PrepareReply& reply) {
    save(folder / "reply", reply);
    write_file(folder / "netlist", write_message(reply.design.netlist));
}

PrepareReply read_reply(const std::filesystem::path& folder) {
    auto reply = load(folder / "reply").get<PrepareReply>();
    reply.design.netlist = read_message(read_file(folder / "netlist"));
    return reply;
}

} // namespace replay
