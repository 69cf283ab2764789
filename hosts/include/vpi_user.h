/* The part of Verilog's procedural interface that replay has: what a testbench such as cocotb needs. IEEE 1800, clauses
   36 to 38 and annexes K and M, gives the names, their numbers and their meaning. */
#ifndef VPI_USER_H
#define VPI_USER_H

#include <inttypes.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t PLI_INT32;
typedef uint32_t PLI_UINT32;
typedef char PLI_BYTE8;
typedef PLI_UINT32* vpiHandle;

/* Kinds of object */
#define vpiConstant 7
#define vpiIntegerVar 25
#define vpiIterator 27
#define vpiModule 32
#define vpiNet 36
#define vpiNetBit 37
#define vpiParameter 41
#define vpiRealVar 47
#define vpiReg 48
#define vpiRegBit 49
#define vpiCallback 107
#define vpiNetArray 114
#define vpiRange 115
#define vpiRegArray 116
#define vpiGenScope 134
#define vpiPackage 600
#define vpiLongIntVar 610
#define vpiShortIntVar 611
#define vpiIntVar 612
#define vpiByteVar 614
#define vpiStringVar 616
#define vpiStructVar 618

/* Relations, beside those kinds */
#define vpiLeftRange 79
#define vpiRightRange 83
#define vpiInternalScope 92
#define vpiVariables 100
#define vpiMember 742
#define vpiInstance 745

/* Properties */
#define vpiUndefined (-1)
#define vpiType 1
#define vpiName 2
#define vpiFullName 3
#define vpiSize 4
#define vpiDefName 9
#define vpiTimePrecision 12
#define vpiDefFile 15
#define vpiScalar 17
#define vpiVector 18
#define vpiConstType 40
#define vpiSigned 65
#define vpiPacked 630

/* Kinds of constant */
#define vpiRealConst 2
#define vpiBinaryConst 3
#define vpiStringConst 6

/* These two are shared with svdpi.h. */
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

typedef struct t_vpi_value {
    PLI_INT32 format;
    union {
        PLI_BYTE8* str;
        PLI_INT32 integer;
        double real;
    } value;
} s_vpi_value, *p_vpi_value;
#define vpiBinStrVal 1
#define vpiIntVal 6
#define vpiRealVal 7
#define vpiStringVal 8
#define vpiSuppressVal 13

/* Ways to put a value */
#define vpiNoDelay 1
#define vpiInertialDelay 2
#define vpiForceFlag 5
#define vpiReleaseFlag 6

typedef struct t_cb_data {
    PLI_INT32 reason;
    PLI_INT32 (*cb_rtn)(struct t_cb_data*);
    vpiHandle obj;
    p_vpi_time time;
    p_vpi_value value;
    PLI_INT32 index;
    PLI_BYTE8* user_data;
} s_cb_data, *p_cb_data;
#define cbValueChange 1
#define cbReadWriteSynch 6
#define cbReadOnlySynch 7
#define cbNextSimTime 8
#define cbAfterDelay 9
#define cbStartOfSimulation 11
#define cbEndOfSimulation 12

typedef struct t_vpi_vlog_info {
    PLI_INT32 argc;
    PLI_BYTE8** argv;
    PLI_BYTE8* product;
    PLI_BYTE8* version;
} s_vpi_vlog_info, *p_vpi_vlog_info;

typedef struct t_vpi_error_info {
    PLI_INT32 state;
    PLI_INT32 level;
    PLI_BYTE8* message;
    PLI_BYTE8* product;
    PLI_BYTE8* code;
    PLI_BYTE8* file;
    PLI_INT32 line;
} s_vpi_error_info, *p_vpi_error_info;
#define vpiError 3 /* A level, */
#define vpiRun 3   /* and a state. */

#define vpiFinish 67

vpiHandle vpi_handle(PLI_INT32 relation, vpiHandle from);
vpiHandle vpi_handle_by_name(PLI_BYTE8* name, vpiHandle scope);
vpiHandle vpi_handle_by_index(vpiHandle object, PLI_INT32 index);
vpiHandle vpi_iterate(PLI_INT32 relation, vpiHandle from);
vpiHandle vpi_scan(vpiHandle iterator);
PLI_INT32 vpi_free_object(vpiHandle object);

PLI_INT32 vpi_get(PLI_INT32 property, vpiHandle object);
PLI_BYTE8* vpi_get_str(PLI_INT32 property, vpiHandle object);
void vpi_get_value(vpiHandle object, p_vpi_value value);
vpiHandle vpi_put_value(vpiHandle object, p_vpi_value value, p_vpi_time delay, PLI_INT32 flags);
void vpi_get_time(vpiHandle object, p_vpi_time time);

vpiHandle vpi_register_cb(p_cb_data callback);
PLI_INT32 vpi_remove_cb(vpiHandle callback);

PLI_INT32 vpi_control(PLI_INT32 operation, ...);
PLI_INT32 vpi_get_vlog_info(p_vpi_vlog_info info);
PLI_INT32 vpi_chk_error(p_vpi_error_info error);

/* A module defines this, and ends it with a null. */
extern void (*vlog_startup_routines[])(void);

#ifdef __cplusplus
}
#endif

#endif
