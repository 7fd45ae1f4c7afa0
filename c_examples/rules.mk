# The examples that run on the loop. `make example-NAME` builds one, as build/examples/NAME.

EXAMPLES = $(BUILD)/examples
EXAMPLE_FLAGS = -std=c11 -D_GNU_SOURCE $(CFLAGS) $(WARNINGS)
GATEWAY = $(EXAMPLES)/gateway
GATEWAY_SOURCES := $(wildcard c_examples/gateway/*.c)
GATEWAY_INPUTS = $(GATEWAY_SOURCES) $(wildcard c_examples/gateway/*.h) $(BUILD)/lua-host.stamp \
	$(TLS_STATIC)
# -rdynamic lets scripts load C modules.
GATEWAY_BUILD = $(EXAMPLE_FLAGS) $(LUA_HOST_CFLAGS) $(GATEWAY_SOURCES) $(LDFLAGS) -rdynamic \
	$(TLS_STATIC) $(LUA_HOST_LIBS) -o $@

.PHONY: gateway demo-gateway
.PRECIOUS: $(EXAMPLES)/%

all: gateway
gateway: $(GATEWAY)
example-%: $(EXAMPLES)/%
	@:

$(GATEWAY): $(GATEWAY_INPUTS)
	@mkdir -p $(@D)
	@$(CC) $(GATEWAY_BUILD)

# The other libraries that an example needs, by their names for pkg-config.
%/postgres: PACKAGES = libpq
%/downloads: PACKAGES = libcurl
%/tls_echo: PACKAGES = openssl
%/glib: PACKAGES = glib-2.0

define build_example
@mkdir -p $(@D)
@flags=$(if $(PACKAGES),$$(pkg-config --cflags --libs $(PACKAGES))) && $(CC) $(EXAMPLE_FLAGS) \
	-Iinclude $(filter %.c,$^) $(LDFLAGS) $(filter $(TLS_STATIC),$^) $(STATIC) $$flags $(SYSTEM_LIBS) -o $@
endef

$(EXAMPLES)/%: c_examples/%.c $(HEADERS) $(STATIC)
	$(build_example)
$(EXAMPLES)/proxy: $(TLS_STATIC)
$(EXAMPLES)/postgres: $(wildcard c_examples/postgres/*) $(HEADERS) $(STATIC)
	$(build_example)

demo: demo-gateway
demo-gateway: $(GATEWAY) $(EXAMPLES)/gateway_demo
	@$(EXAMPLES)/gateway_demo $(GATEWAY) c_examples/gateway/handler.lua

# Draws the README's picture again, from a run of the demo.
.PHONY: trace-picture
trace-picture: $(GATEWAY) $(EXAMPLES)/gateway_demo
	$(EXAMPLES)/gateway_demo $(GATEWAY) c_examples/gateway/handler.lua $(BUILD)/trace.json >/dev/null
	scripts/draw_trace.py $(BUILD)/trace.json docs/trace.svg
