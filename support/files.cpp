#include "support/files.hpp"

#include "support/error.hpp"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <sstream>

namespace replay {

namespace fs = std::filesystem;

std::string read_file(const fs::path& path) {
    const std::ifstream file(path, std::ios::binary);
    if (!file) throw Error("cannot read {}: {}", path.string(), std::strerror(errno));
    if (fs::is_directory(path)) throw Error("cannot read {}: it is a folder", path.string());
    std::ostringstream bytes;
    bytes << file.rdbuf();
    return std::move(bytes).str();
}

void write_file(const fs::path& path, std::string_view bytes) {
    const TemporaryFolder folder(fs::absolute(path).parent_path());
    const fs::path draft = folder.path() / "draft";
    std::ofstream file(draft, std::ios::binary);
    file << bytes;
    file.close();
    if (!file) throw Error("cannot write {}: {}", path.string(), std::strerror(errno));
    std::error_code failure;
    fs::rename(draft, path, failure);
    if (failure) throw Error("cannot write {}: {}", path.string(), failure.message());
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
    std::string name = (parent / "replay-XXXXXX").string();
    if (mkdtemp(name.data()) == nullptr) throw Error("cannot write in {}: {}", parent.string(), std::strerror(errno));
    path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

} // namespace replay
