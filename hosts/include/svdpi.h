/* The C side of SystemVerilog's direct programming interface, as replay has it. IEEE 1800, annexes H and I, gives the
   names and their meaning. The deprecated functions of SystemVerilog 3.1a are left out. */
#ifndef INCLUDED_SVDPI
#define INCLUDED_SVDPI

#include <inttypes.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Headers that other simulators generate put these before their declarations. */
#ifndef DPI_DLLISPEC
#define DPI_DLLISPEC
#endif
#ifndef DPI_DLLESPEC
#define DPI_DLLESPEC
#endif

typedef uint8_t svScalar;
typedef svScalar svBit;
typedef svScalar svLogic;
#define sv_0 0
#define sv_1 1
#define sv_z 2
#define sv_x 3

/* These two are shared with vpi_user.h. */
#ifndef VPI_VECVAL
#define VPI_VECVAL
typedef struct t_vpi_vecval {
    uint32_t aval, bval;
} s_vpi_vecval, *p_vpi_vecval;
#endif
#ifndef VPI_TIME
#define VPI_TIME
typedef struct t_vpi_time {
    int32_t type;
    uint32_t high, low;
    double real;
} s_vpi_time, *p_vpi_time;
#define vpiScaledRealTime 1
#define vpiSimTime 2
#define vpiSuppressTime 3
#endif

typedef s_vpi_time svTimeVal;
#define sv_scaled_real_time vpiScaledRealTime
#define sv_sim_time vpiSimTime

/* A packed value is an array of these, the least significant first. */
typedef uint32_t svBitVecVal;
typedef s_vpi_vecval svLogicVecVal;
#define SV_PACKED_DATA_NELEMS(width) (((width) + 31) / 32)
#define SV_MASK(bits) (~(0xffffffffu << (bits)))
#define SV_GET_UNSIGNED_BITS(value, bits) ((bits) == 32 ? (value) : (value) & SV_MASK(bits))
#define SV_GET_SIGNED_BITS(value, bits) \
    ((bits) == 32 ? (value) : ((value) >> ((bits) - 1) & 1) ? (value) | ~SV_MASK(bits) : (value) & SV_MASK(bits))

typedef void* svScope;
typedef void* svOpenArrayHandle;

const char* svDpiVersion(void);

/* One bit of a packed value, or up to 32. */
svBit svGetBitselBit(const svBitVecVal* from, int bit);
svLogic svGetBitselLogic(const svLogicVecVal* from, int bit);
void svPutBitselBit(svBitVecVal* to, int bit, svBit value);
void svPutBitselLogic(svLogicVecVal* to, int bit, svLogic value);
void svGetPartselBit(svBitVecVal* to, const svBitVecVal* from, int first, int width);
void svGetPartselLogic(svLogicVecVal* to, const svLogicVecVal* from, int first, int width);
void svPutPartselBit(svBitVecVal* to, svBitVecVal value, int first, int width);
void svPutPartselLogic(svLogicVecVal* to, svLogicVecVal value, int first, int width);

/* Dimension 0 of an open array is its packed part. */
int svLeft(svOpenArrayHandle array, int dimension);
int svRight(svOpenArrayHandle array, int dimension);
int svLow(svOpenArrayHandle array, int dimension);
int svHigh(svOpenArrayHandle array, int dimension);
int svIncrement(svOpenArrayHandle array, int dimension);
int svSize(svOpenArrayHandle array, int dimension);
int svDimensions(svOpenArrayHandle array);
void* svGetArrayPtr(svOpenArrayHandle array);
int svSizeOfArray(svOpenArrayHandle array);

/* Each way to an element of an open array comes for one, two, three and any number of indices. */
#define REPLAY_FOR_INDICES(result, start, end, ...)            \
    result start##end(__VA_ARGS__, int i, ...);                \
    result start##1##end(__VA_ARGS__, int i);                  \
    result start##2##end(__VA_ARGS__, int i, int j);           \
    result start##3##end(__VA_ARGS__, int i, int j, int k)
REPLAY_FOR_INDICES(void*, svGetArrElemPtr, , svOpenArrayHandle array);
REPLAY_FOR_INDICES(svBit, svGetBitArrElem, , svOpenArrayHandle array);
REPLAY_FOR_INDICES(svLogic, svGetLogicArrElem, , svOpenArrayHandle array);
REPLAY_FOR_INDICES(void, svPutBitArrElem, , svOpenArrayHandle array, svBit value);
REPLAY_FOR_INDICES(void, svPutLogicArrElem, , svOpenArrayHandle array, svLogic value);
REPLAY_FOR_INDICES(void, svGetBitArrElem, VecVal, svBitVecVal* to, svOpenArrayHandle array);
REPLAY_FOR_INDICES(void, svGetLogicArrElem, VecVal, svLogicVecVal* to, svOpenArrayHandle array);
REPLAY_FOR_INDICES(void, svPutBitArrElem, VecVal, svOpenArrayHandle array, const svBitVecVal* from);
REPLAY_FOR_INDICES(void, svPutLogicArrElem, VecVal, svOpenArrayHandle array, const svLogicVecVal* from);
#undef REPLAY_FOR_INDICES

svScope svGetScope(void);
svScope svSetScope(svScope scope);
const char* svGetNameFromScope(svScope scope);
svScope svGetScopeFromName(const char* name);
int svPutUserData(svScope scope, void* key, void* data);
void* svGetUserData(svScope scope, void* key);

int svGetCallerInfo(const char** file, int* line);
int svIsDisabledState(void);
void svAckDisabledState(void);
int svGetTime(svScope scope, svTimeVal* time);
int svGetTimeUnit(svScope scope, int32_t* unit);
int svGetTimePrecision(svScope scope, int32_t* precision);

#ifdef __cplusplus
}
#endif

#endif
