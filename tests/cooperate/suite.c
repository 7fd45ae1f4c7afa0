/* The plain POSIX programs, gathered so that each flavour is linked once. See posix/harness.h. */
#include "posix/connections.h"
#include "posix/messages.h"
#include "posix/polling.h"
#include "posix/read_write.h"
#include "posix/system.h"
