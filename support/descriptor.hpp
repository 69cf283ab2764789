#pragma once

#include <filesystem>
#include <string>
#include <unistd.h>
#include <utility>

namespace replay {

/// Owns the result of open() or the like, which may be a failure.
class Descriptor {
public:
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
    ~Descriptor() {
        if (number_ >= 0) close(number_);
    }

    explicit operator bool() const { return number_ >= 0; }
    int number() const { return number_; }
    /// Leads to the open file itself, whatever has become of its name.
    std::filesystem::path path() const { return "/proc/self/fd/" + std::to_string(number_); }
    int release() { return std::exchange(number_, -1); }

    /// False if the system takes only some, with the reason in errno.
    bool write_all(std::string_view bytes) const {
        while (!bytes.empty()) {
            const ssize_t count = write(number_, bytes.data(), bytes.size());
            if (count < 0) return false;
            bytes.remove_prefix(static_cast<std::size_t>(count));
        }
        return true;
    }

private:
    int number_;
};

} // namespace replay
