// x86-64 code for the process machine's commonest bundles, which spares them the interpreter's choice of what to do.
// It leaves the words that kernels/machine/bundles.inc would, and hands every other bundle back to that.
#pragma once

#include "support/bits.hpp"

#include <string>

namespace replay::kernels {

/// Appends a RunBundles to `bytes`. `words` start with machine::Tables.
void assemble_bundles(const Word* words, std::string& bytes);

} // namespace replay::kernels
