#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace replay {

/// The file's bytes. Throws Error with the path and the system's reason.
std::string read_file(const std::filesystem::path& path);

/// The first bytes of a regular file, by which to tell its kind. Empty for anything else.
std::string start_of_file(const std::filesystem::path& path);

/// A digest of a regular file's size and last bytes, by which to know it again. Empty for anything else.
std::string stamp_of(const std::filesystem::path& path);

/// Creates or replaces the file in one step, so that a reader sees the old bytes or the new. It does not sync.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// In either case of letters.
bool has_extension(const std::filesystem::path& path, const char* extension);

/// Raises the process's limit on open files, as far as it may, if this many would crowd it.
void allow_more_open_files(std::size_t count);

/// $TMPDIR, or /tmp if that is not set or is empty.
std::filesystem::path temporary_root();

/// A new private folder that is removed with this object.
class TemporaryFolder {
public:
    /// In the system's place for them, from which it also removes those that killed programs left.
    TemporaryFolder();
    explicit TemporaryFolder(const std::filesystem::path& parent);
    ~TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;

    const std::filesystem::path& path() const { return path_; }

private:
    std::filesystem::path path_;
    int lock_ = -1;
};

} // namespace replay
