// cw::use_task: the completion token that makes a cw::task of an Asio operation.
//
// The task may be on another thread than Asio. So the operation is started and cancelled by posting
// to its executor, and its state is touched only there.
#ifndef COWEAVE_CPP_ASIO_TOKEN_HPP
#define COWEAVE_CPP_ASIO_TOKEN_HPP

#include "push_macros.hpp"

#include "foreign.hpp"
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/version.hpp>
#include <boost/system/system_error.hpp>
#include <tuple>

// Cancellation slots came with Boost 1.77.
#if BOOST_ASIO_VERSION >= 101900
#define CW_ASIO_HAS_SLOTS_
#include <boost/asio/cancellation_signal.hpp>
#endif

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {

/// Where an operation runs, and how it is cancelled if it has no cancellation slot.
struct asio_target {
    explicit asio_target(boost::asio::any_io_executor where) noexcept
        : executor(std::move(where)) {}

    boost::asio::any_io_executor executor;
    std::function<void()> cancel;
    bool repeats_cancel = true;
};

/// What a handler's arguments come to: nothing, one value, or a tuple.
template <class... Values> struct asio_values { using type = std::tuple<Values...>; };
template <> struct asio_values<> { using type = void; };
template <class Value> struct asio_values<Value> { using type = Value; };

/// The same, without a leading error.
template <class... Args> struct asio_value : asio_values<Args...> {};
template <class... Values>
struct asio_value<boost::system::error_code, Values...> : asio_values<Values...> {};
template <class... Values>
struct asio_value<std::exception_ptr, Values...> : asio_values<Values...> {};

/// An operation under way. Its handler owns it, so the task hears if Asio drops the handler.
template <class T> class asio_operation : public std::enable_shared_from_this<asio_operation<T>> {
  public:
    asio_operation(asio_target &&given, completion<T> &&complete)
        : target(std::move(given)), complete_(std::move(complete)) {}

    template <class... Args> void finish(Args &&...args) {
        if (std::exchange(has_ended_, true))
            return;
        complete_(attempt([&]() -> result<T> {
            try {
                return value_of(std::forward<Args>(args)...);
            } catch (const boost::system::system_error &error) {
                if (is_cancelled_ && error.code() == boost::asio::error::operation_aborted)
                    return errc::cancelled;
                throw;
            }
        }));
    }

    void fail(std::exception_ptr exception) {
        if (!std::exchange(has_ended_, true))
            complete_({failure{CW_EEXCEPTION}, std::move(exception)});
    }

    void cancel() {
        // Once it has ended, the task may have destroyed the I/O object.
        if (has_ended_)
            return;
        is_cancelled_ = true;
#ifdef CW_ASIO_HAS_SLOTS_
        if (signal.slot().has_handler())
            return signal.emit(boost::asio::cancellation_type::terminal);
#endif
        if (!target.cancel)
            return;
        try {
            target.cancel();
        } catch (const boost::system::system_error &error) {
            // The object is closed, as a socket may be between two attempts to connect.
            if (error.code() != boost::asio::error::bad_descriptor)
                throw;
        }
        if (target.repeats_cancel && !has_ended_)
            cancel_again_soon();
    }

    asio_target target;
#ifdef CW_ASIO_HAS_SLOTS_
    boost::asio::cancellation_signal signal;
#endif

  private:
    /// An object's `cancel()` reaches only the part of a composed operation that is waiting. There
    /// may be none just then, and `async_connect` answers it by trying its next endpoint.
    ///
    /// The timer belongs to its own wait, since the operation may outlive the `io_context`.
    void cancel_again_soon() {
        const auto timer = std::make_shared<boost::asio::steady_timer>(
            target.executor, std::chrono::milliseconds(1));
        timer->async_wait([timer, weak = this->weak_from_this()](const auto &) {
            if (const auto self = weak.lock())
                self->cancel();
        });
    }

    static result<T> value_of() {
        return result<T>(std::in_place);
    }

    template <class First, class... Rest> static result<T> value_of(First &&first, Rest &&...rest) {
        if constexpr (std::is_same_v<std::decay_t<First>, boost::system::error_code>) {
            if (first)
                throw boost::system::system_error(first);
            return result<T>(std::in_place, std::forward<Rest>(rest)...);
        } else if constexpr (std::is_same_v<std::decay_t<First>, std::exception_ptr>) {
            if (first)
                std::rethrow_exception(first);
            return result<T>(std::in_place, std::forward<Rest>(rest)...);
        } else {
            return result<T>(std::in_place, std::forward<First>(first),
                             std::forward<Rest>(rest)...);
        }
    }

    completion<T> complete_;
    bool is_cancelled_ = false, has_ended_ = false;
};

template <class T> struct asio_handler {
    using executor_type = boost::asio::any_io_executor;
    executor_type get_executor() const noexcept {
        return operation->target.executor;
    }

#ifdef CW_ASIO_HAS_SLOTS_
    using cancellation_slot_type = boost::asio::cancellation_slot;
    cancellation_slot_type get_cancellation_slot() const noexcept {
        return operation->signal.slot();
    }
#endif

    template <class... Args> void operator()(Args &&...args) {
        operation->finish(std::forward<Args>(args)...);
    }

    std::shared_ptr<asio_operation<T>> operation;
};

/// A task that calls `initiation(handler, args...)` on the target's executor.
template <class T, class Initiation, class... Args>
task<T> await_asio(asio_target target, Initiation initiation, Args... args) {
    const auto started = std::make_shared<std::weak_ptr<asio_operation<T>>>();
    auto cancel = [started, executor = target.executor] {
        boost::asio::post(executor, [started] {
            if (const auto operation = started->lock())
                operation->cancel();
        });
    };
    auto initiate = [initiation = std::move(initiation), ... args = std::move(args)](
                        const std::shared_ptr<asio_operation<T>> &operation) mutable {
        try {
            std::move(initiation)(asio_handler<T>{operation}, std::move(args)...);
        } catch (...) {
            operation->fail(std::current_exception());
        }
    };
    auto start = [started, target = std::move(target),
                  initiate = std::move(initiate)](completion<T> complete) mutable {
        const auto operation =
            std::make_shared<asio_operation<T>>(std::move(target), std::move(complete));
        *started = operation;
        boost::asio::post(
            operation->target.executor,
            [operation, initiate = std::move(initiate)]() mutable { initiate(operation); });
    };
    return await_outside<0, T>(std::move(start), std::move(cancel));
}

} // namespace detail

