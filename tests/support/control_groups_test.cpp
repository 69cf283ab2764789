// The files are laid out as the kernel's documents on control groups give them.
#include "support/control_groups.hpp"
#include "support/files.hpp"

#include <catch2/catch_test_macros.hpp>
#include <climits>

namespace {

struct FakeGroups {
    replay::TemporaryFolder folder;
    replay::ControlGroups groups{.membership = folder.path() / "cgroup", .mounts = folder.path()};

    void put(const std::filesystem::path& name, std::string_view text) const {
        create_directories((folder.path() / name).parent_path());
        replay::write_file(folder.path() / name, text);
    }
};

} // namespace

TEST_CASE_METHOD(FakeGroups, "The tightest control group of version 2 counts, less what it has in use") {
    put("cgroup", "0::/slurm/job:1/step\n");
    put("slurm/job:1/step/memory.max", "max\n");
    put("slurm/job:1/step/cpu.max", "max 100000\n");
    CHECK(groups.free_memory() == UINT64_MAX);
    CHECK(groups.cores() == UINT_MAX);

    put("slurm/job:1/memory.max", "9000\n");
    put("slurm/job:1/memory.stat", "anon 1000\nfile 7000\nshmem 500\n");
    put("slurm/cpu.max", "250000 100000\n");
    CHECK(groups.free_memory() == 7500);
    CHECK(groups.cores() == 3);
    put("slurm/job:1/memory.high", "1200\n");
    CHECK(groups.free_memory() == 0);
}

TEST_CASE_METHOD(FakeGroups, "Control groups of version 1 count, also where a container mounts its own as the root") {
    put("cgroup", "5:cpuset:/other\n4:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n0::/\n");
    put("memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("cpu/cpu.cfs_quota_us", "-1\n");
    put("cpu/cpu.cfs_period_us", "100000\n");
    CHECK(groups.free_memory() == UINT64_MAX);
    CHECK(groups.cores() == UINT_MAX);

    put("memory/memory.limit_in_bytes", "9000\n");
    put("cpu/cpu.cfs_quota_us", "400000\n");
    CHECK(groups.free_memory() == 9000);
    CHECK(groups.cores() == 4);

    put("memory/docker/a/memory.limit_in_bytes", "5000\n");
    put("memory/docker/a/memory.stat", "rss 7\ntotal_cache 3000\ntotal_rss 1000\ntotal_shmem 0\n");
    put("cpu/docker/a/cpu.cfs_quota_us", "50000\n");
    put("cpu/docker/a/cpu.cfs_period_us", "100000\n");
    CHECK(groups.free_memory() == 4000);
    CHECK(groups.cores() == 1);
}
