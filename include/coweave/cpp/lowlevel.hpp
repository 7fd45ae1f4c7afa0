// Waits of your own, over cw_wait.
//
// A wait is a function that is polled. It never blocks: it returns its result, or tells its waiter
// what should have it polled again and returns `pending`.
#ifndef COWEAVE_CPP_LOWLEVEL_HPP
#define COWEAVE_CPP_LOWLEVEL_HPP

#include "push_macros.hpp"

#include "select.hpp"

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {
template <class T> class poll_slot;
class transport_adapter;
} // namespace detail

namespace lowlevel {

/// What a poll returns until its wait is over.
inline constexpr struct pending_t { explicit pending_t() = default; } pending{};

/// What a poll returns: `pending`, or anything that converts to a `cw::result<T>`.
template <class T = void> class [[nodiscard]] poll_result {
  public:
    using value_type = T;

    poll_result(pending_t) noexcept : result_(detail::failure{CW_PENDING}) {}

    /// Success.
    template <class U = T, std::enable_if_t<std::is_void_v<U>, int> = 0> poll_result() noexcept {}

    template <class U,
              std::enable_if_t<
                  std::conjunction_v<std::negation<std::is_same<std::decay_t<U>, poll_result>>,
                                     std::is_convertible<U, result<T>>>,
                  int> = 0>
    poll_result(U &&ready) : result_(std::forward<U>(ready)) {}

    bool is_pending() const noexcept {
        return detail::fails_with(result_, CW_PENDING);
    }

    /// Whether it has a value.
    explicit operator bool() const noexcept {
        return result_.has_value();
    }
    detail::stored<T> &operator*() {
        return *result_;
    }

    /// Empty if it has a value or is pending.
    std::error_code error() const noexcept {
        return is_pending() ? std::error_code(0, category()) : result_.error();
    }

    /// For one that has no value: the same error, or `pending`, for a poll of any type to return.
    detail::failure propagate() const noexcept {
        return {result_ ? CW_ESTATE : result_.error().value()};
    }

  private:
    friend detail::poll_slot<T>;
    friend detail::transport_adapter;
    result<T> result_;
};

/// Tasks of one thread that are in a wait, in the order in which they joined. If it is destroyed,
/// they get `errc::closed`.
class wait_queue : public detail::owner<cw_wait_queue, cw_wait_queue_destroy> {
  public:
    using owner::owner;

    wait_queue() {
        construct(cw_wait_queue_create);
    }

    /// Has the first waiter polled again, and returns whether there was one. This can hand
    /// something over, which the waiter learns from `woken_by`: a later cancellation does not stop
    /// that poll.
    template <unsigned M = 0> auto wake_one(mode<M> how = mode<M>()) {
        return detail::to_caller(how, detail::count_of<bool>(cw_wait_queue_wake_one(handle_)));
    }

    auto wake_all() {
        return detail::check_status(cw_wait_queue_wake_all(handle_));
    }

    /// How many calls of `wake_one`, since this was last asked, returned true and yet reached no
    /// poll, as when another case won a select. What they handed over is the caller's again.
    template <unsigned M = 0> auto take_unclaimed(mode<M> how = mode<M>()) {
        return detail::to_caller(how, detail::fetch<std::size_t>([&](std::size_t *count) {
                                     return cw_wait_queue_take_unclaimed(handle_, count);
                                 }));
    }
};

/// Has one wait polled again. Any thread may use it. While it exists, the wait is no deadlock.
class waker : public detail::owner<cw_waker, cw_waker_release> {
  public:
    using owner::owner;

    waker() = default;

    /// Change what the poll looks at first. Does nothing if the wait has ended, or this is empty.
    void wake() const noexcept {
        cw_waker_wake(handle_);
    }
};

/// A poll's argument, valid during that call. Each poll says anew what it waits for, as many things
/// as it likes. If one of those requests fails, so does the wait.
class waiter {
  public:
    explicit waiter(cw_waiter *handle) noexcept : handle_(handle) {}
    waiter(const waiter &) = delete;
    waiter &operator=(const waiter &) = delete;

