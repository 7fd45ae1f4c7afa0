// Waiting for the first of several things.
#ifndef COWEAVE_CPP_SELECT_HPP
#define COWEAVE_CPP_SELECT_HPP

#include "push_macros.hpp"

#include "channel.hpp"
#include "fd.hpp"
#include "future.hpp"
#include "gather.hpp"
#include <array>

namespace cw {
inline namespace CW_DIALECT_ {

/// Of the cases that are ready at once, a select takes the first. Without it, each has a chance.
inline constexpr mode<detail::in_order_bit> in_order{};

namespace detail {

/// The base of every case. A case writes its `cw_case` in `fill`. Then the winner's `finish` gives
/// its result, and each other case's `roll_back` is called.
template <class Case> class select_case {
  public:
    /// The case is passed over unless `condition` holds.
    Case when(bool condition) && {
        is_enabled_ = condition;
        return std::move(static_cast<Case &>(*this));
    }

    cw_case native() {
        cw_case all{};
        if (is_enabled_)
            static_cast<Case &>(*this).fill(all);
        return all;
    }

    void roll_back() noexcept {}

  private:
    bool is_enabled_ = true;
};

template <class T> struct recv_case : select_case<recv_case<T>> {
    explicit recv_case(cw_chan *from) noexcept : handle(from) {}

    void fill(cw_case &all) noexcept {
        all.kind = CW_CASE_RECV, all.chan = handle, all.item = item.bytes();
    }
    result<T> finish(int status) {
        return item.take(status);
    }

    cw_chan *handle;
    incoming<T> item;
};

template <class T> struct send_case : select_case<send_case<T>> {
    send_case(cw_chan *to, outgoing<T> sent) : handle(to), item(std::move(sent)) {}

    void fill(cw_case &all) {
        all.kind = CW_CASE_SEND, all.chan = handle, all.item = item.bytes();
    }
    result<> finish(int status) {
        return result_of(item.finish(status));
    }
    void roll_back() {
        item.finish(CW_ECANCELED);
    }

    cw_chan *handle;
    outgoing<T> item;
};

struct fd_case : select_case<fd_case> {
    fd_case(int descriptor, sides wanted) noexcept : fd(descriptor), events(wanted) {}

    void fill(cw_case &all) noexcept {
        all.kind = CW_CASE_FD, all.fd = fd, all.events = bits(events), all.item = &ready;
    }
    result<sides> finish(int status) {
        return result_of<sides>(status, static_cast<sides>(ready));
    }

    int fd;
    sides events;
    std::uint32_t ready = 0;
};

struct future_case : select_case<future_case> {
    explicit future_case(cw_future *awaited) noexcept : handle(awaited) {}

    void fill(cw_case &all) noexcept {
        all.kind = CW_CASE_FUTURE, all.future = handle, all.item = &unused;
    }
    result<> finish(int status) {
        return result_of(status);
    }

    cw_future *handle;
    void *unused = nullptr;
};

template <class Case> using case_result = decltype(std::declval<Case &>().finish(0));

using select_function = int (*)(const cw_case *, std::size_t, std::uint32_t, std::size_t *);

/// `each(visit)` visits the cases in order, and `finish(index, status)` gives the winner's value.
template <unsigned M, class Natives, class Each, class Finish>
auto run_select(select_function function, Natives natives, Each each, Finish finish)
    -> result<decltype(finish(0, 0))> {
    std::size_t index = 0, winner = natives.size();
    each([&](auto &one) { natives[index++] = one.native(); });
    const int status =
        function(natives.data(), natives.size(), M & in_order_bit ? CW_IN_ORDER : 0, &winner);
    if (status == CW_PENDING)
        return failure{status};
    index = 0;
    each([&](auto &one) { index++ == winner ? void() : one.roll_back(); });
    if (winner == natives.size())
        return failure{status};
    return finish(winner, status);
}

template <unsigned M, class... Cases>
auto run_select(select_function function, std::tuple<Cases...> &cases) {
    static_assert(sizeof...(Cases) > 0, "a select needs a case");
    return run_select<M>(
        function, std::array<cw_case, sizeof...(Cases)>(),
        [&](auto visit) { std::apply([&](auto &...one) { (visit(one), ...); }, cases); },
        [&](std::size_t winner, int status) {
            return variant_at<std::variant<case_result<Cases>...>>(
                winner, [&](auto index) { return std::get<index>(cases).finish(status); });
        });
}

} // namespace detail

/// A case like `from.recv()`.
template <class T> auto on_recv(channel<T> &from) noexcept {
    return detail::recv_case<T>(from.native_handle());
}

/// A case like `to.send(item)`. Unless it is sent, `item` has its value again.
template <class T> auto on_send(channel<T> &to, typename channel<T>::value_type &&item) {
    return detail::send_case<T>(to.native_handle(), detail::outgoing<T>(std::move(item)));
}

template <class T> auto on_send(channel<T> &to, const typename channel<T>::value_type &item) {
    return detail::send_case<T>(to.native_handle(), detail::outgoing<T>(item));
}

/// A case like `fd_wait(fd, events)`.
inline auto on_fd(int fd, sides events) noexcept {
    return detail::fd_case(fd, events);
}

/// A case that wins once `awaited` is complete. Its value stays in it.
template <class T> auto on_future(future<T> &awaited) noexcept {
    return detail::future_case(awaited.native_handle());
}

/// Waits until one case can take effect, and lets that one alone. Returns a variant whose index is
/// the winner's position, holding a `cw::result`: so a closed channel wins, with `errc::closed`.
template <unsigned M, class... Cases> auto select(mode<M> how, Cases... cases) {
    return detail::wait(how, [all = std::tuple<Cases...>(std::move(cases)...)]() mutable {
        return detail::run_select<M>(cw_select, all);
    });
}

template <class... Cases> auto select(Cases... cases) {
    static_assert(!(detail::is_mode<Cases> || ...), "cw::async and cw::codes come first in select: "
                                                    "cw::select(cw::async, one, other)");
    return select(mode<>(), std::move(cases)...);
}

/// Like `select`, but returns a `std::optional`, which is empty if it would have to wait.
template <unsigned M, class... Cases> auto try_select(mode<M> how, Cases... cases) {
    std::tuple<Cases...> all(std::move(cases)...);
    return detail::to_caller(
        how, detail::absent_if(CW_EWOULDBLOCK, detail::run_select<M>(cw_try_select, all)));
}

template <class... Cases> auto try_select(Cases... cases) {
    static_assert(!(detail::is_mode<Cases> || ...), "cw::codes comes first in try_select");
    return try_select(mode<>(), std::move(cases)...);
}

/// Like `select`, for any number of cases of one type. Returns the winner's position and result.
template <class Case, unsigned M = 0>
auto select_all(std::vector<Case> cases, mode<M> how = mode<M>()) {
    return detail::wait(how, [all = std::move(cases)]() mutable {
        return detail::run_select<M>(
            cw_select, std::vector<cw_case>(all.size()),
            [&](auto visit) {
                for (Case &one : all)
                    visit(one);
            },
            [&](std::size_t winner, int status) {
                return std::make_pair(winner, all[winner].finish(status));
            });
    });
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
