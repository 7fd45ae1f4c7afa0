// The cases of a select for timers, tickers, streams, listeners, signals and thread channels.
#ifndef COWEAVE_CPP_SELECT_CASES_HPP
#define COWEAVE_CPP_SELECT_CASES_HPP

#include "push_macros.hpp"

#include "net.hpp"
#include "select.hpp"
#include "signals.hpp"
#include "time.hpp"

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {

struct sleep_case : select_case<sleep_case> {
    explicit sleep_case(interval given) noexcept : time(given) {}

    void fill(cw_case &all) noexcept {
        if (length < 0) // A repeated call needs the same argument.
            length = time.nanoseconds();
        all.kind = CW_CASE_SLEEP, all.item = &length;
    }
    result<> finish(int status) {
        return result_of(status);
    }

    interval time;
    std::int64_t length = -1;
};

struct stream_case : select_case<stream_case> {
    stream_case(std::uint32_t wanted, cw_stream *of) noexcept : kind(wanted), handle(of) {}

    void fill(cw_case &all) noexcept {
        all.kind = kind, all.item = handle;
    }
    result<> finish(int status) {
        return result_of(status);
    }

    std::uint32_t kind;
    cw_stream *handle;
};

/// A case whose `item` is a C struct. If it wins, the member `Out` of that makes a `T`.
template <std::uint32_t Kind, class Native, auto Out, class T>
struct struct_case : select_case<struct_case<Kind, Native, Out, T>> {
    explicit struct_case(Native given) noexcept : arguments(given) {}

    void fill(cw_case &all) noexcept {
        all.kind = Kind, all.item = &arguments;
    }
    result<T> finish(int status) {
        return result_of<T>(status, arguments.*Out);
    }

    Native arguments;
};

using tick_case = struct_case<CW_CASE_TICK, cw_tick_case, &cw_tick_case::ticks, std::uint64_t>;
using signal_case = struct_case<CW_CASE_SIGNAL, cw_signal_case, &cw_signal_case::number, int>;
using accept_case = struct_case<CW_CASE_ACCEPT, cw_accept_case, &cw_accept_case::stream, stream>;

template <class T> struct thread_recv_case : select_case<thread_recv_case<T>> {
    explicit thread_recv_case(cw_thread_chan *from) noexcept : arguments{from, nullptr} {}

    void fill(cw_case &all) noexcept {
        arguments.item = item.bytes();
        all.kind = CW_CASE_THREAD_RECV, all.item = &arguments;
    }
    result<T> finish(int status) {
        return item.take(status);
    }

    cw_thread_chan_case arguments;
    incoming<T> item;
};

template <class T> struct thread_send_case : select_case<thread_send_case<T>> {
    thread_send_case(cw_thread_chan *to, outgoing<T> sent)
        : arguments{to, nullptr}, item(std::move(sent)) {}

    void fill(cw_case &all) {
        arguments.item = item.bytes();
        all.kind = CW_CASE_THREAD_SEND, all.item = &arguments;
    }
    result<> finish(int status) {
        return result_of(item.finish(status));
    }
    void roll_back() {
        item.finish(CW_ECANCELED);
    }

    cw_thread_chan_case arguments;
    outgoing<T> item;
};

} // namespace detail

/// A case that wins once the select has waited for `time`, or until it.
inline auto on_sleep(interval time) noexcept {
    return detail::sleep_case(time);
}

/// A case like `periodic.wait()`.
inline auto on_tick(ticker &periodic) noexcept {
    return detail::tick_case({periodic.native_handle(), 0});
}

/// A case that wins once `from.read` has bytes, the end or an error to give. It takes no bytes.
inline auto on_readable(stream &from) noexcept {
    return detail::stream_case(CW_CASE_READABLE, from.native_handle());
}

/// A case that wins once `to` has room for some bytes, or a write would fail.
inline auto on_writable(stream &to) noexcept {
    return detail::stream_case(CW_CASE_WRITABLE, to.native_handle());
}

/// A case like `from.accept()`.
inline auto on_accept(listener &from) noexcept {
    return detail::accept_case({from.native_handle(), nullptr, nullptr});
}

inline auto on_accept(shared_listener &from) noexcept {
    return detail::accept_case({nullptr, from.native_handle(), nullptr});
}

/// A case like `caught.wait()`.
inline auto on_signal(signal_set &caught) noexcept {
    return detail::signal_case({caught.native_handle(), 0});
}

/// A case like `from.recv()`.
template <class T> auto on_recv(thread_channel<T> &from) noexcept {
    return detail::thread_recv_case<T>(from.native_handle());
}

/// A case like `to.send(item)`. Unless it is sent, `item` has its value again.
template <class T>
auto on_send(thread_channel<T> &to, typename thread_channel<T>::value_type &&item) {
    return detail::thread_send_case<T>(to.native_handle(), detail::outgoing<T>(std::move(item)));
}

template <class T>
auto on_send(thread_channel<T> &to, const typename thread_channel<T>::value_type &item) {
    return detail::thread_send_case<T>(to.native_handle(), detail::outgoing<T>(item));
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
