#pragma once

#include "support/error.hpp"
#include "support/files.hpp"

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace replay {

class OpenFile;

/// A run file does not hold what was written to it.
class Damage : public Error {
public:
    using Error::Error;
};

/// A file that was to be replaced no longer has its name, which may now be another's.
class Moved : public Error {
public:
    using Error::Error;
};

/// All access to a run file goes through this class. Every failure throws Error with the path and the system's reason.
/// A path to write is resolved once, so it does not matter where its symbolic links point later.
class File {
public:
    static File open_to_read(const std::filesystem::path& path);
    /// Holds the one writer's lock until destroyed.
    static File open_to_write(const std::filesystem::path& path);
    /// A locked draft beside `path`, which is removed with this object unless publish() has given it that name.
    /// One that a killed process left is removed by the next writer of `path`.
    static File create(const std::filesystem::path& path, bool replace);
    /// A draft that will take the place and the permissions of `original`, which was opened to write and must stay
    /// open. This and publish() throw Moved unless the original still has its name.
    static File create_replacement(const File& original);
    /// Throws the Error that create() or publish() would, as far as that can be known ahead.
    static void require_creatable(const std::filesystem::path& path, bool replace);

    /// Another handle on the same open file, which shares its lock. It cannot publish a draft.
    File duplicate() const;

    File(File&& other) noexcept;
    File& operator=(File&& other) noexcept;
    ~File();
    /// Lets the system free the space of a file that was replaced. Any later access fails.
    void close();

    const std::filesystem::path& path() const { return path_; }
    std::uint64_t size() const;
    /// Fewer bytes than asked for only at the end of the file.
    std::string read(std::uint64_t offset, std::size_t count) const;
    bool has_other_writer() const;

    void write(std::uint64_t offset, std::string_view bytes);
    void truncate(std::uint64_t size);
    /// Sends these bytes on their way to the disk, so that the next sync has less to wait for. That reports any
    /// failure.
    void start_sync(std::uint64_t offset, std::uint64_t count);
    /// A failed sync must not be tried again: the system may have dropped the data and would then report success.
    void sync();
    /// Gives a draft its name, durably. It does nothing for any other file.
    void publish();

private:
    /// What a draft does about a file that has its name.
    enum class Existing : std::uint8_t { refuse, replace_if_idle, replace };
    /// The device and the inode.
    using Identity = std::pair<std::uint64_t, std::uint64_t>;

    File() = default;
    File(std::filesystem::path path, int descriptor, std::string_view verb);
    File(const std::filesystem::path& path, const std::filesystem::path& opened, int flags);
    static File open_to_write(const std::filesystem::path& path, const std::filesystem::path& target);
    static void require_creatable(const std::filesystem::path& path, const std::filesystem::path& target, bool replace);
    static File draft_for(const std::filesystem::path& path, const std::filesystem::path& target);
    static void remove_stale_draft(const std::filesystem::path& target);
    static std::optional<Identity> identity_of(const std::filesystem::path& name);
    int descriptor() const;
    void lock();
    void renew_lock();
    Identity identity() const;
    void require_at_target(Identity identity) const;
    bool has_name(const std::filesystem::path& name) const;
    [[noreturn]] void fail(std::string_view verb) const;

    std::filesystem::path path_;
    std::filesystem::path target_; ///< Absolute. For a writer, what `path_` led to when it was opened.
    std::filesystem::path draft_;
    Existing existing_ = Existing::refuse;
    Identity original_; ///< The only file that Existing::replace may replace.
    std::shared_ptr<OpenFile> open_;
};

/// Whether these bytes start as a run file does.
bool is_run_file(std::string_view bytes);

} // namespace replay
