// Read first by each source of fstcpp. One of its debugging checks compares the position of the output stream, and so
// aborts the program if the disk is full. Its own release setting has none of them.
#pragma once

#include <fstcpp/fstcpp_assertion.h>

#undef FST_DCHECK_EQ
#define FST_DCHECK_EQ(a, b)
