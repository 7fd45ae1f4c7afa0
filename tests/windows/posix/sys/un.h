/* Lets a test of Unix sockets compile. See ../unistd.h. */
#include <sys/socket.h>

#include <afunix.h>
