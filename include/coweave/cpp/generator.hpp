// A coroutine as a range.
#ifndef COWEAVE_CPP_GENERATOR_HPP
#define COWEAVE_CPP_GENERATOR_HPP

#include "push_macros.hpp"

#include "coroutine.hpp"
#include <iterator>

namespace cw {
inline namespace CW_DIALECT_ {

/// What a generator's body is given.
template <class T> using yield = yielder<void, T>;

/// The values that `body(cw::yield<T> &)` yields, as an input range. `T` may be a reference. In a
/// stackful task the body may wait.
///
/// It runs only when a value is asked for, so `std::views::take(3)` computes three.
///
/// If a cancellation ends the body, every later use fails with `errc::cancelled`: the values that
/// it had left are lost, and that must not look like the end.
template <class T> class generator : public detail::coroutine_base {
    using item = std::remove_reference_t<T>;

  public:
    class iterator {
      public:
        using iterator_category = std::input_iterator_tag;
        using value_type = std::remove_cv_t<item>;
        using difference_type = std::ptrdiff_t;
        using pointer = item *;
        using reference = item &;

        iterator() = default;

        reference operator*() const {
            return *peek();
        }
        pointer operator->() const {
            return peek();
        }

        iterator &operator++() {
            peek();
            source_->current_ = nullptr;
            return *this;
        }

        /// The body does not run until the next value is asked for, so `*it++` finds this one.
        pointer operator++(int) {
            peek();
            return std::exchange(source_->current_, nullptr);
        }

        friend bool operator==(const iterator &a, const iterator &b) {
            return a.peek() == b.peek();
        }
        friend bool operator!=(const iterator &a, const iterator &b) {
            return !(a == b);
        }

      private:
        friend generator;
        explicit iterator(generator *source) noexcept : source_(source) {}

        pointer peek() const {
            if (!source_ || source_->current_)
                return source_ ? source_->current_ : nullptr;
            if (source_->code_ < 0)
                source_->fail(source_->code_);
            else if (const result<void *> at = source_->fill(); !at)
                source_->fail(at.error().value());
            return source_->current_;
        }

        generator *source_ = nullptr;
    };

    template <class Body, std::enable_if_t<std::is_invocable_v<Body &, yield<T> &>, int> = 0>
    generator(Body body, const options &settings = {})
        : coroutine_base(new detail::body_frame<void, T, void, Body>(std::move(body)), settings) {}

    /// Only gives the message for a function with other parameters.
    template <class Body, class = decltype(std::function(std::declval<Body>())),
              std::enable_if_t<!std::is_invocable_v<Body &, yield<T> &>, int> = 0>
    explicit generator(Body body, const options &settings = {})
        : coroutine_base(new detail::body_frame<void, T, void, Body>(std::move(body)), settings) {}

    generator(generator &&other) noexcept
        : coroutine_base(std::move(other)), current_(std::exchange(other.current_, nullptr)) {}

    generator &operator=(generator &&other) noexcept {
        current_ = std::exchange(other.current_, nullptr);
        coroutine_base::operator=(std::move(other));
        return *this;
    }

    /// A second loop goes on from the value that the first stopped at.
    iterator begin() noexcept {
        return iterator(this);
    }
    iterator end() noexcept {
        return iterator();
    }

    /// Takes the next value, as a `std::optional` that is empty at the end.
    template <unsigned M = 0> auto next(mode<M> how = mode<M>()) {
        const result<void *> at = fill();
        current_ = nullptr;
        // What is yielded by reference is still the body's.
        return detail::to_caller(
            how, take_item<std::conditional_t<std::is_object_v<T>, T, const item>>(at));
    }

  private:
    result<void *> fill() {
        if (current_)
            return const_cast<std::remove_cv_t<item> *>(current_);
        if (code_ == CW_ECANCELED)
            return detail::failure{code_};
        result<void *> at = advance(nullptr);
        if (detail::fails_with(at, CW_ECANCELED))
            code_ = CW_ECANCELED;
        if (detail::fails_with(at, CW_ESTATE) && done())
            return nullptr;
        current_ = static_cast<item *>(at.value_or(nullptr));
        return at;
    }

    void fail(int code) {
        detail::check_status(code);
        code_ = code;
    }

    item *current_ = nullptr;
};

} // namespace CW_DIALECT_
} // namespace cw

#include "pop_macros.hpp"

#endif
