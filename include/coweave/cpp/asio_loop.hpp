// cw::asio_loop: a thread's loop inside an io_context, and tasks as Asio operations.
#ifndef COWEAVE_CPP_ASIO_LOOP_HPP
#define COWEAVE_CPP_ASIO_LOOP_HPP

#include "push_macros.hpp"

#include "asio_token.hpp"
#include "inspect.hpp"
#include "loop.hpp"
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#ifdef _WIN32
#include <boost/asio/windows/object_handle.hpp>
#else
#include <boost/asio/posix/stream_descriptor.hpp>
#endif
#include <unordered_set>

#ifdef CW_ASIO_HAS_SLOTS_
#include <boost/asio/associated_cancellation_slot.hpp>
#endif

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {

/// Cancels one `async_spawn`, which may not have started yet. Only the loop's thread touches it.
struct asio_canceller {
    void cancel() {
        is_cancelled = true;
        if (around_task)
            around_task->cancel();
    }

    scope *around_task = nullptr;
    bool is_cancelled = false;
};

/// Has Asio wait for a loop's descriptor, which stays the loop's. On Windows that is an event.
class loop_watcher {
  public:
#ifdef _WIN32
    loop_watcher(boost::asio::io_context &context, int fd) : event_(context) {
        // Asio closes what it is given, so it gets a copy.
        const HANDLE self = ::GetCurrentProcess();
        HANDLE copy = nullptr;
        if (!::DuplicateHandle(self, reinterpret_cast<HANDLE>(std::intptr_t{fd}), self, &copy, 0,
                               FALSE, DUPLICATE_SAME_ACCESS))
            throw boost::system::system_error(static_cast<int>(::GetLastError()),
                                              boost::system::system_category());
        event_.assign(copy);
    }
    template <class Handler> void async_wait(Handler handler) {
        event_.async_wait(std::move(handler));
    }
    void cancel() {
        event_.cancel();
    }
    void stop() {
        event_.close();
    }

  private:
    boost::asio::windows::object_handle event_;
#else
    loop_watcher(boost::asio::io_context &context, int fd) : descriptor_(context, fd) {}
    template <class Handler> void async_wait(Handler handler) {
        descriptor_.async_wait(descriptor_.wait_read, std::move(handler));
    }
    void cancel() {
        descriptor_.cancel();
    }
    void stop() {
        descriptor_.release();
    }

  private:
    boost::asio::posix::stream_descriptor descriptor_;
#endif
};

/// Steps the loop whenever its descriptor is readable. Handlers may outlive it, and hold it weakly.
class asio_driver : public std::enable_shared_from_this<asio_driver> {
  public:
    explicit asio_driver(boost::asio::io_context &context)
        : io(context), watcher_(context, loop_->fd()) {}

    ~asio_driver() {
        watcher_.stop();
        if (inspect::metrics().tasks > 0)
            report_if_failed("Asio cannot be run for the last tasks", spawn_io_runner());
        loop_.reset();
    }

    /// It watches only while there are tasks, so that `io_context::run` can return.
    void step() {
        if (!loop_->step()) {
            // The step of an `async_spawn` may have consumed the wake-up that the watch waits for.
            if (is_watching_)
                watcher_.cancel();
            return;
        }
        if (std::exchange(is_watching_, true))
            return;
        watcher_.async_wait([weak = weak_from_this()](const auto &error) {
            if (const auto self = weak.lock()) {
                // A cancelled watch steps too, for any task that has been spawned since.
                if (error && error != boost::asio::error::operation_aborted)
                    throw boost::system::system_error(error);
                self->is_watching_ = false;
                self->step();
            }
        });
    }

    boost::asio::io_context &io;
    /// The `async_spawn`s that are under way.
    std::shared_ptr<std::unordered_set<asio_canceller *>> running =
        std::make_shared<std::unordered_set<asio_canceller *>>();

  private:
    /// Destroying the loop waits for its tasks, and those may be waiting for Asio.
    int spawn_io_runner() noexcept {
        cw_options settings{};
        settings.stack_size = 8 << 20; // Asio's handlers expect a thread's stack.
        const auto run = [](void *context) noexcept {
            auto &io = *static_cast<boost::asio::io_context *>(context);
            const scope to_the_end(forever, shielded);
            const bool was_stopped = io.stopped();
            while (cw_sleep(1000000), inspect::metrics().tasks > 1) {
                io.restart();
                if (const auto ran = attempt([&] { io.poll(); }); ran.code() < 0)
                    report("an Asio handler threw", ran.code(), ran.exception);
            }
            was_stopped ? io.stop() : io.restart();
            return 0;
        };
        return cw_spawn(nullptr, run, &io, &settings);
    }

    std::optional<loop> loop_{std::in_place};
    loop_watcher watcher_;
    bool is_watching_ = false;
};

template <class T> struct asio_signature { using type = void(std::exception_ptr, T); };
template <> struct asio_signature<void> { using type = void(std::exception_ptr); };

/// The handler of an `async_spawn`, which keeps its executor running until it is called.
template <class T, class Handler> class asio_reply {
    using executor =
        boost::asio::associated_executor_t<Handler, boost::asio::io_context::executor_type>;

  public:
    asio_reply(Handler &&handler, const boost::asio::io_context::executor_type &fallback)
        : work_(boost::asio::get_associated_executor(handler, fallback)),
          handler_(std::move(handler)) {}

    void operator()(outcome<T> &&ended) {
        boost::asio::post(work_.get_executor(),
                          [handler = std::move(handler_), ended = std::move(ended)]() mutable {
#ifdef CW_ASIO_HAS_SLOTS_
                              boost::asio::get_associated_cancellation_slot(handler).clear();
#endif
                              if constexpr (std::is_void_v<T>)
                                  std::move(handler)(exception_of(ended));
                              else if (ended.value)
                                  std::move(handler)(std::exception_ptr(), std::move(*ended.value));
                              else
                                  std::move(handler)(exception_of(ended), T());
                          });
        work_.reset();
    }

  private:
    static std::exception_ptr exception_of(const outcome<T> &ended) {
        if (ended.exception || ended.value)
            return ended.exception;
        if (ended.code() == CW_ECANCELED)
            return std::make_exception_ptr(
                boost::system::system_error(boost::asio::error::operation_aborted));
        return std::make_exception_ptr(std::system_error(ended.value.error()));
    }

    boost::asio::executor_work_guard<executor> work_;
    Handler handler_;
};

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif

template <class T, class Reply>
task<> run_for_asio(task<T> body, Reply reply, std::shared_ptr<asio_canceller> canceller,
                    std::shared_ptr<std::unordered_set<asio_canceller *>> running) {
    scope around_task;
    canceller->around_task = &around_task;
    if (canceller->is_cancelled)
        around_task.cancel();
    outcome<T> ended = co_await outcome_of(body);
    canceller->around_task = nullptr;
    running->erase(canceller.get());
    reply(std::move(ended));
}

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

/// The initiation of an `async_spawn`.
template <class T> struct asio_spawn {
    using executor_type = boost::asio::io_context::executor_type;
    executor_type get_executor() const noexcept {
        return executor;
    }

    template <class Handler> void operator()(Handler handler, task<T> body) const {
        const auto canceller = std::make_shared<asio_canceller>();
#ifdef CW_ASIO_HAS_SLOTS_
        if (auto slot = boost::asio::get_associated_cancellation_slot(handler); slot.is_connected())
            slot.assign([canceller, executor = executor](boost::asio::cancellation_type type) {
                if (!!(type & boost::asio::cancellation_type::terminal))
                    boost::asio::post(executor, [canceller] { canceller->cancel(); });
            });
#endif
        asio_reply<T, Handler> reply(std::move(handler), executor);
        boost::asio::post(executor, [weak = driver, canceller, body = std::move(body),
                                     reply = std::move(reply)]() mutable {
            const auto driver = weak.lock();
            if (!driver)
                return reply(failure{CW_ECANCELED});
            cw::spawn(run_for_asio(std::move(body), std::move(reply), canceller, driver->running));
            driver->running->insert(canceller.get());
            driver->step();
        });
    }

    executor_type executor;
    std::weak_ptr<asio_driver> driver;
};

} // namespace detail

