// An entry is each path and its finding, all ended by a NUL, then an empty path, and then the reply.
#include "frontend/verilog/prepare/reply_cache.hpp"

#include "design/passes/sparse_memories.hpp"
#include "frontend/verilog/prepare/slang_library.hpp"
#include "support/compile_cache.hpp"
#include "support/digest.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/installation.hpp"

#include <format>
#include <link.h>
#include <map>
#include <optional>
#include <slang/text/SourceManager.h>
#include <sys/stat.h>

namespace replay {
namespace {

namespace fs = std::filesystem;

/// It starts a key that asks for a path from the current folder. Alone, it asks for that folder.
constexpr char way_to = '\1';

/// Nothing for what cannot be read twice, such as a pipe. The true name counts, as includes are looked for beside it.
std::optional<std::string> finding_at(const fs::path& path) {
    std::error_code missing;
    if (const std::string& key = path; key.starts_with(way_to))
        return key.size() == 1 ? fs::current_path(missing) : fs::proximate(key.substr(1), missing);
    const fs::file_status found = status(path, missing);
    if (!exists(found) || is_directory(found)) return "";
    if (!is_regular_file(found)) return {};
    try {
        return Digest::of(read_file(path)).hex() + canonical(path, missing).string();
    } catch (const Error&) {
        return {};
    }
}

std::map<std::string, std::optional<std::string>>& findings() {
    static std::map<std::string, std::optional<std::string>> by_path;
    return by_path;
}

/// This program and its libraries, slang's among them. Nothing can change a file and keep its change time.
std::string build_stamp() {
    std::string stamp;
    const auto add = [](dl_phdr_info* object, std::size_t /*size*/, void* text) {
        struct stat file{};
        stat(*object->dlpi_name == '\0' ? own_binary().c_str() : object->dlpi_name, &file);
        *static_cast<std::string*>(text) +=
            std::format("{} {} {} {}\n", file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
        return 0;
    };
    dl_iterate_phdr(add, &stamp);
    return stamp;
}

std::string recipe_of(PrepareRequest request, const Inputs& inputs) {
    request.sources = inputs.sources;
    std::string recipe = "reply " + build_stamp();
    std::error_code gone;
    for (const fs::path& file : request.sources.files) recipe.append(weakly_canonical(file, gone)).push_back('\0');
    const auto add = [&](const auto& texts) {
        recipe += std::format("{} ", texts.size());
        for (const auto& text : texts) recipe.append(text).push_back('\0');
    };
    add(inputs.library_files);
    add(inputs.lists_read);
    add(inputs.library_extensions);
    add(inputs.warnings);
    recipe += std::format("{} ", most_dense_bytes());
    return recipe + encode_request(request);
}

/// The reply, if all is as it was.
std::optional<std::string> if_current(std::string_view entry) {
    const auto take = [&] {
        const std::string_view text = entry.substr(0, entry.find('\0'));
        entry.remove_prefix(std::min(text.size() + 1, entry.size()));
        return text;
    };
    for (std::string_view path; !(path = take()).empty();)
        if (finding_at(path) != take()) return {};
    return std::string(entry);
}

} // namespace

void note_look(const fs::path& path) {
    if (!path.empty() && !findings().contains(path)) findings()[path] = finding_at(path);
}

void note_way_to(const fs::path& path) { note_look(way_to + path.string()); }
void note_current_folder() { note_way_to({}); }

std::string cached_reply(const PrepareRequest& request, const Inputs& inputs,
                         const std::function<std::string()>& make) {
    const std::string recipe = recipe_of(request, inputs);
    // Folders that have include files of their own would displace each other's entries, so they get second ones.
    std::error_code gone;
    const std::string own_recipe = recipe + fs::current_path(gone).string();
    for (const std::string* one : {&recipe, &own_recipe})
        if (const std::optional<std::string> entry = compile_cache::find(*one))
            if (std::optional<std::string> reply = if_current(*entry)) return std::move(*reply);
    std::string reply = make();
    std::string entry;
    for (const auto& [path, found] : findings()) {
        // A file that has changed meanwhile may have been read in either form.
        if (!found || finding_at(path) != found) return reply;
        entry += std::format("{}{}{}{}", path, '\0', *found, '\0');
    }
    entry += '\0' + reply;
    if (compile_cache::has(recipe)) compile_cache::put(own_recipe, entry);
    compile_cache::put(recipe, entry);
    return reply;
}

} // namespace replay

/// Every source and every try at an include goes through here.
slang::SourceManager::BufferOrError slang::SourceManager::openCached(const std::filesystem::path& fullPath,
                                                                     SourceLocation includedFrom,
                                                                     const SourceLibrary* library, uint64_t sortKey) {
    static const auto original = ast::in_library(&SourceManager::openCached);
    replay::note_look(fullPath);
    return original(this, fullPath, includedFrom, library, sortKey);
}
