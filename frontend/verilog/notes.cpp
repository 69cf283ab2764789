// CBOR, unlike JSON, carries paths and strings that are not UTF-8.
#include "frontend/verilog/notes.hpp"

#include "support/files.hpp"

#include <nlohmann/json.hpp>

namespace replay {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Sources, top, files, file_lists, include_dirs, library_dirs, defines, parameters,
                                   data_dir, texts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dimension, left, right, packed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Place, file, line, code)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(VariableNote, place, scope, dimensions, lowest, ascending, is_net, temporary,
                                   pulled_up, is_signed, packed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ScopeNote, path, module, place, texts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(FormatPart, text, specifier)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Load::Run, address, count, digits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Load, memory, runs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Site, kind, place, format, ending, reason, load)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Notes, lines, scopes, variables, sites, warnings, files_read, unroll_limit)

namespace {

void save(const std::filesystem::path& path, const nlohmann::json& value) {
    std::string bytes;
    nlohmann::json::to_cbor(value, bytes);
    write_file(path, bytes);
}

nlohmann::json load(const std::filesystem::path& path) { return nlohmann::json::from_cbor(read_file(path)); }

} // namespace

void write_sources(const std::filesystem::path& folder, const Sources& sources) {
    save(folder / sources_file, sources);
}
Sources read_sources(const std::filesystem::path& folder) { return load(folder / sources_file).get<Sources>(); }
void write_notes(const std::filesystem::path& folder, const Notes& notes) { save(folder / notes_file, notes); }
Notes read_notes(const std::filesystem::path& folder) { return load(folder / notes_file).get<Notes>(); }

} // namespace replay
