// A function with its own stack, resumed by hand. It needs no loop.
#ifndef COWEAVE_CPP_COROUTINE_HPP
#define COWEAVE_CPP_COROUTINE_HPP

#include "push_macros.hpp"

#include "frame.hpp"

namespace cw {
inline namespace CW_DIALECT_ {

template <class In, class Yield, class Return = void> class coroutine;

/// A body's way to yield a `Yield` and be resumed with an `In`. Either may be `void`.
///
/// If the coroutine is being destroyed, a yield throws `cw::cancelled`, or returns that code.
template <class In, class Yield> class yielder {
    using item = std::remove_reference_t<detail::stored<Yield>>;
    using argument = detail::stored<Yield> &&;

  public:
    explicit yielder(detail::frame &state) noexcept : frame_(state) {}
    yielder(const yielder &) = delete;
    yielder &operator=(const yielder &) = delete;

    /// The value stays where it is until the resumer takes it.
    template <unsigned M = 0> auto operator()(argument value, mode<M> how = mode<M>()) {
        return frame_.template yield<In>(how, std::addressof(value));
    }

    /// Yields a copy, since the resumer may move from it.
    template <unsigned M = 0, class Y = Yield, std::enable_if_t<std::is_object_v<Y>, int> = 0>
    auto operator()(const item &value, mode<M> how = mode<M>()) {
        return (*this)(item(value), how);
    }

    template <unsigned M = 0, class Y = Yield, std::enable_if_t<std::is_void_v<Y>, int> = 0>
    auto operator()(mode<M> how = mode<M>()) {
        return (*this)(item(), how);
    }

    /// Yields each element of a range, such as another generator. It copies those that can be
    /// copied, and moves the others.
    template <class Range, unsigned M = 0> auto delegate(Range &&range, mode<M> how = mode<M>()) {
        static_assert(std::is_void_v<In>, "a range takes no input");
        for (auto &&element : range) {
            result<> sent = [&] {
                if constexpr (std::is_copy_constructible_v<item> || !std::is_object_v<Yield>)
                    return (*this)(std::forward<decltype(element)>(element), codes);
                else
                    return (*this)(std::move(element), codes);
            }();
            if (!sent)
                return frame_.template resumed<void>(how, sent.error().value());
        }
        if constexpr (std::is_base_of_v<detail::coroutine_base, std::decay_t<Range>>)
            return detail::to_caller(how, result<>(range.error()));
        else
            return detail::to_caller(how, result<>());
    }

    /// Suspends this coroutine and runs `to` in its place: what `to` yields or throws goes to this
    /// one's resumer. Returns as a yield does.
    template <class J, class R, unsigned M = 0>
    auto transfer(coroutine<J, Yield, R> &to, detail::stored<J> input = {},
                  mode<M> how = mode<M>()) {
        int status = to.check_resumable();
        if (status >= 0) {
            to.frame_->input = std::addressof(input);
            status = cw_coro_transfer(frame_.handle, to.native_handle(), nullptr, nullptr);
        }
        return frame_.template resumed<In>(how, status);
    }

  private:
    detail::frame &frame_;
};

namespace detail {

template <class Return> struct returning_frame : frame { std::optional<stored<Return>> returned; };

template <class In, class Yield, class Body> constexpr bool is_body() {
    if constexpr (std::is_void_v<In>)
        return std::is_invocable_v<Body &, yielder<In, Yield> &>;
    else
        return std::is_invocable_v<Body &, yielder<In, Yield> &, In>;
}

template <class In, class Yield, class Return, class Body>
struct body_frame final : returning_frame<Return> {
    static_assert(is_body<In, Yield, Body>(),
                  "a generator's body is [](auto &yield), and so is a coroutine's, or "
                  "[](auto &yield, In first) if it takes an input");

    explicit body_frame(Body &&function) : body(std::move(function)) {}

    void run() noexcept override {
        if constexpr (is_body<In, Yield, Body>())
            run_body();
    }

    void run_body() noexcept {
        yielder<In, Yield> yield(*this);
        (void)this->guard([&]() -> result<> {
            auto value = as_result([&] {
                if constexpr (std::is_void_v<In>) {
                    return body(yield);
                } else {
                    // The resumer's copy is gone after the first yield.
                    In first(std::move(*static_cast<In *>(this->input)));
                    return body(yield, std::move(first));
                }
            });
            if (value)
                this->returned.emplace(std::move(*value));
            return value.error();
        });
    }

    Body body;
};

} // namespace detail

/// Is resumed with an `In`, yields a `Yield`, and at last returns a `Return`. Any may be `void`.
///
/// Destroying a suspended one unwinds its stack.
template <class In, class Yield, class Return> class coroutine : public detail::coroutine_base {
    static_assert(!std::is_reference_v<In> && !std::is_reference_v<Yield>,
                  "use a pointer or std::reference_wrapper");

  public:
    /// `body(yield, first_input)` runs from the first resume. With no `In` it is `body(yield)`.
    template <class Body, std::enable_if_t<!std::is_same_v<Body, coroutine>, int> = 0>
    explicit coroutine(Body body, const options &settings = {})
        : coroutine_base(new detail::body_frame<In, Yield, Return, Body>(std::move(body)),
                         settings) {}

    /// Runs it to its next yield. Returns a `std::optional` of what it yielded, which is empty if
    /// it returned instead. An exception that leaves the body is rethrown here.
    template <unsigned M = 0> auto resume(detail::stored<In> input, mode<M> how = mode<M>()) {
        return detail::to_caller(how,
                                 take_item<detail::stored<Yield>>(advance(std::addressof(input))));
    }

    template <unsigned M = 0, class I = In, std::enable_if_t<std::is_void_v<I>, int> = 0>
    auto resume(mode<M> how = mode<M>()) {
        return detail::to_caller(how, take_item<detail::stored<Yield>>(advance(nullptr)));
    }

    /// Like `resume`, but the pending yield fails with `error`.
    template <unsigned M = 0> auto raise(std::error_code error, mode<M> how = mode<M>()) {
        void *from = nullptr;
        const int status = cw_coro_throw(native_handle(), detail::code_of(error), &from);
        return detail::to_caller(how, take_item<detail::stored<Yield>>(collect(status, from)));
    }

#ifdef __cpp_exceptions
    /// Like `resume`, but the pending yield throws `exception`.
    template <unsigned M = 0> auto raise(std::exception_ptr exception, mode<M> how = mode<M>()) {
        if (status() == cw::status::suspended)
            frame_->exception = std::move(exception);
        return raise(errc::exception, how);
    }
#endif

    /// Makes a finished or new coroutine start over with `body`, on the same stack.
    template <class Body, unsigned M = 0> auto reset(Body body, mode<M> how = mode<M>()) {
        using frame = detail::body_frame<In, Yield, Return, Body>;
        return detail::to_caller(
            how, detail::result_of(restart(std::make_unique<frame>(std::move(body)))));
    }

    /// Takes what the body returned. Fails with `errc::state` unless it has, or the second time.
    template <unsigned M = 0> auto returned(mode<M> how = mode<M>()) {
        auto *state = static_cast<detail::returning_frame<Return> *>(frame_.get());
        if (!*this || !done() || !state->returned)
            return detail::to_caller(how, result<Return>(errc::state));
        result<Return> value(std::in_place, std::move(*state->returned));
        state->returned.reset();
        return detail::to_caller(how, std::move(value));
    }

  private:
    template <class, class> friend class yielder;
};

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
