// Reads and writes what lies within the design: by name, through old pointers, and with the system's calls.
#include "Vsoc.h"
#include "Vsoc___024root.h"

#define INSIDE(name) top->rootp->soc__DOT__##name

template <typename Model>
static void run(Model* top, int cycles) {
    for (int i = 0; i < 2 * cycles; ++i) {
        top->clk = !top->clk;
        top->eval();
    }
    std::printf("%08x %010" PRIx64 " %d %d\n", top->sum, INSIDE(total), INSIDE(at),
                INSIDE(lane__BRA__1__KET____DOT__count));
}

int main() {
    Vsoc* const top = new Vsoc;
    INSIDE(code)[4] = 77;
    top->rootp->clk = 0;
    top->eval();
    run(top, 5);
    INSIDE(total) = 0x1200000034;
    INSIDE(lane__BRA__1__KET____DOT__count) = 1;
    run(top, 50);

    std::vector<SData> image(8192);
    for (size_t i = 0; i < image.size(); ++i) image[i] = static_cast<SData>(i * 40503);
    std::FILE* const file = std::tmpfile();
    std::fwrite(image.data(), sizeof(SData), image.size(), file);
    std::rewind(file);
    std::printf("read %zu\n", std::fread(&INSIDE(code)[0], sizeof(SData), image.size(), file));
    run(top, 300);

    CData* const disk = INSIDE(disk).data();
    auto& ram = INSIDE(ram);
    for (int round = 0; round < 6; ++round) {
        run(top, 200);
        const int at = INSIDE(at);
        std::printf("%d %08x\n", disk[(at - 1) * 1000], ram[at - 2][1]);
        std::memset(disk + (at + 3) * 1000, round + 1, 20000);
        ram[at + 5][2] = 33;
        ram[341][1] ^= 0x8000; // It lies in two pages.
        run(top, 2);
        std::printf("%d\n", disk[at * 1000]);
        if (round == 3) INSIDE(pc) = 330;
    }
    std::exit(0);
}