    /// Waits to be woken by `queue`. It keeps its place from one poll to the next.
    pending_t enqueue(wait_queue &queue) noexcept {
        return cw_waiter_enqueue(handle_, queue.native_handle()), pending;
    }

    /// Whether `queue` has woken this wait since its last poll.
    bool woken_by(wait_queue &queue) const noexcept {
        return cw_waiter_woken_by(handle_, queue.native_handle()) == 1;
    }

    pending_t wake_at(clock::time_point time) noexcept {
        return cw_waiter_wake_at(handle_, time.time_since_epoch().count()), pending;
    }

    /// Waits until a read or a write on `fd` would not block.
    pending_t watch(int fd, sides events) noexcept {
        return cw_waiter_watch(handle_, fd, detail::bits(events)), pending;
    }

    /// A waker for another thread. It serves this poll and every later one of the same wait.
    [[nodiscard]] waker make_waker() noexcept {
        cw_waker *made = nullptr;
        cw_waiter_waker(handle_, &made);
        return waker(made);
    }

    cw_waiter *native_handle() const noexcept {
        return handle_;
    }

  private:
    cw_waiter *handle_;
};

} // namespace lowlevel

namespace detail {

template <class T> inline constexpr bool is_poll_result = false;
template <class T> inline constexpr bool is_poll_result<lowlevel::poll_result<T>> = true;

/// Keeps the value or exception of a poll while only its code passes through the C library.
template <class T> class poll_slot {
  public:
    /// Calls `poll()`, and returns its code for C.
    template <class Poll> int run(Poll poll) noexcept {
        auto polled = attempt([&] { return lowlevel::poll_result<T>(poll()).result_; });
        return polled.code() == CW_PENDING ? CW_PENDING : ended_.put(polled);
    }

    /// The result of a wait that has returned `status`.
    result<T> take(int status) {
        return ended_ ? ended_->take() : result<T>(failure{status});
    }

  private:
    slot<T> ended_;
};

/// A user's poll, as a wait or as a case of a select.
template <class Poll> class wait_case : public select_case<wait_case<Poll>> {
    using returned = std::invoke_result_t<Poll &, lowlevel::waiter &>;
    static_assert(is_poll_result<returned>, "declare the poll as -> cw::lowlevel::poll_result<T>");
    using T = typename returned::value_type;

  public:
    explicit wait_case(Poll &&poll) : poll_(std::move(poll)) {}

    result<T> wait(const char *name) {
        return finish(cw_wait(name, enter, this));
    }

    void fill(cw_case &all) noexcept {
        native_ = {enter, this};
        all.kind = CW_CASE_WAIT, all.item = &native_;
    }
    result<T> finish(int status) {
        return ended_.take(status);
    }

  private:
    static int enter(void *state, cw_waiter *handle) noexcept {
        wait_case &self = *static_cast<wait_case *>(state);
        lowlevel::waiter waiter(handle);
        return self.ended_.run([&] { return self.poll_(waiter); });
    }

    Poll poll_;
    poll_slot<T> ended_;
    cw_wait_case native_{};
};

} // namespace detail

namespace lowlevel {

/// Calls `poll(waiter &)`, which returns a `poll_result<T>`, until that is not `pending`. Returns
/// the `T`, or rethrows what `poll` threw. Dumps call the wait `name`.
///
/// A poll runs outside any task, and may be called when nothing has changed. A wait that is
/// cancelled is not polled again, so take things only in the poll that ends it.
template <class Poll, unsigned M = 0>
auto wait(std::string name, Poll poll, mode<M> how = mode<M>()) {
    return detail::wait(
        how, [name = std::move(name), call = detail::wait_case<Poll>(std::move(poll))]() mutable {
            return call.wait(name.c_str());
        });
}

} // namespace lowlevel

/// A case like `lowlevel::wait(name, poll)`. If `poll` throws, so does the select.
template <class Poll> auto on_wait(Poll poll) {
    return detail::wait_case<Poll>(std::move(poll));
}

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
