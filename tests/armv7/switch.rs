//! The bare switch, as Rust inlines it. This is compiled once as ARM and once as Thumb code.

#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../../src/arch/mod.rs"]
mod arch;

/// The rest of the crate, as far as the switch names it. Nothing unwinds here.
mod sys {
    pub mod unwind {
        pub mod ehabi {
            pub extern "C" fn stop_unwinding() {}
        }
    }
}

use arch::{Registers, Word};

type Switch = unsafe extern "C" fn(*mut Registers, *const Registers);
type Changed = unsafe extern "C" fn(Switch, *mut Registers, *const Registers, u32) -> u32;

std::arch::global_asm!(include_str!("patterns.s"), options(raw));
unsafe extern "C" {
    fn changed_in_arm(_: Switch, _: *mut Registers, _: *const Registers, seed: u32) -> u32;
    fn changed_in_thumb(_: Switch, _: *mut Registers, _: *const Registers, seed: u32) -> u32;
}

/// It uses no register itself, so only the switch can be what preserves one.
unsafe extern "C" fn switch(from: *mut Registers, to: *const Registers) {
    // SAFETY: the callers keep the switch's contract.
    unsafe { arch::switch(from, to, Word::uninit(), 0) };
}

const CALLERS: [Changed; 2] = [changed_in_arm, changed_in_thumb];

#[derive(Default)]
struct Pair {
    outer: Registers,
    inner: Registers,
    changed_inside: u32,
    rounds: u32,
}

unsafe extern "C" fn entry(pair: *const (), _: Word) -> ! {
    let pair = pair.cast::<Pair>().cast_mut();
    loop {
        // SAFETY: the pair outlives this context, and its outer side has just been saved.
        unsafe {
            let changed = CALLERS[(*pair).rounds as usize % 2];
            (*pair).rounds += 1;
            let found = changed(
                switch,
                &raw mut (*pair).inner,
                &raw const (*pair).outer,
                2000,
            );
            (*pair).changed_inside |= found;
        }
    }
}

#[test]
fn every_register_survives_on_both_sides() {
    for changed in CALLERS {
        let (mut stack, mut pair) = (vec![0_u8; 65536], Pair::default());
        let pair = &raw mut pair;
        // SAFETY: the stack and the pair outlive every switch, and each side is saved before it is loaded.
        unsafe {
            (*pair).inner = Registers::new(stack.as_mut_ptr_range().end, entry, pair.cast());
            for _ in 0..3 {
                let found = changed(
                    switch,
                    &raw mut (*pair).outer,
                    &raw const (*pair).inner,
                    1000,
                );
                assert_eq!(found, 0, "changed: {found:#x}");
            }
            assert_eq!(((*pair).rounds, (*pair).changed_inside), (3, 0));
        }
    }
}

#[test]
fn a_context_can_switch_to_itself() {
    for changed in CALLERS {
        let mut own = Registers::default();
        let own = &raw mut own;
        // SAFETY: both sides are the same.
        assert_eq!(unsafe { changed(switch, own, own, 1000) }, 0);
    }
}
