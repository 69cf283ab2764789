// What `replay` and `replay-prepare` tell each other, through files in a temporary folder.
#pragma once

#include "frontend/verilog/frontend.hpp"
#include "frontend/verilog/vpi_hierarchy.hpp"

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
    /// The full paths of the files that are named by the way to them from the folder in which the reply was made.
    std::map<std::string, std::string> included;
    VpiHierarchy hierarchy; ///< Only for a VPI testbench.
};

inline constexpr std::string_view request_file = "request";
inline constexpr std::string_view reply_file = "reply";

std::string encode_request(const PrepareRequest& request);
PrepareRequest decode_request(std::string_view bytes);
std::string encode_reply(const PrepareReply& reply);
PrepareReply decode_reply(std::string_view bytes);

} // namespace replay
