// coweave for C++17, with cw::task under C++20. It is all in headers, over the C library.
//
// A call that fails throws std::system_error, and a cancelled wait throws cw::cancelled. Its last
// argument can change that:
//
//     channel.recv()                      parks the stackful task
//     channel.recv(cw::codes)             returns a cw::result, as under -fno-exceptions
//     co_await channel.recv(cw::async)    suspends the cw::task
//
// Names in `detail`, and those that end in an underscore, are private.
#ifndef COWEAVE_HPP
#define COWEAVE_HPP

#include "coweave/cpp/channel.hpp"
#include "coweave/cpp/connection_pool.hpp"
#include "coweave/cpp/file.hpp"
#include "coweave/cpp/future.hpp"
#include "coweave/cpp/gather.hpp"
#include "coweave/cpp/generator.hpp"
#include "coweave/cpp/group.hpp"
#include "coweave/cpp/inspect.hpp"
#include "coweave/cpp/locks.hpp"
#include "coweave/cpp/loop.hpp"
#include "coweave/cpp/lowlevel.hpp"
#include "coweave/cpp/net.hpp"
#include "coweave/cpp/offload.hpp"
#include "coweave/cpp/parallel.hpp"
#include "coweave/cpp/path.hpp"
#include "coweave/cpp/process.hpp"
#include "coweave/cpp/resource_pool.hpp"
#include "coweave/cpp/rwlock.hpp"
#include "coweave/cpp/scope.hpp"
#include "coweave/cpp/select.hpp"
#include "coweave/cpp/select_cases.hpp"
#include "coweave/cpp/signals.hpp"
#include "coweave/cpp/simulation.hpp"
#include "coweave/cpp/this_task.hpp"
#include "coweave/cpp/transport.hpp"
#include "coweave/cpp/udp.hpp"
#include "coweave/cpp/writer.hpp"

#if defined(__cpp_impl_coroutine) && __has_include(<coroutine>)
/// Defined if there is a `cw::task`.
#define CW_HAS_TASK 1
#include "coweave/cpp/async_generator.hpp"
#include "coweave/cpp/foreign.hpp"
#include "coweave/cpp/task.hpp"
#endif

#endif
