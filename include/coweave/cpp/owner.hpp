// The RAII base class of every object that owns a C handle.
#ifndef COWEAVE_CPP_OWNER_HPP
#define COWEAVE_CPP_OWNER_HPP

#include "push_macros.hpp"

#include "mode.hpp"

namespace cw {
inline namespace CW_DIALECT_ {

namespace detail {

template <class Handle, int (*Free)(Handle *)> class owner {
  public:
    /// Takes over a handle from the C API.
    explicit owner(Handle *handle) noexcept : handle_(handle) {}

    owner(owner &&other) noexcept : handle_(other.release_handle()), code_(other.code_) {}

    owner &operator=(owner &&other) noexcept {
        code_ = other.code_;
        replace(other.release_handle());
        return *this;
    }

    /// False once it is closed or moved from, or if its constructor failed without exceptions.
    /// Calls on it then fail with `errc::invalid`.
    explicit operator bool() const noexcept {
        return handle_ != nullptr;
    }

    /// Why its constructor failed, without exceptions.
    std::error_code error() const noexcept {
        return {code_, category()};
    }

    /// The C handle, which stays this object's.
    Handle *native_handle() const noexcept {
        return handle_;
    }

    /// Gives up the C handle without freeing it.
    Handle *release_handle() noexcept {
        return std::exchange(handle_, nullptr);
    }

  protected:
    owner() = default;
    ~owner() {
        replace(nullptr);
    }

    /// A constructor's work: `create(&handle, args...)`.
    template <class Create, class... Args> void construct(Create create, Args... args) {
        code_ = create(&handle_, args...);
        check_status(code_);
    }

    void replace(Handle *handle) noexcept {
        if (Handle *old = std::exchange(handle_, handle))
            report_if_failed("a handle could not be closed", Free(old));
    }

    Handle *handle_ = nullptr;

  private:
    int code_ = 0;
};

} // namespace detail

/// An `Owner` of a C handle that stays other code's: `cw::borrowed<cw::channel<int>> in(handle)`.
/// Use it through this type or a reference, since moving its `Owner` out would free the handle.
template <class Owner> class borrowed : public Owner {
  public:
    explicit borrowed(decltype(std::declval<Owner &>().native_handle()) handle) : Owner(handle) {}
    borrowed(borrowed &&) noexcept = default;
    borrowed &operator=(borrowed &&) = delete;
    ~borrowed() {
        this->release_handle();
    }
};

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
