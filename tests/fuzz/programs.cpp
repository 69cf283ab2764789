// What is read of a GPU program: its device code, its recording, and a trail.
#include "hosts/program/bisect/bisect.hpp"
#include "models/program/code_object.hpp"
#include "tests/fuzz/fuzz.hpp"
#include "tools/commands/program/commands.hpp"

namespace replay::fuzz {
namespace {

/// The campaign records it, and makes the seeds' trail of it.
std::string intact_recording() {
    return std::filesystem::path(std::getenv("REPLAY_FUZZ_RUN")).replace_filename("program.ckpt");
}

} // namespace

void test_code(std::string_view bytes) {
    for (const auto& [name, kernel] : program::read_code_object(bytes, "gfx942").kernels) {
        const std::vector<program::Parameter> three{{0, 8}, {8, 8}, {16, 4}};
        const program::Signature signature(name, kernel.has_parameters ? kernel.parameters : three);
        require(signature.arguments.size() == (kernel.has_parameters ? kernel.parameters : three).size(),
                "each parameter is an argument");
    }
}

void test_program(std::string_view bytes) {
    const std::string path = scratch_file("program.ckpt", bytes);
    switch (Digest::of(bytes).low % 8) {
    case 0: attempt(program::info_command(), {{"RUN", path}}); break;
    case 1: attempt(program::log_command(), {{"RUN", path}, {"--all", ""}}); break;
    case 2: attempt(program::show_command(), {{"RUN", path}}); break;
    case 3: attempt(program::show_command(), {{"RUN", path}, {"NAME", "buffer2"}}); break;
    case 4: attempt(program::bisect_command(), {{"RUN", path}, {"OTHER", intact_recording()}, {"--json", ""}}); break;
    case 5:
        attempt(program::bisect_command(), {{"RUN", path}, {"OTHER", intact_recording()}, {"--tolerance", "1ulp"}});
        break;
    default: attempt(program::bisect_command(), {{"RUN", intact_recording()}, {"OTHER", path}});
    }
}

void test_trail(std::string_view bytes) {
    const program::Recording a(File::open_to_read(intact_recording()));
    const program::Recording b(File::open_to_read(intact_recording() + ".other"));
    Observer silent;
    program::bisect({.a = a, .b = &b, .trails = {program::Trail(scratch_file("trail", bytes))}}, silent);
}

} // namespace replay::fuzz
