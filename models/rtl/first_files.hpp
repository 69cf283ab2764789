#pragma once

#include "models/rtl/initial_images.hpp"
#include "support/file_access.hpp"

namespace replay {

/// Gives the design's Invocation the files that time zero reads and those that it is likely to read later. These, and
/// those that it had, come from the disk if they are there and not `fixed`. Throws Error if time zero reads a file that
/// is out of reach.
void store_first_files(PlacedDesign& design, InitialImages& images, const FileAccess& access, FileContents fixed);

} // namespace replay
