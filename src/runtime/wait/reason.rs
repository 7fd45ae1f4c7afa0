//! What a task may be waiting for, as reports name it.

macro_rules! reasons {
    ($($reason:ident = $name:literal,)*) => {
        #[repr(u8)]
        #[derive(Clone, Copy, PartialEq)]
        pub(crate) enum Reason {
            $($reason,)*
        }

        impl Reason {
            pub(crate) fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }
        }
    };
}

// `docs/debugging.md` lists the names.
reasons! {
    Sleep = "sleep",
    Pause = "pause",
    Step = "next step",
    Tick = "ticker",
    Join = "group join",
    Spawn = "group place",
    Task = "task join",
    Send = "channel send",
    Recv = "channel recv",
    Select = "select",
    Mutex = "mutex",
    Resource = "resource pool",
    Semaphore = "semaphore",
    Condition = "condition",
    Event = "event",
    Future = "future",
    Read = "read",
    Write = "write",
    Copy = "copy",
    Accept = "accept",
    Connect = "connect",
    Resolve = "resolve",
    File = "file",
    Descriptor = "descriptor",
    Process = "process",
    Signal = "signal",
    Offload = "offload",
    Waker = "waker",
    Poll = "polled condition",
    Custom = "custom wait",
}
