//! The pthread locks. They work as ever: the replacements only keep the record in `held_locks`.

use crate::thread;
use libc::{c_int, c_void, clockid_t, timespec};

/// The kind of lock does not matter here.
type Lock = *mut c_void;
type Initializer = Option<unsafe extern "C-unwind" fn()>;

macro_rules! replace_locks {
    (
        take { $(fn $take:ident($($arg:ident: $type:ty),*);)* }
        release { $(fn $release:ident();)* }
    ) => {
        // There is nothing to call only while `dlsym` is looking these up, and allocates.
        // That is before the process has a second thread.
        declare_next! {
            $(fn $take(lock: Lock $(, $arg: $type)*) -> c_int, 0;)*
            $(fn $release(lock: Lock) -> c_int, 0;)*
            fn pthread_once(control: Lock, initializer: Initializer) -> c_int, libc::ENOSYS;
            fn call_once(control: Lock, initializer: Initializer) -> (), ();
            fn flockfile(file: Lock) -> (), ();
            fn funlockfile(file: Lock) -> (), ();
        }
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C-unwind" fn $take(lock: Lock $(, $arg: $type)*) -> c_int {
                // SAFETY: the caller keeps the C function's contract.
                let result = unsafe { next::$take(lock $(, $arg)*) };
                if matches!(result, 0 | libc::EOWNERDEAD) {
                    thread::current().locks.add(lock.addr());
                }
                result
            }
        )*
        $(
            #[unsafe(no_mangle)]
            unsafe extern "C-unwind" fn $release(lock: Lock) -> c_int {
                thread::current().locks.remove(lock.addr());
                // SAFETY: the caller keeps the C function's contract.
                unsafe { next::$release(lock) }
            }
        )*
    };
}

replace_locks! {
    take {
        fn pthread_mutex_lock();
        fn pthread_mutex_trylock();
        fn pthread_mutex_timedlock(time: *const timespec);
        fn pthread_mutex_clocklock(clock: clockid_t, time: *const timespec);
        fn pthread_rwlock_rdlock();
        fn pthread_rwlock_tryrdlock();
        fn pthread_rwlock_timedrdlock(time: *const timespec);
        fn pthread_rwlock_clockrdlock(clock: clockid_t, time: *const timespec);
        fn pthread_rwlock_wrlock();
        fn pthread_rwlock_trywrlock();
        fn pthread_rwlock_timedwrlock(time: *const timespec);
        fn pthread_rwlock_clockwrlock(clock: clockid_t, time: *const timespec);
        fn pthread_spin_lock();
        fn pthread_spin_trylock();
        fn mtx_lock();
        fn mtx_trylock();
        fn mtx_timedlock(time: *const timespec);
        fn ftrylockfile();
    }
    release {
        fn pthread_mutex_unlock();
        fn pthread_rwlock_unlock();
        fn pthread_spin_unlock();
        fn mtx_unlock();
    }
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn flockfile(file: Lock) {
    // SAFETY: the caller keeps the C function's contract.
    unsafe { next::flockfile(file) };
    thread::current().locks.add(file.addr());
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn funlockfile(file: Lock) {
    thread::current().locks.remove(file.addr());
    // SAFETY: the caller keeps the C function's contract.
    unsafe { next::funlockfile(file) }
}

/// Counts a one-time initialization as a lock, since a second caller blocks until the first is done.
/// The initializer may throw, as under `std::call_once`.
#[inline(always)]
fn while_initializing<T>(control: Lock, call: impl FnOnce() -> T) -> T {
    struct Held(Lock);
    impl Drop for Held {
        fn drop(&mut self) {
            thread::current().locks.remove(self.0.addr());
        }
    }
    thread::current().locks.add(control.addr());
    let _held = Held(control);
    call()
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn pthread_once(control: Lock, initializer: Initializer) -> c_int {
    // SAFETY: the caller keeps the C function's contract.
    while_initializing(control, || unsafe {
        next::pthread_once(control, initializer)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn call_once(control: Lock, initializer: Initializer) {
    // SAFETY: the caller keeps the C function's contract.
    while_initializing(control, || unsafe { next::call_once(control, initializer) })
}
