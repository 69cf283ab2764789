# The rules that each model's makefile includes. Its variables have the names that they have under Verilator.

LINK ?= $(CXX)
OPT_FAST ?= -Os

CPPFLAGS += -I. -MMD -I$(VERILATOR_ROOT)/include -I$(VERILATOR_ROOT)/include/vltstd -DVERILATOR=1 -faligned-new
CPPFLAGS += $(foreach name,COVERAGE SC TIMING TRACE TRACE_FST TRACE_VCD TRACE_SAIF VPI,-DVM_$(name)=$(VM_$(name)))
CPPFLAGS += $(OPT) $(USER_CPPFLAGS) $(VM_USER_CFLAGS)
LDFLAGS += $(USER_LDFLAGS) $(VM_USER_LDFLAGS)
LDLIBS += $(USER_LDLIBS) $(VM_USER_LDLIBS) -pthread -ldl

VPATH += .. $(VERILATOR_ROOT)/include

VM_FAST += $(VM_CLASSES_FAST) $(VM_SUPPORT_FAST)
VM_SLOW += $(VM_CLASSES_SLOW) $(VM_SUPPORT_SLOW)
VK_OBJS += $(addsuffix .o,$(VM_FAST) $(VM_SLOW))
VK_USER_OBJS = $(addsuffix .o,$(VM_USER_CLASSES))
VK_GLOBAL_OBJS = $(addsuffix .o,$(VM_GLOBAL_FAST) $(VM_GLOBAL_SLOW))

$(VM_PREFIX)__ALL.a lib$(VM_PREFIX).a: $(VK_OBJS)
	$(RM) $@
	$(AR) -rcs $@ $^

libverilated.a: $(VK_GLOBAL_OBJS)
	$(RM) $@
	$(AR) -rcs $@ $^

lib$(VM_PREFIX): lib$(VM_PREFIX).a libverilated.a $(VM_PREFIX)__ALL.a
.PHONY: default lib$(VM_PREFIX)

ifneq ($(VM_DEFAULT_RULES),0)
%.o: %.cpp
	$(OBJCACHE) $(CXX) $(OPT_FAST) $(CXXFLAGS) $(CPPFLAGS) -c -o $@ $<

# They do nothing in a cycle.
$(VK_GLOBAL_OBJS): %.o: %.cpp $(VM_PREFIX).mk
	$(OBJCACHE) $(CXX) $(CXXFLAGS) $(CPPFLAGS) -c -o $@ $<
endif

-include $(wildcard *.d)
