// Where the files that a design names lie, and which of them it may reach. Sources that the user compiles reach any
// path, as under other simulators. A design file or a run file may come from a stranger, so it reaches only the current
// folder and what the user has named, with all symbolic links followed.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace replay {

class FileAccess {
public:
    /// The design comes from the user's own sources.
    void trust(bool is_trusted = true) { is_trusted_ = is_trusted; }
    bool is_trusted() const { return is_trusted_; }
    /// A file, or a folder with all below it. If it `is_searched`, files are looked for there last.
    void allow(const std::filesystem::path& path, bool is_searched = true);
    /// What follows the `=` of a plusarg may be a path.
    void allow_plusarg(const std::string& plusarg);
    /// Files are looked for there before the current folder, if it is within reach.
    void search_first(const std::filesystem::path& folder) { first_folders_.push_back(absolute(folder)); }
    /// It is never written, and the files that it names are looked for beside it.
    void add_source(const std::filesystem::path& file);

    /// Where a name in the source file `source` is looked for, in order.
    std::vector<std::filesystem::path> folders_for(const std::string& source) const;
    bool reaches(const std::filesystem::path& path) const;
    /// Nothing if there is no such file. Throws Error if the name leads out of reach.
    std::optional<std::filesystem::path> find(const std::string& name, const std::string& source) const;
    /// The same with the file's contents. It also throws if they cannot be read.
    std::optional<std::string> read(const std::string& name, const std::string& source) const;
    /// ENOENT, EACCES or EISDIR if a file within reach cannot be opened for writing, and otherwise 0. It changes
    /// nothing.
    int write_error(const std::filesystem::path& name) const;
    /// The path without links. Throws Error if it is out of reach, or a source.
    std::filesystem::path place_to_write(const std::filesystem::path& name) const;

private:
    bool is_trusted_ = false;
    std::set<std::filesystem::path> allowed_;
    std::vector<std::filesystem::path> allowed_folders_;
    std::vector<std::filesystem::path> first_folders_;
    std::vector<std::filesystem::path> sources_;
};

/// Whether it lies in the current folder or below it, with all links followed.
bool is_in_current_folder(const std::filesystem::path& path);

} // namespace replay
