#pragma once

#include <format>
#include <stdexcept>

namespace replay {

/// Something that the user can put right. The message names the cause; the program prints it and exits with 2.
class Error : public std::runtime_error {
public:
    template <typename... Args>
    explicit Error(std::format_string<Args...> text, Args&&... args)
        : std::runtime_error(std::vformat(text.get(), std::make_format_args(args...))) {}
};

} // namespace replay
