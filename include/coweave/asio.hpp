// coweave with Boost.Asio, from version 1.74. It needs C++20 and exceptions.
//
//     co_await socket.async_read_some(buffer, cw::use_task)     a task awaits an Asio operation
//     co_await loop.async_spawn(body, asio::use_awaitable)      Asio awaits a task
#ifndef COWEAVE_ASIO_HPP
#define COWEAVE_ASIO_HPP

#include "../coweave.hpp"

#if !defined(CW_HAS_TASK) || !defined(__cpp_exceptions)
#error "<coweave/asio.hpp> needs C++20 coroutines and exceptions"
#endif

#include "cpp/asio_loop.hpp"
#include "cpp/asio_token.hpp"

#endif
