// Replies, kept in the compile cache, so that unchanged sources are not compiled again.
//
// The recipe has all that is known beforehand: this build, the request with its file lists read, and where its
// sources lie. The entry adds each path at which the compilation looked for a file, with what it found there, even if
// that was nothing. It counts only while all those paths give the same again, so it serves any current folder.
#pragma once

#include "frontend/verilog/exchange.hpp"
#include "frontend/verilog/prepare/file_list.hpp"

namespace replay {

/// To be called before each look for a file, and before it is read. slang's own looks come here by themselves.
void note_look(const std::filesystem::path& path);
/// The reply holds this file's path from the current folder, in a place where it cannot be put right.
void note_way_to(const std::filesystem::path& path);
/// The same for any file.
void note_current_folder();

/// What `make` gives, now or when it was called for the same sources before.
std::string cached_reply(const PrepareRequest& request, const Inputs& inputs, const std::function<std::string()>& make);

} // namespace replay
