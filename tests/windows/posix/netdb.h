/* Winsock has all of this header in one. */
#include <sys/socket.h>
