/* What the servers and the client of the network benchmarks share. */
#pragma once
#include "../peers/http.h"

/* The buffer is larger than a message, so that a short read shows the socket to be drained. */
enum { ECHO_LENGTH = 64 << 10, ECHO_BUFFER = 128 << 10 };
