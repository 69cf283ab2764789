#include "runtime/cpu/host_compiler.hpp"
#include "runtime/shared_library.hpp"
#include "support/compile_cache.hpp"
#include "support/files.hpp"
#include "support/parallel.hpp"

#include <atomic>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstdlib>
#include <format>
#include <optional>
#include <set>
#include <sys/stat.h>
#include <unistd.h>

namespace replay::test {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

class Variable {
public:
    Variable(const char* name, const std::string& value) : name_(name) {
        if (const char* before = std::getenv(name)) before_ = before;
        setenv(name, value.c_str(), 1);
    }
    ~Variable() { before_ ? setenv(name_, before_->c_str(), 1) : unsetenv(name_); }
    Variable(const Variable&) = delete;
    Variable& operator=(const Variable&) = delete;

private:
    const char* name_;
    std::optional<std::string> before_;
};

/// A cache of its own, with room for three entries.
struct Cache {
    TemporaryFolder above;
    fs::path folder = above.path() / "caches" / "replay";
    fs::path own = folder / std::format("user-{}", geteuid());
    Variable place{"REPLAY_CACHE", folder.string() + "/"};
    Variable size{"REPLAY_CACHE_SIZE", "3500"};

    static std::string object_of(const std::string& recipe) { return std::format("{:1000}", recipe); }

    /// Whether it had to be made.
    static bool makes(const std::string& recipe) {
        bool made = false;
        const std::string object = compile_cache::get(recipe, [&] {
            made = true;
            return object_of(recipe);
        });
        CHECK(object == object_of(recipe));
        return made;
    }

    std::set<fs::path> files() const {
        std::set<fs::path> found;
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
            if (entry.is_regular_file()) found.insert(entry.path());
        }
        return found;
    }

    void wait_an_hour() const {
        for (const fs::path& file : files())
            fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
    }
};

} // namespace

TEST_CASE_METHOD(Cache, "the cache makes an entry once, and again if it is damaged") {
    CHECK(!compile_cache::has("a"));
    CHECK(makes("a"));
    CHECK(compile_cache::has("a"));
    CHECK(!makes("a"));
    const fs::path entry = *files().begin();
    const std::string whole = read_file(entry);
    makes("b");
    const std::string other = read_file(entry == *files().begin() ? *files().rbegin() : *files().begin());

    // A kill leaves any of the first few.
    for (const std::string& damaged : {std::string(), whole.substr(0, 31), whole.substr(0, 1000), whole.substr(0, 1031),
                                       "A" + whole.substr(1), whole + "\n", other}) {
        write_file(entry, damaged);
        fs::permissions(entry, fs::perms::owner_read | fs::perms::owner_write);
        CHECK(makes("a"));
        CHECK(!makes("a"));
    }
    fs::resize_file(entry, std::uint64_t{1} << 36);
    CHECK(makes("a"));
    fs::remove(entry);
    REQUIRE(mkfifo(entry.c_str(), S_IRWXU) == 0);
    CHECK(makes("a"));
    CHECK(files().size() == 2);
}

TEST_CASE_METHOD(Cache, "the cache drops what was used longest ago, and nothing that is not its own") {
    makes("a");
    const fs::path foreign = folder / "0123456789abcdef0123456789abcdef";
    write_file(foreign, std::string(5000, 'x'));
    for (const char* recipe : {"b", "c", "a", "d"}) {
        wait_an_hour();
        makes(recipe);
    }
    CHECK(!compile_cache::has("b"));
    for (const char* recipe : {"a", "c", "d"}) CHECK(!makes(recipe));
    CHECK(fs::exists(foreign));

    SECTION("when another machine's clock is ahead") {
        for (const fs::path& file : files())
            fs::last_write_time(file, fs::last_write_time(file) + std::chrono::hours(9));
        CHECK(makes("e"));
        CHECK(!makes("e"));
        CHECK(files().size() == 4);
    }
    SECTION("all of it, with a size of 0") {
        const Variable none("REPLAY_CACHE_SIZE", "0");
        CHECK(makes("a"));
        CHECK(files() == std::set{foreign});
    }
    SECTION("and refuses a size that is none") {
        const Variable wrong("REPLAY_CACHE_SIZE", "lots");
        CHECK_THROWS_WITH(makes("a"), "REPLAY_CACHE_SIZE takes a size, such as 500M or 1.5G, not 'lots'");
    }
}

