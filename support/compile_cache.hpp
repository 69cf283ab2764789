// Compiled objects, kept on disk under a digest of their recipe: the compiler, its flags, the target and the source.
// The folder is $REPLAY_CACHE, and $REPLAY_CACHE_SIZE bounds it. Any number of threads and programs may share it.
#pragma once

#include <functional>
#include <optional>
#include <string>

namespace replay::compile_cache {

/// Whether get() would probably find an entry.
bool has(std::string_view recipe);

/// What `make` gives, now or when it was called for this recipe before. Throws Error if others can write to the
/// folder. An object that finds no folder, or no room, is returned all the same.
std::string get(std::string_view recipe, const std::function<std::string()>& make);

// For entries that can go out of date. Where there is no folder that is fit to use, they find and keep nothing.
std::optional<std::string> find(std::string_view recipe);
/// Takes the place of any earlier entry.
void put(std::string_view recipe, std::string_view object);

} // namespace replay::compile_cache
