/* Common headers that define macros with ordinary names. */
#include <Python.h>

#include <X11/Xlib.h>
#include <X11/Xutil.h>
#include <complex.h>
#include <elf.h>
#include <glib.h>
#include <linux/fs.h>
#include <linux/input.h>
#include <linux/netlink.h>
#include <locale.h>
#include <sys/ptrace.h>
#include <termios.h>

#ifdef __cplusplus
#define bytes(type) (sizeof(type) * 8) /* as xt_sctp.h does, which is not C++ */
#include <lua.hpp>
#else
#include <lauxlib.h>
#include <linux/netfilter/xt_sctp.h>
#endif

#include <curses.h>
#include <term.h>

/* Qt is too large to install for five macros, and windows.h is for another system. */
#define signals public
#define slots
#define emit
#define foreach(variable, container) for (variable : container)
#define forever for (;;)

#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define interface struct
#define small char
#define near
#define far
#define IN
#define OUT
#define Yield()

/* curses.h leaves these out in C++, and older ones did not. */
#ifndef move
#define move(y, x) wmove(stdscr, y, x)
#define clear() wclear(stdscr)
#define erase() werase(stdscr)
#endif