/// This thread's loop, stepped by an `io_context` that this thread alone runs. Its tasks count as
/// work, so `run` returns once they have ended. They enter by `async_spawn`, or by `cw::spawn`
/// before the `io_context` runs or from another task.
///
/// The destructor cancels the tasks that are left, and runs the `io_context` until they have ended.
/// So declare it after all that they, or Asio's pending handlers, use.
class asio_loop {
  public:
    explicit asio_loop(boost::asio::io_context &io)
        : driver_(std::make_shared<detail::asio_driver>(io)) {
        post([](detail::asio_driver &driver) { driver.step(); });
    }

    asio_loop(const asio_loop &) = delete;
    asio_loop &operator=(const asio_loop &) = delete;

    /// Runs `body`, which is whatever `group::start` takes, as an Asio operation. Any thread may
    /// call this. It completes as `asio::co_spawn` does, with an `exception_ptr` and any value.
    ///
    /// A terminal cancellation cancels the task, and gives `asio::error::operation_aborted` once
    /// that has ended.
    template <class Body, class Token> auto async_spawn(Body body, Token &&token) {
        using T = detail::job_value<Body>;
        return boost::asio::async_initiate<Token, typename detail::asio_signature<T>::type>(
            detail::asio_spawn<T>{driver_->io.get_executor(), driver_}, token,
            detail::as_task(detail::run_alone(async, std::move(body))));
    }

    /// Cancels every `async_spawn` that has begun. Any thread may call this.
    void cancel() {
        post([](detail::asio_driver &driver) {
            for (detail::asio_canceller *each : *driver.running)
                each->cancel();
        });
    }

  private:
    void post(void (*action)(detail::asio_driver &)) {
        boost::asio::post(driver_->io, [weak = std::weak_ptr(driver_), action] {
            if (const auto driver = weak.lock())
                action(*driver);
        });
    }

    std::shared_ptr<detail::asio_driver> driver_;
};

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
