# How the libraries are linked on FreeBSD, whose LLVM tools take the same options as Linux's.

include packaging/systems/linux.mk

SYSTEM_LIBS := -lpthread -lm
# A dump walks through the library's frames, which here get no tables by default.
RUSTC_ARGUMENTS := -- -C force-unwind-tables=yes
# Before FreeBSD 14, `environ` is the program's to define.
NO_UNDEFINED :=

# The system's plain objcopy and readelf may be those of another project, which lack options that we need.
ifeq ($(origin OBJCOPY),file)
OBJCOPY := llvm-objcopy
endif
READELF ?= llvm-readelf
export OBJCOPY READELF
