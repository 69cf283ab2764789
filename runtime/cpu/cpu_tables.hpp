#pragma once

#include "kernels/device/launch.hpp"
#include "kernels/emit/kernel.hpp"
#include "state/image/tables.hpp"

#include <memory>

namespace replay {

/// The trace tables of a CPU engine. Each worker counts by itself, and only take() adds them up.
class CpuTables {
public:
    /// `limit` is EngineOptions::table_records.
    CpuTables(const kernels::Kernel& kernel, std::uint32_t lanes, unsigned workers, std::uint32_t limit);
    ~CpuTables();
    CpuTables(const CpuTables&) = delete;
    CpuTables& operator=(const CpuTables&) = delete;

    /// For a Launch of this worker.
    kernels::TableAccess tallies(unsigned worker);
    /// Empties this worker's buffers of records.
    void reduce(unsigned worker);
    Tables take();

private:
    class Counts;
    struct Worker {
        std::vector<std::unique_ptr<Counts>> tables;
        std::vector<kernels::TableBuffer> buffers;
    };
    std::vector<Worker> workers_;
    std::vector<std::uint32_t> cycles_left_;
};

} // namespace replay
