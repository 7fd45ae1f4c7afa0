/* What the gateway needs of the system, and is not the same on Unix and Windows. */
#ifndef SYSTEM_H
#define SYSTEM_H

#include <coweave.h>
#include <stdbool.h>

#ifdef __MINGW32__
#define LIKE_PRINTF(text, first) __attribute__((format(gnu_printf, text, first)))
#else
#define LIKE_PRINTF(text, first) __attribute__((format(printf, text, first)))
#endif

#ifdef _WIN32
#define SIGHUP SIGBREAK /* Ctrl-Break reloads the script. */
#define flockfile _lock_file
#define funlockfile _unlock_file
#define gmtime_r(time, parts) ((void)(parts), gmtime(time)) /* Its result is the thread's own. */
#endif

/* Sets up the process for serving many clients. */
void prepare_process(void);

/* A pool's threads block signals, and a child of os.execute would inherit that. This task gives its
 * thread the mask that prepare_process found. */
int restore_signal_mask(void *unused);

/* Whether the client has finished sending, and whether it has reset the connection too. */
enum ending { STILL_SENDING, FINISHED, RESET };
enum ending client_ending(cw_stream *stream);

/* Otherwise the kernel queues megabytes, and asks for more only when a third of them has gone. */
int limit_unsent_bytes(cw_stream *stream, int limit);

bool is_ipv6_address(const char *text);

#endif
