// A harness may call exit() anywhere, and go on using its models from the destructors of static objects.
#pragma once

#include <functional>

namespace replay::verilator {

/// Later work comes first.
void at_exit(const void* owner, std::function<void()> work);
void not_at_exit(const void* owner);

// If DPI code calls exit(), that first ends only the import, so that the cycle can be completed and recorded.
bool exit_is_under_way();
/// Returns if it is not.
void go_on_with_exit();

} // namespace replay::verilator
