// Compiled objects, kept on disk under a digest of all that made them. An entry ends with a digest of itself, which
// loaders ignore, so one that was cut short or damaged is made again.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace replay::compile_cache {

/// $REPLAY_CACHE, else "replay" in the user's cache folder.
std::filesystem::path folder();

/// Whether there is an entry for this recipe: the compiler, its flags, the target and the source.
bool has(std::string_view recipe);

/// The entry's file. If there is none, `make` gives its bytes.
std::filesystem::path get(std::string_view recipe, const std::function<std::string()>& make);

/// An entry's bytes, as `make` gave them.
std::string read(const std::filesystem::path& entry);

} // namespace replay::compile_cache
