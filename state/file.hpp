#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace replay {

/// All access to a run file goes through this class. Every failure throws Error with the path and the system's reason.
class File {
public:
    static File open_to_read(const std::filesystem::path& path);
    /// Holds the one writer's lock until destroyed.
    static File open_to_write(const std::filesystem::path& path);
    /// A locked draft beside `path`, which is removed with this object unless publish() has given it that name.
    static File create(const std::filesystem::path& path, bool replace);
    /// Throws the Error that create() or publish() would, as far as that can be known ahead.
    static void require_creatable(const std::filesystem::path& path, bool replace);

    /// Another handle on the same open file, which shares its lock.
    File duplicate() const;

    File(File&& other) noexcept;
    File& operator=(File&&) = delete;
    ~File();

    const std::filesystem::path& path() const { return path_; }
    std::uint64_t size() const;
    /// Fewer bytes than asked for only at the end of the file.
    std::string read(std::uint64_t offset, std::size_t count) const;
    bool has_other_writer() const;

    void write(std::uint64_t offset, std::string_view bytes);
    void truncate(std::uint64_t size);
    /// A failed sync must not be tried again: the system may have dropped the data and would then report success.
    void sync();
    /// Gives a draft its name, durably. It does nothing for any other file.
    void publish();

private:
    File(std::filesystem::path path, int descriptor, std::string_view verb);
    File(const std::filesystem::path& path, const std::filesystem::path& opened, int flags);
    void lock();
    [[noreturn]] void fail(std::string_view verb) const;

    std::filesystem::path path_;
    std::filesystem::path draft_;
    bool replace_ = false;
    bool locked_ = false;
    int descriptor_ = -1;
};

} // namespace replay
