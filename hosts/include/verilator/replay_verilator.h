/* What a program that replay-verilator has built shares with libreplay-verilator.so, which it loads as it runs. It is
   plain C, so that the program may come from any compiler and C++ library. */
#ifndef REPLAY_VERILATOR_H
#define REPLAY_VERILATOR_H

#include <stddef.h>
#include <stdint.h>

/* The library's one function returns a ReplayLibrary. Its name changes whenever anything here does. */
#define REPLAY_VERILATOR_ENTRY replay_verilator_1

struct ReplayImport {
    const char* name;
    void* function;
};

/* All that replay-verilator has left of the sources and the flags. */
struct ReplayDesign {
    const char* library;
    const char* bytes; /* A design file. */
    size_t size;
    const char* const* files;           /* Its source files, as the command line named them. */
    const struct ReplayImport* imports; /* Up to one with no name. Null if the design has no DPI. */
    int time_unit;                      /* As a power of ten of seconds, as is the next. */
    int time_precision;
    int starts_at_zero; /* Whatever randReset() says. */
    int flushes;        /* After each print. */
    int trace_depth;
    int trace_max_array;
    int traces_underscores;
};

struct ReplayStart {
    const char* const* arguments; /* Up to a null. */
    uint64_t seed;
    int reset; /* As for randReset(). */
};

enum ReplayEvent { REPLAY_FINISH, REPLAY_STOP, REPLAY_FATAL };

/* The library calls these with `model`. */
struct ReplayHarness {
    void* model;
    void (*start)(void* model, struct ReplayStart* start);
    uint64_t (*time)(void* model);
    void (*report)(void* model, enum ReplayEvent event, const char* file, int line, const char* text);
    /* The ports, in the order of the design's pins. */
    void* inputs;
    void* outputs;
};

/* A signal within the design, as the harness has it. */
struct ReplaySignal {
    void* bytes;
    /* While this is set, the bytes are of use to the system's calls only after `touch`. */
    volatile int is_cold;
};

struct ReplayModel;
struct ReplayTrace;

/* An error is reported as REPLAY_FATAL. */
struct ReplayLibrary {
    int (*main)(int count, char** arguments); /* Of replay-verilator itself. */

    struct ReplayModel* (*create)(const struct ReplayDesign* design, const struct ReplayHarness* harness);
    void (*destroy)(struct ReplayModel* model);
    void (*eval)(struct ReplayModel* model, uint64_t time);
    void (*final)(struct ReplayModel* model);
    /* UINT64_MAX if no delay is under way. */
    uint64_t (*next_time)(struct ReplayModel* model);
    /* For a design with no inputs, which has been compiled to need no harness. */
    void (*run_alone)(struct ReplayModel* model);

    /* If it `may_cool`, the harness calls `touch` whenever it names the signal and finds it cold. */
    struct ReplaySignal* (*expose)(struct ReplayModel* model, const char* name, size_t size, int may_cool);
    void (*touch)(struct ReplayModel* model, struct ReplaySignal* signal);

    /* Null, after a warning, if the file cannot be written. */
    struct ReplayTrace* (*open_trace)(const char* path, int is_fst, int precision);
    /* Adds the signals in each of the scopes, such as "TOP.cpu", down so many levels. With no scope before the null,
       it adds all. Every model comes before the first dump. */
    void (*add_to_trace)(struct ReplayTrace* trace, struct ReplayModel* model, const char* name,
                         const char* const* scopes, const int* levels);
    void (*dump)(struct ReplayTrace* trace, uint64_t time);
    void (*flush_trace)(struct ReplayTrace* trace);
    void (*close_trace)(struct ReplayTrace* trace);
};

#endif
