# Installing, uninstalling, and the archives of a release.

PREFIX ?= /usr/local
# Relative to PREFIX, or an absolute path inside it.
LIBDIR = lib

INSTALL_PREFIX = $(if $(word 2,$(PREFIX)),$(error PREFIX must have no space),$(abspath $(PREFIX)))
INSTALL_ROOT = $(INSTALL_PREFIX:/=)
INSTALL_LIB = $(patsubst $(INSTALL_ROOT)/%,%,$(abspath $(if $(filter /%,$(LIBDIR)),,$(INSTALL_ROOT)/)$(LIBDIR)))
DEST = $(DESTDIR)$(INSTALL_ROOT)$(if $(filter /%,$(INSTALL_LIB)),$(error LIBDIR must be inside PREFIX))
DEST_LIB = $(DEST)/$(INSTALL_LIB)
TYPES = $(DEST)/share/coweave/types

# The BSDs' `install` makes no folders, and reads no pipe.
# $(call make_room,PATH)
make_room = (umask 022 && mkdir -p "$$(dirname "$1")") && rm -f "$1"
# $(call install_file,MODE,FILE,PATH)
install_file = $(call make_room,$3) && install -m $1 $2 "$3"

# $(call install_filled,TEMPLATE,PATH below the library folder)
install_filled = $(call make_room,$(DEST_LIB)/$2) && \
	sed -e 's|@PREFIX@|$(INSTALL_ROOT)|' -e 's|@LIB@|$(INSTALL_LIB)|' -e 's|@VERSION@|$(VERSION)|' \
	-e 's|@SYSTEM_LIBS@|$(SYSTEM_LIBS)|' -e 's|@TLS_SYSTEM_LIBS@|$(TLS_SYSTEM_LIBS)|' \
	-e 's|@LUA_NAME@|lua$(LUA)|' -e 's|@STACK_PROBES@|$(STACK_PROBES)|' \
	-e 's|@RUN_PATH@|$(PROGRAM_RUN_PATH)|' -e 's| *$$||' -e '/^Libs.private:$$/d' \
	packaging/$1.in >"$(DEST_LIB)/$2" && chmod 644 "$(DEST_LIB)/$2"

# $(call install_library,NAME)
define install_library
	$(call install_file,644,$(BUILD)/lib/$1.a,$(DEST_LIB)/$1.a)
	$(call install_file,755,$(BUILD)/lib/$(call versioned,$1,0),$(DEST_LIB)/$(call versioned,$1,$(VERSION)))
	ln -sf $(call versioned,$1,$(VERSION)) "$(DEST_LIB)/$(call versioned,$1,0)"
	ln -sf $(call versioned,$1,0) "$(DEST_LIB)/$1.$(SO)"
endef

.PHONY: install install-core install-cooperate install-tls install-lua install-lua-tls uninstall dist dist-rock

install: install-core install-lua install-tls install-lua-tls $(if $(COOPERATE_PRODUCTS),install-cooperate)

install-core: $(STATIC) $(SHARED)
	for header in $(HEADERS); do $(call install_file,644,$$header,$(DEST)/$$header) || exit; done
	$(call install_file,644,scripts/coweave-gdb.py,$(DEST)/share/coweave/coweave-gdb.py)
	$(call install_library,libcoweave)
	$(call install_filled,coweave.pc,pkgconfig/coweave.pc)
	$(call install_filled,coweave-config.cmake,cmake/coweave/coweave-config.cmake)
	$(call install_filled,coweave-config-version.cmake,cmake/coweave/coweave-config-version.cmake)
	install -m 644 packaging/coweave-targets.cmake "$(DEST_LIB)/cmake/coweave"

install-cooperate: $(COOPERATE_STATIC) $(COOPERATE_SHARED) install-core
	$(call install_library,libcoweave-cooperate)
	$(call install_filled,coweave-cooperate.pc,pkgconfig/coweave-cooperate.pc)

install-tls: $(TLS_STATIC) $(TLS_SHARED) install-core
	$(call install_library,libcoweave-tls)
	$(call install_filled,coweave-tls.pc,pkgconfig/coweave-tls.pc)

install-lua: $(call lua_products,$(LUA)) install-core
	$(call install_library,libcoweave-lua$(LUA))
	$(call install_filled,coweave-lua.pc,pkgconfig/coweave-lua$(LUA).pc)
	$(call install_file,755,$(BUILD)/lib/lua/$(LUA)/coweave.so,$(DEST_LIB)/lua/$(LUA:jit=5.1)/coweave.so)
	$(call install_file,644,lua_bridge/types/coweave.lua,$(TYPES)/coweave.lua)
	for name in ngx socket; do $(call install_file,644,lua_bridge/types/coweave/$$name.lua,$(TYPES)/coweave/$$name.lua) \
		|| exit; done

install-lua-tls: $(call lua_tls_module,$(LUA)) install-lua install-tls
	$(call install_file,755,$<,$(DEST_LIB)/lua/$(LUA:jit=5.1)/coweave/tls.so)
	$(call install_file,644,lua_bridge/types/coweave/tls.lua,$(TYPES)/coweave/tls.lua)

# Every Lua's bridge goes, since none works without the core. It builds nothing.
INSTALLED_NAMES := coweave coweave-cooperate coweave-tls $(LUA_VERSIONS:%=coweave-lua%)
INSTALLED_MODULES := $(sort $(addprefix lua/,$(LUA_VERSIONS:jit=5.1)))
uninstall:
	rm -rf "$(DEST)/include/coweave" "$(DEST)/share/coweave" "$(DEST_LIB)/cmake/coweave"
	rm -f $(patsubst %,"$(DEST)/%",$(wildcard include/coweave.*))
	for name in $(INSTALLED_NAMES); do rm -f "$(DEST_LIB)/pkgconfig/$$name.pc" \
		$(patsubst %,"$(DEST_LIB)/lib$${name}%",.a .$(SO) $(call versioned,,0) $(call versioned,,$(VERSION))) \
		|| exit; done
	rm -f $(INSTALLED_MODULES:%="$(DEST_LIB)/%/coweave.so") $(INSTALLED_MODULES:%="$(DEST_LIB)/%/coweave/tls.so")
	for folder in $(INSTALLED_MODULES:=/coweave) $(INSTALLED_MODULES) lua cmake pkgconfig; do \
		[ ! -d "$(DEST_LIB)/$$folder" ] || [ -n "$$(ls -A "$(DEST_LIB)/$$folder")" ] || \
		rmdir "$(DEST_LIB)/$$folder" || exit; done

# Both archives hold the last commit.
RELEASE := coweave-$(VERSION)
dist:
	@mkdir -p $(BUILD)/dist
	git archive --prefix=$(RELEASE)/ -o $(BUILD)/dist/$(RELEASE).tar.gz HEAD

dist-rock: dist
	sed -e 's|^version = .*|version = "$(VERSION)-1"|' \
		-e 's|^source = .*|source = { url = "$(RELEASE).tar.gz", dir = "$(RELEASE)" }|' \
		coweave-scm-1.rockspec >$(BUILD)/dist/$(RELEASE)-1.rockspec
	cd $(BUILD)/dist && zip --quiet --filesync $(RELEASE)-1.src.rock $(RELEASE)-1.rockspec $(RELEASE).tar.gz
