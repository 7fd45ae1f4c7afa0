# How the libraries are linked on macOS, with Apple's tools. linux.mk explains the variables.

# The oldest system that they run on. Cargo and the C compiler both read it.
MACOSX_DEPLOYMENT_TARGET ?= 11.0
export MACOSX_DEPLOYMENT_TARGET

SO := dylib
versioned = $1.$2.dylib
SYSTEM_LIBS :=
# The trusted certificates are in the keychain.
TLS_SYSTEM_LIBS := -framework Security -framework CoreFoundation
# A dump walks through the library's frames, which here get no tables by default.
RUSTC_ARGUMENTS := -- -C force-unwind-tables=yes
SEAL := scripts/seal-macho
# With -dead_strip, a program gets only the functions that it uses.
CORE_OBJECTS := $(BUILD)/coweave.o

# Without -g0, the compiler would go on to run dsymutil.
COMPILE_TOGETHER = $(LINK_TOGETHER) $(CFLAGS) -g0
LINK_TOGETHER = $(CC) -r -nostdlib -Wl,-keep_private_externs

# dlclose never unmaps a file that has thread-locals, which the core does.
SHARED_FLAGS = $(LDFLAGS) -g0 -Wl,-dead_strip,-headerpad_max_install_names
library_flags = -dynamiclib $(SHARED_FLAGS) -Wl,-install_name,@rpath/$1,-current_version,$(VERSION)
MODULE_FLAGS = -bundle $(SHARED_FLAGS) $(ALLOW_UNDEFINED)
NO_UNDEFINED :=
ALLOW_UNDEFINED := -Wl,-undefined,dynamic_lookup
run_path = -Wl,-rpath,@loader_path$1
export_only = -Wl,-exported_symbol,'_$1'

# Apple's compiler probes large frames by default.
STACK_PROBES :=
# The loader finds a library of this kind only on the program's run path.
PROGRAM_RUN_PATH := -Wl,-rpath,$${libdir}