/// The type of `cw::use_task`.
struct use_task_t {
    /// Names where the operation runs: an I/O object, an `io_context` or an executor. An operation
    /// that has no cancellation slot, as none has before Boost 1.77, is then cancelled by the
    /// object's `cancel()`, which is repeated until the operation has ended. The object must last
    /// until then.
    template <class Object> detail::asio_target operator()(Object &&object) const {
        if constexpr (requires { object.get_executor(); }) {
            detail::asio_target target(object.get_executor());
            if constexpr (requires { object.cancel(); })
                target.cancel = [&object] { object.cancel(); };
            // A resolver cannot interrupt a lookup, so repeats would only end the lookups after it.
            if constexpr (requires { typename std::decay_t<Object>::results_type; })
                target.repeats_cancel = false;
            return target;
        } else {
            return detail::asio_target(object);
        }
    }
};

/// As a completion token, it makes an operation return a `cw::task`, which starts it when it is
/// awaited. An error is thrown, as by `asio::use_awaitable`.
///
/// A cancellation is passed on, and the task then waits for the operation's end, so its buffers may
/// be the task's own. If several threads run the executor, it must be a strand.
inline constexpr use_task_t use_task{};

} // namespace CW_DIALECT_
} // namespace cw

template <class R, class... Args>
class boost::asio::async_result<cw::detail::asio_target, R(Args...)> {
    using value = typename cw::detail::asio_value<std::decay_t<Args>...>::type;

  public:
    using return_type = cw::task<value>;

    template <class Initiation, class... Given>
    static return_type initiate(Initiation initiation, cw::detail::asio_target target,
                                Given... given) {
        return cw::detail::await_asio<value>(std::move(target), std::move(initiation),
                                             std::move(given)...);
    }
};

template <class R, class... Args> class boost::asio::async_result<cw::use_task_t, R(Args...)> {
    using with_target = async_result<cw::detail::asio_target, R(Args...)>;

  public:
    using return_type = typename with_target::return_type;

    template <class Initiation, class... Given>
    static return_type initiate(Initiation initiation, cw::use_task_t, Given... given) {
        constexpr bool has_executor = requires {
            initiation.get_executor();
        };
        static_assert(has_executor, "this operation does not say where it runs: write "
                                    "cw::use_task(socket), or cw::use_task(executor)");
        if constexpr (has_executor) {
            cw::detail::asio_target target(initiation.get_executor());
            return with_target::initiate(std::move(initiation), std::move(target),
                                         std::move(given)...);
        } else {
            std::terminate();
        }
    }
};

#include "pop_macros.hpp"

#endif
