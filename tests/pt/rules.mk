# The stand-alone protothread headers and their examples. Only `codes` links the library.

PT := $(BUILD)/pt
PT_HEADERS := include/coweave/pt.h $(shell find include/coweave/pt include/coweave/classic -name '*.h')
PT_INPUTS := $(PT_HEADERS) tests/c/check.h $(wildcard tests/pt/*.h)
PT_FLAGS = $(WARNINGS) -Iinclude -I$(PT)
PT_BYTES := $(PT)/sample-v1-mixed.inc
PT_EXAMPLES := $(patsubst c_examples/protothreads/%.c,$(PT)/%,$(wildcard c_examples/protothreads/*.c))
PT_TESTS := $(addprefix $(PT)/,macros macros-goto macros-cxx macros-cxx-goto macros-alone services \
	classic classic-goto idioms idioms-goto idioms-cxx idioms-cxx-goto \
	save save-goto fuzz examples hosted hosted-lines codes)
PT_MACHINES := $(addprefix test-pt-,tcc sdcc arm avr powerpc)

.PHONY: test-pt test-pt-all test-pt-clang test-pt-fuzz $(PT_MACHINES)

test: test-pt
test-pt: $(PT_TESTS) $(PT_BYTES)
	for test in $(PT_TESTS); do $$test || exit; done
	tests/pt/dialects $(PT) '$(CC)' '$(CXX)'
	tests/pt/diagnostics $(CC)

test-all: test-pt-all
test-pt-all: test-pt-clang test-pt-fuzz $(PT_MACHINES)

test-pt-clang: $(PT_BYTES)
	tests/pt/dialects $(PT) clang clang++
	tests/pt/diagnostics clang
	for test in macros services classic idioms save; do for mode in '' -DCW_PT_COMPUTED_GOTO; do \
		clang -O1 $(PT_SANITIZE) $$mode $(PT_FLAGS) -Iinclude/coweave/classic tests/pt/$$test.c \
			-o $(PT)/sanitized && $(PT)/sanitized || exit; \
	done; done

PT_SANITIZE := -g -fsanitize=address,undefined -fno-sanitize-recover=all

# New inputs go to the first folder, so the committed files stay as they are.
test-pt-fuzz:
	rm -rf $(PT)/corpus && mkdir -p $(PT)/corpus
	clang -O1 $(PT_SANITIZE) -fsanitize=fuzzer -DLIBFUZZER $(PT_FLAGS) tests/pt/fuzz.c -o $(PT)/libfuzzer
	$(PT)/libfuzzer -seed=1 -runs=$(PT_FUZZ_RUNS) -max_len=512 -verbosity=0 -artifact_prefix=$(PT)/ \
		$(PT)/corpus tests/pt/format1 2>$(PT)/libfuzzer.log || { cat $(PT)/libfuzzer.log; exit 1; }
PT_FUZZ_RUNS ?= 200000

test-pt-powerpc: $(PT)/migrate
$(PT_MACHINES): test-pt-%: $(PT_BYTES)
	tests/pt/machines $(PT) $*

$(PT)/classic $(PT)/classic-goto: PT_FLAGS += -Iinclude/coweave/classic
$(PT)/examples: PT_FLAGS += -DEXAMPLES='"$(PT)"'
$(PT)/examples: | $(PT_EXAMPLES)

$(PT):
	mkdir -p $@

$(PT_EXAMPLES): $(PT)/%: c_examples/protothreads/%.c $(PT_HEADERS) | $(PT)
	$(CC) -std=c99 -Wpedantic $(CFLAGS) $(WARNINGS) -Iinclude $< -o $@

$(PT)/%: tests/pt/%.c $(PT_INPUTS) | $(PT)
	$(CC) $(CFLAGS) $(PT_FLAGS) $< -o $@

$(PT)/%-goto: tests/pt/%.c $(PT_INPUTS) | $(PT)
	$(CC) $(CFLAGS) $(PT_FLAGS) -DCW_PT_COMPUTED_GOTO $< -o $@

$(PT)/%-cxx: tests/pt/%.c $(PT_INPUTS) | $(PT)
	$(CXX) $(CXXFLAGS) $(PT_FLAGS) -xc++ $< -o $@

$(PT)/%-cxx-goto: tests/pt/%.c $(PT_INPUTS) | $(PT)
	$(CXX) $(CXXFLAGS) $(PT_FLAGS) -DCW_PT_COMPUTED_GOTO -xc++ $< -o $@

# With a copy of pt.h and no other file of the project.
$(PT)/macros-alone: tests/pt/macros.c $(PT_INPUTS) | $(PT)
	install -D -m 644 include/coweave/pt.h $(PT)/alone/coweave/pt.h
	$(CC) $(WARNINGS) -I$(PT)/alone $< -o $@

# The second as on a compiler with no __COUNTER__.
$(PT)/hosted $(PT)/hosted-lines: tests/pt/chips/hosted.c tests/pt/portable.c $(PT_INPUTS) $(PT_BYTES)
	$(CC) $(CFLAGS) $(PT_FLAGS) $(if $(filter %-lines,$@),-w -U__COUNTER__) $< -o $@

$(PT_BYTES): tests/pt/format1/sample-v1-mixed.cwpt | $(PT)
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

$(PT)/codes: tests/pt/codes.c tests/c/check.h $(HEADERS) $(STATIC) | $(PT)
	$(CC) $(CFLAGS) $(PT_FLAGS) $< $(STATIC) $(SYSTEM_LIBS) -o $@
