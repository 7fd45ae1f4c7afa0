# What GCC and Clang say of common mistakes with <coweave.hpp>.

.PHONY: test-cpp-messages
test-all: test-cpp-messages
test-cpp-messages:
	@tests/cpp_messages/run gcc g++
	@tests/cpp_messages/run clang clang++ -ferror-limit=0
