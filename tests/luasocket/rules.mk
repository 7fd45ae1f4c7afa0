# coweave.socket and coweave.ngx against what they imitate, and under Debian's client libraries.
# Each target ends in a Lua's version. tests/lua/suite has the tests that need no other software.

# Installing these would replace `luajit`, so they are only unpacked.
OPENRESTY_PACKAGES := libluajit2-5.1-2 libnginx-mod-http-lua libnginx-mod-http-ndk lua-nginx-redis \
	lua-resty-core lua-resty-lrucache
OPENRESTY = $(abspath $(BUILD))/tests/openresty
$(BUILD)/tests/openresty/unpacked:
	@rm -rf $(@D) && mkdir -p $(@D)
	@cd $(@D) && apt-get -qq -o APT::Sandbox::User="$$(id -un)" download $(OPENRESTY_PACKAGES) && \
		for package in *.deb; do dpkg --extract "$$package" . || exit; done
	@touch $@

LUASOCKET_INPUTS = $(BUILD)/lib/lua/%/coweave.so $(call lua_tls_module,%) $(BUILD)/tests/openresty/unpacked \
	$(BUILD)/tests/tls/files/made
LUASOCKET_SETUP = $(call use_lua,$*) ulimit -n 4096; export CERTIFICATES=$(CERTIFICATES) \
	LUA_CPATH='$(<D)/?.so;;' \
	LUA_PATH='tests/luasocket/?.lua;;/usr/share/lua/5.1/?.lua;$(OPENRESTY)/usr/share/lua/5.1/?.lua';
test-luasocket-5.5 test-client-libraries-5.5: $(call lua_needs,5.5)

test-all: $(LUA_VERSIONS:%=test-luasocket-%)
test-luasocket-%: $(LUASOCKET_INPUTS)
	@$(LUASOCKET_SETUP) tests/luasocket/compare luasocket lua$* lua$(*:5.5=5.4)
	@$(LUASOCKET_SETUP) tests/cooperate/with-servers redis \
		tests/luasocket/compare openresty lua$* $(OPENRESTY)
	@$(LUASOCKET_SETUP) lua$* tests/lua/main.lua tests/luasocket/tls.lua

# The two that differ most. The others have the target too, but CI has no time for them.
test-all: test-client-libraries-5.4 test-client-libraries-jit
test-client-libraries-%: $(LUASOCKET_INPUTS)
	@$(LUASOCKET_SETUP) tests/cooperate/with-servers 'redis nginx' \
		lua$* tests/lua/main.lua tests/luasocket/clients.lua
	@$(LUASOCKET_SETUP) tests/cooperate/with-servers nginx \
		sh -c 'lua$* tests/luasocket/fetch.lua "https://127.0.0.1:$$NGINX_PORT/0"' | grep -qP '\t200\t5$$'
