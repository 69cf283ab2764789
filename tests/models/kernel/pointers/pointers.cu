// A mesh in device memory that points at its fields. As in CUDA, a pointer follows the memory, not the name, in a swap.
struct Mesh {
    double* first;
    double* middle;
    const unsigned* ids;
};
__constant__ double* fixed;

__global__ void link(Mesh* mesh, double* u, double* v, unsigned* ids, int instance) {
    *mesh = {u, v + 2, ids};
    ids[0] = instance + 1;
}

__global__ void step(const Mesh* mesh, double* u) {
    mesh->first[0] += mesh->ids[0];
    mesh->middle[0] += 10;
    u[1] += 100;
    fixed[0] += 1;
}
