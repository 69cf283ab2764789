// What `replay` and `replay-prepare` tell each other, through files in a temporary folder.
#pragma once

#include "frontend/verilog/frontend.hpp"

namespace replay {

struct PrepareRequest {
    Sources sources;
    std::string path; ///< As in a Placement.
    std::uint64_t tick_femtoseconds = 0;
    std::uint64_t clock_grid = 0; ///< As in process::LinkOptions.
};

struct PrepareReply {
    process::Linked design;
    std::vector<std::string> warnings;
    std::vector<std::string> files_read;
};

void write_request(const std::filesystem::path& folder, const PrepareRequest& request);
PrepareRequest read_request(const std::filesystem::path& folder);
void write_reply(const std::filesystem::path& folder, const PrepareReply& reply);
PrepareReply read_reply(const std::filesystem::path& folder);

} // namespace replay
