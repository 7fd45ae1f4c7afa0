// Typed channels.
#ifndef COWEAVE_CPP_CHANNEL_HPP
#define COWEAVE_CPP_CHANNEL_HPP

#include "push_macros.hpp"

#include "owner.hpp"
#include <cstring>
#include <iterator>
#include <new>

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {

/// The C channel moves bytes, which is no way to move most C++ objects. Each of those is put in a
/// box on the heap, and the channel moves its address. At any time the box is the sender's, the
/// channel's or the receiver's, so the item is destroyed once.
template <class T> inline constexpr bool is_boxed = !std::is_trivially_copyable_v<T>;

/// An item that is being sent. Unless it is sent, it goes back to where it was moved from.
template <class T, bool = is_boxed<T>> class outgoing {
  public:
    explicit outgoing(const T &item) noexcept
        : copied_(std::addressof(item)), copy_([](const T *from) { return new T(*from); }) {}
    explicit outgoing(T &&item) noexcept : moved_(std::addressof(item)) {}

    void *bytes() {
        if (!box_)
            box_.reset(moved_ ? new T(std::move(*moved_)) : copy_(copied_));
        address_ = box_.get();
        return &address_;
    }

    /// Takes the status of the send. After a failure, moves the item back.
    int finish(int status) {
        if (status == 0)
            (void)box_.release();
        if constexpr (std::is_move_assignable_v<T>) {
            if (status < 0 && moved_ && box_)
                *moved_ = std::move(*box_);
        }
        if (status < 0)
            box_.reset();
        return status;
    }

  private:
    T *moved_ = nullptr, *address_ = nullptr;
    const T *copied_ = nullptr;
    // Set only by the constructor that copies, since T may have no copy that compiles.
    T *(*copy_)(const T *) = nullptr;
    std::unique_ptr<T> box_;
};

template <class T> class outgoing<T, false> {
  public:
    explicit outgoing(const T &item) noexcept {
        std::memcpy(bytes_, static_cast<const void *>(std::addressof(item)), sizeof(T));
    }

    void *bytes() noexcept {
        return bytes_;
    }
    int finish(int status) noexcept {
        return status;
    }

  private:
    unsigned char bytes_[sizeof(T)];
};

/// Room for an item that is being received.
template <class T> class incoming {
    using carried = std::conditional_t<is_boxed<T>, T *, T>;

  public:
    static constexpr std::size_t size = sizeof(carried);

    void *bytes() noexcept {
        return bytes_;
    }

    result<T> take(int status) {
        if (status != 0)
            return failure{status};
        carried &item = *std::launder(static_cast<carried *>(bytes()));
        if constexpr (is_boxed<T>)
            return result<T>(std::in_place, std::move(*std::unique_ptr<T>(item)));
        else
            return result<T>(std::in_place, std::move(item));
    }

  private:
    alignas(carried) unsigned char bytes_[size] = {};
};

struct chan_api {
    using handle = cw_chan;
    static constexpr auto create = cw_chan_create;
    static constexpr auto send = cw_chan_send;
    static constexpr auto recv = cw_chan_recv;
    static constexpr auto try_send = cw_chan_try_send;
    static constexpr auto try_recv = cw_chan_try_recv;
    static constexpr auto item_size = cw_chan_item_size;
    static constexpr auto close = cw_chan_close;
    static constexpr auto destroy = cw_chan_destroy;
};

struct thread_chan_api {
    using handle = cw_thread_chan;
    static constexpr auto create = cw_thread_chan_create;
    static constexpr auto send = cw_thread_chan_send;
    static constexpr auto recv = cw_thread_chan_recv;
    static constexpr auto try_send = cw_thread_chan_try_send;
    static constexpr auto try_recv = cw_thread_chan_try_recv;
    static constexpr auto item_size = cw_thread_chan_item_size;
    static constexpr auto close = cw_thread_chan_close;
    static constexpr auto destroy = cw_thread_chan_destroy;
};

template <class T, class Api> int destroy_channel(typename Api::handle *handle) noexcept {
    if constexpr (is_boxed<T>) {
        // Closed first, so that the room does not let in the items of parked senders.
        Api::close(handle);
        for (T *box = nullptr; Api::try_recv(handle, &box) == 0;)
            delete box;
    }
    return Api::destroy(handle);
}

/// The calls of `channel` and `thread_channel`.
template <class T, class Api>
class basic_channel : public owner<typename Api::handle, destroy_channel<T, Api>> {
    static_assert(std::is_object_v<T> && !std::is_const_v<T>, "a channel carries values");
    using native = typename Api::handle;

  public:
    using value_type = T;
    struct sentinel {};

    /// Receives only when an item is asked for, so `std::views::take(3)` takes three.
    class iterator {
      public:
        using iterator_category = std::input_iterator_tag;
        using value_type = T;
        using difference_type = std::ptrdiff_t;
        using pointer = T *;
        using reference = T &;

        reference operator*() const {
            return *peek();
        }
        pointer operator->() const {
            return peek();
        }

        iterator &operator++() {
            peek();
            item_.reset();
            return *this;
        }
        void operator++(int) {
            ++*this;
        }

        friend bool operator==(const iterator &at, sentinel) {
            return !at.peek();
        }
        friend bool operator!=(const iterator &at, sentinel) {
            return at.peek();
        }

      private:
        friend basic_channel;
        explicit iterator(native *handle) noexcept : handle_(handle) {}

        pointer peek() const {
            if (!item_) {
                result<T> got = receive(Api::recv, handle_);
                if (got)
                    item_.emplace(std::move(*got));
                else if (!fails_with(got, CW_ECLOSED))
                    check_status(got.error().value());
            }
            return item_ ? std::addressof(*item_) : nullptr;
        }

        native *handle_;
        mutable std::optional<T> item_;
    };

    /// It holds up to `capacity` items. With none, a send waits for its receiver.
    explicit basic_channel(std::size_t capacity = 0) {
        this->construct(Api::create, incoming<T>::size, capacity);
    }

    /// Takes over a handle from the C API, unless its items have another size than `T`. It is a
    /// template so that a capacity of 0 is no null pointer.
    template <class Handle, std::enable_if_t<std::is_same_v<Handle, native>, int> = 0>
    explicit basic_channel(Handle *handle) {
        static_assert(!is_boxed<T>, "a C channel carries trivially copyable items");
        this->construct([handle](native **out) {
            std::size_t size = 0;
            const int status = Api::item_size(handle, &size);
            if (status < 0 || size != sizeof(T))
                return status < 0 ? status : CW_EINVAL;
            *out = handle;
            return 0;
        });
    }

    /// Waits for room. If it fails, as with `errc::closed`, `item` has its value again.
    template <unsigned M = 0> auto send(T &&item, mode<M> how = mode<M>()) {
        return send_item(outgoing<T>(std::move(item)), how);
    }

    template <unsigned M = 0> auto send(const T &item, mode<M> how = mode<M>()) {
        return send_item(outgoing<T>(item), how);
    }

    /// Returns false, with `item` as it was, rather than wait.
    template <unsigned M = 0> auto try_send(T &&item, mode<M> how = mode<M>()) {
        return try_send_item(outgoing<T>(std::move(item)), how);
    }

    template <unsigned M = 0> auto try_send(const T &item, mode<M> how = mode<M>()) {
        return try_send_item(outgoing<T>(item), how);
    }

    /// Waits for an item. Fails with `errc::closed` once the channel is closed and drained.
    template <unsigned M = 0> auto recv(mode<M> how = mode<M>()) {
        return detail::wait(how, [from = this->handle_] { return receive(Api::recv, from); });
    }

    /// Like `recv`, but returns a `std::optional`, which is empty at the end.
    template <unsigned M = 0> auto next(mode<M> how = mode<M>()) {
        return detail::wait(how, [from = this->handle_] {
            return absent_if(CW_ECLOSED, receive(Api::recv, from));
        });
    }

    /// Like `recv`, but returns a `std::optional`, which is empty if it would have to wait.
    template <unsigned M = 0> auto try_recv(mode<M> how = mode<M>()) {
        return to_caller(how, absent_if(CW_EWOULDBLOCK, receive(Api::try_recv, this->handle_)));
    }

    /// Makes present and future sends fail. What was sent can still be received.
    auto close() {
        return check_status(Api::close(this->handle_));
    }

    /// A loop over the channel ends when it is closed and drained, or without exceptions at any
    /// error. There, use `next` to tell the two apart.
    iterator begin() noexcept {
        return iterator(this->handle_);
    }
    sentinel end() noexcept {
        return {};
    }

  private:
    template <unsigned M> auto send_item(outgoing<T> item, mode<M> how) {
        return detail::wait(how, [to = this->handle_, item = std::move(item)]() mutable {
            return result_of(item.finish(Api::send(to, item.bytes())));
        });
    }

    template <unsigned M> auto try_send_item(outgoing<T> item, mode<M> how) {
        return to_caller(how, try_result(item.finish(Api::try_send(this->handle_, item.bytes()))));
    }

    static result<T> receive(int (*function)(native *, void *), native *from) {
        incoming<T> item;
        return item.take(function(from, item.bytes()));
    }
};

} // namespace detail

/// A bounded queue between the tasks of one thread. `T` may be move-only. If it is trivially
/// copyable, the C handle carries plain `T`s, and other languages can use it too.
///
/// The destructor destroys the items that are left, and tasks that wait get `errc::closed`.
template <class T> class channel : public detail::basic_channel<T, detail::chan_api> {
  public:
    using detail::basic_channel<T, detail::chan_api>::basic_channel;
};

/// Like `channel`, between the tasks of any threads. It must outlive the other threads' calls:
/// declare it outside the block that joins them.
template <class T> class thread_channel : public detail::basic_channel<T, detail::thread_chan_api> {
  public:
    using detail::basic_channel<T, detail::thread_chan_api>::basic_channel;
};

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