TEST_CASE_METHOD(Cache, "the cache trusts nothing that others can write") {
    const mode_t mask = umask(0);
    makes("a");
    umask(mask);
    const fs::path entry = *files().begin();
    CHECK(entry.parent_path() == folder);
    CHECK(fs::status(folder).permissions() == fs::perms::owner_all);
    CHECK(fs::status(entry).permissions() == (fs::perms::owner_read | fs::perms::owner_write));

    SECTION("an entry") {
        fs::permissions(entry, fs::perms::group_write, fs::perm_options::add);
        CHECK(makes("a"));
    }
    SECTION("the folder") {
        fs::permissions(folder, fs::perms::all);
        CHECK(makes("a"));
        CHECK(!makes("a"));
        CHECK(files() == std::set{entry, own / entry.filename()});
        CHECK(fs::status(own).permissions() == fs::perms::owner_all);

        fs::permissions(own, fs::perms::others_write, fs::perm_options::add);
        CHECK(!compile_cache::has("a"));
        CHECK_THROWS_WITH(makes("a"), ContainsSubstring("other users can write to the compile cache " + own.string()));
        fs::remove_all(own);
        fs::create_directory_symlink(above.path(), own);
        CHECK_THROWS_WITH(makes("a"), ContainsSubstring("cannot create the compile cache " + own.string()));
    }
    SECTION("a folder that takes the place of the one that was checked") {
        compile_cache::get("b", [&] {
            fs::rename(folder, above.path() / "moved");
            fs::create_directory(folder);
            return object_of("b");
        });
        CHECK(files().empty());
    }
}

TEST_CASE_METHOD(Cache, "the cache trusts nothing that another user owns") {
    makes("a");
    const auto give_away = [](const fs::path& path) { return chown(path.c_str(), geteuid() + 1, -1) == 0; };
    if (!give_away(*files().begin())) SKIP("only root can give a file to another user");
    CHECK(makes("a"));
    REQUIRE(give_away(folder));
    CHECK(makes("a"));
    CHECK(!makes("a"));
    REQUIRE(give_away(own));
    CHECK_THROWS_WITH(makes("a"), ContainsSubstring("other users can write"));
}

TEST_CASE_METHOD(Cache, "users of the cache do not mind each other's trimming, or its deletion") {
    std::atomic<int> wrong = 0;
    parallel_for(2000, 8, [&](std::size_t item, unsigned) {
        const std::string recipe = std::to_string(item * item % 11);
        if (compile_cache::get(recipe, [&] { return object_of(recipe); }) != object_of(recipe)) ++wrong;
    });
    CHECK(wrong == 0);
    CHECK(files().size() <= 3);

    const std::string object = compile_cache::get("a", [&] {
        fs::remove_all(folder);
        return object_of("a");
    });
    CHECK(object == object_of("a"));
}

TEST_CASE("a library from memory is never taken for an earlier one that would not unload") {
    const HostCompiler compiler(HostIsa{});
    for (const int number : {1, 2}) {
        // With g++, the static variable of an inline function pins its library.
        const std::string source = std::format(
            R"(inline int& at{0}() {{ static int n = {0}; return n; }} extern "C" int get() {{ return at{0}(); }})",
            number);
        const SharedLibrary library = SharedLibrary::from_bytes(compiler.build({.units = {source}}));
        int (*get)() = library["get"];
        CHECK(get() == number);
    }
    CHECK_THROWS_WITH(SharedLibrary::from_bytes("no library"), ContainsSubstring("cannot load the compiled code"));
}

} // namespace replay::test
