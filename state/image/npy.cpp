#include "state/image/npy.hpp"

#include "support/error.hpp"
#include "support/text/numbers.hpp"

#include <algorithm>
#include <cstring>

namespace replay {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

/// What follows a key of the header's dictionary.
std::string_view value_of(std::string_view header, std::string_view key) {
    const std::size_t start = header.find_first_not_of("'\": ", std::min(header.find(key), header.size()) + key.size());
    if (start == header.npos) throw Error("its header has no '{}'", key);
    return header.substr(start);
}

void read_type(std::string_view header, Element& array) {
    const std::string_view rest = value_of(header, "descr");
    if (rest.starts_with('[')) throw Error("it is a structured array; save each field as an array of its own");
    const std::string_view type = rest.substr(0, rest.find_first_of("'\""));
    const auto is = [&](char kind, std::string_view sizes) {
        return type.size() == 3 && type[1] == kind && sizes.find(type[2]) != sizes.npos;
    };
    if (!is('f', "248") && !is('i', "1248") && !is('u', "1248") && !is('b', "1"))
        throw Error("its dtype is '{}', which is no integer or real number of up to 64 bits", type.substr(0, 16));
    array.numeric = type[1] == 'f'   ? Numeric::real
                    : type[1] == 'i' ? Numeric::signed_integer
                                     : Numeric::unsigned_integer;
    array.width = 8 * static_cast<std::uint32_t>(type[2] - '0');
}

void read_shape(std::string_view header, std::size_t file_size, Element& array) {
    std::string_view rest = value_of(header, "shape");
    if (!rest.starts_with('(') || rest.find(')') == rest.npos) throw Error("its header has no shape");
    rest = rest.substr(1, rest.find(')') - 1);
    array.depth = 1;
    for (std::size_t start = 0; (start = rest.find_first_not_of(", L", start)) != rest.npos;) {
        const std::size_t end = std::min(rest.find_first_of(", L", start), rest.size());
        const std::optional<std::uint64_t> extent = parse_count(rest.substr(start, end - start));
        if (!extent) throw Error("its header has no shape");
        if (*extent == 0) throw Error("its array is empty");
        if (*extent > file_size / array.depth) throw Error("it is cut short");
        array.shape.push_back(*extent);
        array.depth *= *extent;
        start = end;
    }
    if (array.shape.empty()) array.shape = {1};
}

} // namespace

bool is_npy(std::string_view start) { return start.starts_with(npy_magic); }

// NumPy ends its header with "), }", and npy_bytes() does not.
const OutputKind npy_file{.name = "a .npy file", .matches = is_npy, .can_be_written_again = [](std::string_view start) {
                              return start.substr(0, start.find('}') + 1).ends_with(", )}");
                          }};

NpyArray read_npy(std::string_view bytes) {
    if (bytes.starts_with("PK")) throw Error("it is an .npz archive; save one array with numpy.save");
    if (!is_npy(bytes) || bytes.size() < 12) throw Error("it is not a .npy file, as numpy.save writes them");
    const int version = static_cast<unsigned char>(bytes[6]);
    if (version < 1 || version > 3) throw Error("it has version {} of the format, and only 1 to 3 are read", version);
    const std::size_t start = version == 1 ? 10 : 12;
    std::size_t length = 0;
    std::memcpy(&length, bytes.data() + 8, start - 8);
    if (length > bytes.size() - start) throw Error("it is cut short");
    const std::string_view header = bytes.substr(start, length);
    const std::string_view data = bytes.substr(start + length);

    NpyArray npy;
    Element& array = npy.array;
    read_type(header, array);
    read_shape(header, bytes.size(), array);
    const std::size_t size = array.width / 8;
    if (data.size() < array.depth * size) throw Error("it is cut short");
    if (data.size() > array.depth * size) throw Error("it has more bytes than its one array needs");

    npy.words.resize(array.words());
    char* const entries = reinterpret_cast<char*>(npy.words.data());
    if (value_of(header, "fortran_order").starts_with("True")) {
        for (std::uint64_t entry = 0; entry < array.depth; ++entry) {
            std::uint64_t stored = 0;
            std::uint64_t rest = entry;
            for (std::size_t axis = array.shape.size(); axis-- > 0; rest /= array.shape[axis])
                stored = stored * array.shape[axis] + rest % array.shape[axis];
            std::memcpy(entries + entry * size, data.data() + stored * size, size);
        }
    } else {
        data.copy(entries, data.size());
    }
    if (value_of(header, "descr").starts_with('>')) {
        for (std::size_t first = 0; first < data.size(); first += size)
            std::reverse(entries + first, entries + first + size);
    }
    return npy;
}

std::string npy_bytes(const Element& array, std::span<const Word> words) {
    constexpr std::size_t before_header = 10;
    constexpr std::size_t alignment = 64;
    std::string header = std::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': (",
                                     array.width == 8 ? '|' : '<', numpy_type(array)[0], array.width / 8);
    for (const std::uint64_t extent : array.shape) header += std::format("{}, ", extent);
    header += ")}";
    header.append(alignment - 1 - (before_header + header.size()) % alignment, ' ').push_back('\n');
    std::string bytes = std::string(npy_magic) + '\1' + '\0' + static_cast<char>(header.size()) +
                        static_cast<char>(header.size() >> 8) + header;
    return bytes.append(reinterpret_cast<const char*>(words.data()), array.depth * array.width / 8);
}

std::string numpy_type(const Element& array) {
    const char* const kind = array.numeric == Numeric::real             ? "float"
                             : array.numeric == Numeric::signed_integer ? "int"
                                                                        : "uint";
    return std::format("{}{}", kind, array.width);
}

} // namespace replay
