# libcoweave-cooperate. `make test-cooperate-FLAVOUR-NAME` runs one program, built in one way.

COOPERATE_TESTS := $(BUILD)/tests/cooperate
COOPERATE_TEST_INPUTS = $(wildcard tests/cooperate/*.h tests/cooperate/posix/*.h) tests/c/check.h $(HEADERS)
COOPERATE_LINK_static = $(COOPERATE_STATIC) $(STATIC) $(SYSTEM_LIBS)
COOPERATE_LINK_shared = -L$(BUILD)/lib -Wl,-rpath,$(abspath $(BUILD)/lib) -lcoweave-cooperate -lcoweave
COOPERATE_FLAGS_suite = -DIN_TASKS
COOPERATE_FLAGS_clients = $$(pkg-config --cflags --libs hiredis libpq libcurl libmariadb)

# $(call cooperate_flavour,NAME,C compiler,C++ compiler,flags,static or shared)
define cooperate_flavour
$$(COOPERATE_TESTS)/$1/%: tests/cooperate/%.c $$(COOPERATE_TEST_INPUTS) $$(COOPERATE_PRODUCTS) $$(STATIC)
	@mkdir -p $$(@D)
	@$2 -std=c11 $$(CFLAGS) $4 $$(WARNINGS) -D_GNU_SOURCE -Iinclude $$< $$(COOPERATE_FLAGS_$$*) \
		$$(COOPERATE_LINK_$5) -o $$@
$$(COOPERATE_TESTS)/$1/%: tests/cooperate/%.cpp $$(COOPERATE_TEST_INPUTS) $$(COOPERATE_PRODUCTS) $$(STATIC)
	@mkdir -p $$(@D)
	@$3 -std=c++17 $4 $$(WARNINGS) -Iinclude $$< $$(COOPERATE_LINK_$5) -o $$@
.PRECIOUS: $$(COOPERATE_TESTS)/$1/%
test-cooperate-$1-%: $$(COOPERATE_TESTS)/$1/%
	@$$(RUN) $$<
endef

$(eval $(call cooperate_flavour,static,$(CC),$(CXX),,static))
$(eval $(call cooperate_flavour,fortified,$(CC),$(CXX),-O1 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2,shared))
# Clang links a sanitizer into the program. The static library then displaces its replacements, and the
# shared one comes after them.
$(eval $(call cooperate_flavour,asan,clang,clang++,-O0 -fsanitize=address,static))
$(eval $(call cooperate_flavour,asanshared,clang,clang++,-O0 -fsanitize=address,shared))
$(eval $(call cooperate_flavour,tsan,clang,clang++,-O0 -fsanitize=thread,static))

# After a fork from a task, ThreadSanitizer no longer sees that a switch orders the child's accesses.
test-cooperate-tsan-inside: export CHECK_EXCLUDED := $() a_forked_child_is_outside_and_may_enter_again $()

# Valgrind's own descriptors have made the kernel's table large from the start.
test-cooperate-valgrind-inside: export CHECK_EXCLUDED := \
	$() select_keeps_to_its_sets_when_more_descriptors_are_opened_meanwhile $()
test-cooperate-valgrind-%: $(COOPERATE_TESTS)/static/%
	@UNDER_VALGRIND=1 $(VALGRIND) $<

$(COOPERATE_TESTS)/threads: tests/cooperate/suite.c $(COOPERATE_TEST_INPUTS)
	@mkdir -p $(@D)
	@$(CC) -std=c11 $(CFLAGS) $(WARNINGS) -D_GNU_SOURCE $< -lpthread -o $@

.PHONY: test-cooperate test-cooperate-all $(addprefix test-cooperate-,threads rust linking clients lua)
test-cooperate-threads: $(COOPERATE_TESTS)/threads
	@$(RUN) $<
test-cooperate-rust:
	$(CARGO) test --locked --package coweave-cooperate
test-cooperate-linking: $(COOPERATE_PRODUCTS) $(STATIC) $(COOPERATE_TESTS)/fortified/suite
	@CC='$(CC)' tests/cooperate/linking $(BUILD)

test-cooperate-clients: $(COOPERATE_TESTS)/static/clients $(COOPERATE_TESTS)/asanshared/clients
	@tests/cooperate/with-servers 'redis postgres mariadb nginx' sh -c \
		'$(word 2,$^) && $(VALGRIND) $<'

# A host that never names the library itself, linked as pkg-config says.
$(COOPERATE_TESTS)/lua-host: tests/lua/interpreter.c $(BUILD)/lib/libcoweave-lua5.4.a $(COOPERATE_STATIC) $(STATIC)
	@mkdir -p $(@D)
	@clang -fsanitize=address -Iinclude -Wl,-u,cw_cooperate $^ $$(pkg-config --cflags --libs lua5.4) \
		$(SYSTEM_LIBS) -o $@
test-cooperate-lua: $(COOPERATE_TESTS)/lua-host $(COOPERATE_SHARED) \
		$(BUILD)/lib/lua/5.4/coweave.so $(BUILD)/lib/lua/jit/coweave.so
	@VALGRIND='$(VALGRIND)' tests/cooperate/with-servers redis tests/cooperate/lua $(BUILD)

test-cooperate: test-cooperate-threads test-cooperate-rust test-cooperate-fortified-suite \
	$(addprefix test-cooperate-static-,suite inside cancellation locks allocator cpp example)
test-cooperate-all: test-cooperate-linking test-cooperate-clients test-cooperate-lua test-cooperate-tsan-inside \
	$(foreach flavour,asan valgrind,$(addprefix test-cooperate-$(flavour)-,suite inside cancellation)) \
	$(addprefix test-cooperate-asanshared-,suite inside)

test: $(if $(COOPERATE_PRODUCTS),test-cooperate)
test-all: test-cooperate-all
# These install the library, and must not build it at the same time as another target does.
test-install test-packaging: $(COOPERATE_PRODUCTS)
# The thread's state is found by assembly, which differs for each processor.
test-aarch64: aarch64-test-cooperate-static-inside
aarch64-test-cooperate-static-inside: aarch64-cross-libraries
