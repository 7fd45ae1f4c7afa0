// Connections that are opened on demand, and each lent to one task at a time.
#ifndef COWEAVE_CPP_CONNECTION_POOL_HPP
#define COWEAVE_CPP_CONNECTION_POOL_HPP

#include "push_macros.hpp"

#include "owner.hpp"
#include <memory>

namespace cw {
inline namespace CW_DIALECT_ {

/// It has at most `limit` connections. One whose user has failed or was cancelled is destroyed,
/// since a reply may still be on its way. `T`'s destructor cannot wait.
template <class T>
class connection_pool : public detail::owner<cw_connection_pool, cw_connection_pool_destroy> {
    /// What the C pool holds. A failure to open travels in one too, to the acquire that asked.
    using entry = detail::outcome<T>;

    struct shared {
        virtual ~shared() = default;
        virtual result<T> open() = 0;

        /// Null once the pool is destroyed.
        cw_connection_pool *handle = nullptr;
    };

    template <class Open> struct shared_with final : shared {
        explicit shared_with(Open given) : function(std::move(given)) {}

        result<T> open() override {
            if constexpr (detail::gives_task<Open &>)
                return detail::as_result([&] { return function().wait(); });
            else
                return detail::as_result(function);
        }

        Open function;
    };

  public:
    /// Points to a connection, and destroys it unless it is released. Either must happen in the
    /// task that acquired it.
    class lease {
      public:
        lease() = default;
        lease(lease &&other) noexcept
            : pool_(std::move(other.pool_)), entry_(std::exchange(other.entry_, nullptr)) {}

        lease &operator=(lease other) noexcept {
            std::swap(pool_, other.pool_);
            std::swap(entry_, other.entry_);
            return *this;
        }

        ~lease() {
            give_back(CW_ECANCELED);
        }

        /// False once it is released or moved from.
        explicit operator bool() const noexcept {
            return entry_ != nullptr;
        }

        T &operator*() const noexcept {
            return *entry_->value;
        }
        T *operator->() const noexcept {
            return std::addressof(**this);
        }

        /// Says that the connection is ready for its next user, and gives it back. In a cancelled
        /// task it is destroyed all the same.
        void release() noexcept {
            give_back(0);
        }

      private:
        friend connection_pool;
        lease(std::shared_ptr<shared> pool, entry *lent) noexcept
            : pool_(std::move(pool)), entry_(lent) {}

        void give_back(int status) noexcept {
            entry *const lent = std::exchange(entry_, nullptr);
            if (lent && pool_->handle)
                detail::report_if_failed("a connection could not be given back",
                                         cw_connection_pool_release(pool_->handle, lent, status));
            else
                delete lent;
        }

        std::shared_ptr<shared> pool_;
        entry *entry_ = nullptr;
    };

    /// `open()` gives a `T`, a `cw::result<T>` or a `cw::task` of either. It may wait in any way,
    /// even when a `cw::task` acquires.
    template <class Open>
    connection_pool(std::size_t limit, Open open)
        : state_(std::make_shared<shared_with<Open>>(std::move(open))) {
        construct(cw_connection_pool_create, limit, open_entry, close_entry, state_.get());
        state_->handle = handle_;
    }

    connection_pool(connection_pool &&) noexcept = default;

    connection_pool &operator=(connection_pool other) noexcept {
        std::swap(handle_, other.handle_);
        std::swap(state_, other.state_);
        return *this;
    }

    ~connection_pool() {
        if (state_)
            state_->handle = nullptr;
    }

    /// Returns a `lease` of the idle connection that came back last. With none it opens one, and
    /// passes on the failure or exception of that; at the limit it first waits for its turn.
    template <unsigned M = 0> auto acquire(mode<M> how = mode<M>()) {
        return detail::wait(how, [handle = handle_, state = state_]() -> result<lease> {
            void *taken = nullptr;
            if (const int status = cw_connection_pool_acquire(handle, &taken); status != 0)
                return detail::failure{status};
            lease lent(state, static_cast<entry *>(taken));
            if (lent.entry_->exception)
                std::rethrow_exception(lent.entry_->exception);
            return result<lease>(std::in_place, std::move(lent));
        });
    }

  private:
    static int open_entry(void *state, void **opened) noexcept {
        std::unique_ptr<entry> made(
            new entry(detail::attempt([&] { return static_cast<shared *>(state)->open(); })));
        if (made->code() < 0 && !made->exception)
            return made->code();
        *opened = made.release();
        return 0;
    }

    static void close_entry(void *, void *opened) noexcept {
        delete static_cast<entry *>(opened);
    }

    std::shared_ptr<shared> state_;
};

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
