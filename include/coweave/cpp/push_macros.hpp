// Hides the macros of other libraries that have the same name as something in these headers, or in
// the standard headers that they include. Each header includes this file first and pop_macros.hpp
// last, so the program has its macros back afterwards. Neither has an include guard.

// Qt
#pragma push_macro("signals")
#undef signals
#pragma push_macro("slots")
#undef slots
#pragma push_macro("forever")
#undef forever

// windows.h and X11
#pragma push_macro("min")
#undef min
#pragma push_macro("max")
#undef max
#pragma push_macro("Yield")
#undef Yield

// curses.h and term.h
#pragma push_macro("box")
#undef box
#pragma push_macro("clear")
#undef clear
#pragma push_macro("erase")
#undef erase
#pragma push_macro("lines")
#undef lines
#pragma push_macro("move")
#undef move
#pragma push_macro("timeout")
#undef timeout

// complex.h, tcl.h and linux/netfilter
#pragma push_macro("I")
#undef I
#pragma push_macro("panic")
#undef panic
#pragma push_macro("bytes")
#undef bytes
