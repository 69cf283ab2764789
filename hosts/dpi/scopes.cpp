// The functions of svdpi.h that need a simulation, and those that the code of c_text.hpp calls.
#include "hosts/dpi/dpi_code.hpp"
#include "hosts/include/svdpi.h"

namespace replay::dpi {

// NOLINTBEGIN(readability-identifier-naming): the standard gives the names.
extern "C" {

const char* svDpiVersion() { return "1800-2005"; }

svScope svGetScope() { return DpiCode::current() == nullptr ? nullptr : DpiCode::current()->scope(); }

svScope svSetScope(svScope scope) {
    return DpiCode::current() == nullptr ? nullptr
                                         : std::exchange(DpiCode::current()->scope(), static_cast<Scope*>(scope));
}

const char* svGetNameFromScope(svScope scope) {
    return scope == nullptr ? nullptr : static_cast<Scope*>(scope)->shown_name.c_str();
}

svScope svGetScopeFromName(const char* name) {
    return DpiCode::current() == nullptr || name == nullptr ? nullptr : DpiCode::current()->find_scope(name);
}

int svPutUserData(svScope scope, void* key, void* data) {
    if (scope == nullptr) return -1;
    static_cast<Scope*>(scope)->data[key] = data;
    return 0;
}

void* svGetUserData(svScope scope, void* key) {
    return scope == nullptr ? nullptr : static_cast<Scope*>(scope)->data[key];
}

/// A line would make the log of a design differ from that of any edited one.
int svGetCallerInfo(const char** /*file*/, int* /*line*/) { return 0; }

/// An import whose thread is disabled never goes on.
int svIsDisabledState() { return 0; }
void svAckDisabledState() {}

int svGetTime(svScope /*scope*/, svTimeVal* time) {
    const std::optional<std::uint64_t> now = DpiCode::current() == nullptr ? std::nullopt : DpiCode::current()->time();
    if (!now || time == nullptr) return -1;
    time->high = static_cast<std::uint32_t>(*now >> word_bits);
    time->low = static_cast<std::uint32_t>(*now);
    time->real = static_cast<double>(*now);
    return 0;
}

int svGetTimePrecision(svScope /*scope*/, std::int32_t* precision) {
    constexpr int second = 15;
    if (DpiCode::current() == nullptr || precision == nullptr) return -1;
    *precision = static_cast<std::int32_t>(DpiCode::current()->precision()) - second;
    return 0;
}

/// That of the times that svGetTime() gives.
int svGetTimeUnit(svScope scope, std::int32_t* unit) { return svGetTimePrecision(scope, unit); }

void replay_dpi_export(unsigned long long key, void** arguments, void* result) {
    DpiCode::current()->call_export(key, arguments, result);
}

void replay_dpi_exit(int status) {
    if (DpiCode::current() != nullptr) DpiCode::current()->exit(status);
}

void replay_dpi_freed(void* pointer) {
    if (DpiCode::current() != nullptr) DpiCode::current()->note_freed(pointer);
}
}
// NOLINTEND(readability-identifier-naming)

} // namespace replay::dpi
