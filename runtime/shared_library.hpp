#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>

namespace replay {

/// A library that is loaded at run time, so that the program starts on machines without it.
class SharedLibrary {
public:
    /// Loads the first of these that can be. Throws Error, with the reason for the first, if none can.
    explicit SharedLibrary(std::span<const std::string> candidates);

    /// Loads a library from memory, so that nothing on any disk can change it or take it away.
    static SharedLibrary from_bytes(std::string_view bytes);

    /// Converts to a pointer to any function.
    struct Symbol {
        void* address;
        template <typename Function>
        operator Function*() const {
            return reinterpret_cast<Function*>(address);
        }
    };
    /// Throws Error if there is no such symbol.
    Symbol operator[](const char* name) const;
    /// The file that has this symbol, with its links followed.
    std::filesystem::path file_of(const char* name) const;

private:
    SharedLibrary() = default;

    std::shared_ptr<void> handle_;
};

} // namespace replay
