# How the libraries are linked on Linux, and on any system that uses ELF and the GNU tools' options.
# The other files of this folder set the same variables.

SO := so
# $(call versioned,libNAME,VERSION) is the file of that version of a shared library.
versioned = $1.so.$2
SYSTEM_LIBS := -lpthread -ldl -lm
TLS_SYSTEM_LIBS :=
RUSTC_ARGUMENTS :=
SEAL := scripts/seal
# The members of libcoweave.a. For RISC-V, scripts/seal cannot make the first smaller than the second.
CORE_OBJECTS := $(if $(filter riscv%,$(MACHINE)),,$(BUILD)/coroutines.o) $(BUILD)/coweave.o

# These make one object, of C files and of objects.
COMPILE_TOGETHER = $(CC) $(CFLAGS) -fPIC -fno-semantic-interposition -r -nostdlib
LINK_TOGETHER = $(LD) -r -z noexecstack

# nodelete: threads hold destructors that live in the library, so dlclose must not unmap it.
SHARED_FLAGS = -shared $(LDFLAGS) -Wl,-z,nodelete,-z,now,--gc-sections,-Bsymbolic-functions
# $(call library_flags,the name that programs will ask the loader for)
library_flags = $(SHARED_FLAGS) -Wl,-soname,$1
MODULE_FLAGS = $(SHARED_FLAGS)
NO_UNDEFINED := -Wl,-z,defs
ALLOW_UNDEFINED :=
# $(call run_path,FOLDER) has the loader look there, counted from the folder of the file that is linked.
run_path = -Wl,-rpath,'$$ORIGIN$1'
# $(call export_only,PATTERN,a scratch file)
export_only = $$(echo '{ global: $1; local: *; };' >$2)-Wl,--version-script=$2

# What pkg-config adds for a program. Without probes, a frame that is larger than a stack's guard can skip
# it. For some processors Clang has none and warns of the flag, which must not fail a build with -Werror.
STACK_PROBES = -fstack-clash-protection$(if $(filter aarch64% arm% riscv64%,$(MACHINE)), \
	-Wno-unused-command-line-argument)
PROGRAM_RUN_PATH :=
