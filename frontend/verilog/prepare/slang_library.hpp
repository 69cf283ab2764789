// For the functions that take the place of slang's own in its shared library.
#pragma once

#include <algorithm>
#include <cstring>
#include <dlfcn.h>
#include <slang/diagnostics/Diagnostics.h>
#include <utility>
#include <vector>

namespace slang::ast {

/// The function that `own` has replaced.
template <typename Function>
Function* in_library(Function* own) {
    Dl_info symbol{};
    dladdr(reinterpret_cast<void*>(own), &symbol);
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, symbol.dli_sname));
}

/// In the Itanium ABI, a pointer to a member function that is not virtual starts with its address.
template <typename Plain, typename Member>
Plain* member_in_library(Member own) {
    Plain* plain = nullptr;
    std::memcpy(static_cast<void*>(&plain), static_cast<const void*>(&own), sizeof plain);
    return in_library(plain);
}

template <typename Result, typename Class, typename... Arguments>
auto* in_library(Result (Class::*own)(Arguments...) const) {
    return member_in_library<Result(const Class*, Arguments...)>(own);
}

template <typename Result, typename Class, typename... Arguments>
auto* in_library(Result (Class::*own)(Arguments...)) {
    return member_in_library<Result(Class*, Arguments...)>(own);
}

/// While the innermost of these lives, slang's elaborator reports none of its errors.
class Excuse {
public:
    Excuse(std::initializer_list<DiagCode> codes) : codes_(codes), outer_(std::exchange(innermost, this)) {}
    Excuse(const Excuse&) = delete;
    Excuse& operator=(const Excuse&) = delete;
    ~Excuse() { innermost = outer_; }

    bool was_needed() const { return was_needed_; }
    static bool covers(DiagCode code) {
        if (innermost == nullptr || std::ranges::count(innermost->codes_, code) == 0) return false;
        return innermost->was_needed_ = true;
    }

private:
    static inline Excuse* innermost = nullptr;
    std::vector<DiagCode> codes_;
    Excuse* outer_;
    bool was_needed_ = false;
};

} // namespace slang::ast
