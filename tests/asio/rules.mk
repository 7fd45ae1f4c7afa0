# <coweave/asio.hpp> on the installed Boost, and on Boost 1.81, which has cancellation slots. Debian's
# packages of the two conflict, so the second is only unpacked.

ASIO_TESTS := $(BUILD)/tests/asio
ASIO_COMPILE = $(CXX) -std=c++20 -O0 $(WARNINGS) -Iinclude $< $(STATIC) $(SYSTEM_LIBS) -o $@

$(ASIO_TESTS)/boost-1.81/unpacked:
	@mkdir -p $(@D)
	@cd $(@D) && apt-get download -qq libboost1.81-dev && dpkg -x ./*.deb . && rm ./*.deb
	@touch $@

$(ASIO_TESTS)/asio $(ASIO_TESTS)/example: $(ASIO_TESTS)/%: tests/asio/%.cpp $(wildcard tests/c/*.h) $(HEADERS) $(STATIC)
	@mkdir -p $(@D)
	@$(ASIO_COMPILE)

$(ASIO_TESTS)/slots: tests/asio/asio.cpp $(wildcard tests/c/*.h) $(HEADERS) $(STATIC) $(ASIO_TESTS)/boost-1.81/unpacked
	@$(ASIO_COMPILE) -fsanitize=address -DNEEDS_SLOTS -isystem $(@D)/boost-1.81/usr/include

.PHONY: test-asio
test-all: test-asio
test-asio: $(addprefix $(ASIO_TESTS)/,asio slots example)
	@for program in $^; do $$program || exit; done
