// NumPy's file of one array: "\x93NUMPY", two bytes of version, the header's length, a Python dictionary of 'descr',
// 'fortran_order' and 'shape', and the entries.
#pragma once

#include "state/image/layout.hpp"
#include "support/output_file.hpp"

namespace replay {

struct NpyArray {
    Element array;           ///< Its kind of number, width, shape and depth.
    std::vector<Word> words; ///< As in an image, whichever byte order and order of axes the file had.
};

bool is_npy(std::string_view start);
extern const OutputKind npy_file;

/// Throws Error unless these are the bytes of a whole array of integers, booleans or real numbers.
NpyArray read_npy(std::string_view bytes);

std::string npy_bytes(const Element& array, std::span<const Word> words);

/// "float32", as NumPy calls the type.
std::string numpy_type(const Element& array);

} // namespace replay
